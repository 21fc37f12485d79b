#include <neuma/base/bytes.h>
#include <neuma/tasks/composer/material.h>

#include <algorithm>
#include <set>

namespace neuma::composer {
namespace {

/// Enough for a scale or an arpeggio up and down, and for the way to the next one.
constexpr std::size_t most_bare_runs = 4;
constexpr int opening_beats = 64;

/// Whether a line's runs in one direction have more than a few different signed lengths.
/// Further octaves make no difference.
bool is_varied(std::span<const Event> events, int (Event::*pitch)() const) {
  std::set<int> runs;
  int run = 0;
  const auto end_run = [&] {
    if (run != 0) runs.insert(run % 12 != 0 ? run % 12 : run > 0 ? 12 : -12);
    run = 0;
  };
  for (std::size_t t = 1; t < events.size() && runs.size() <= most_bare_runs; ++t) {
    const int step = (events[t].*pitch)() - (events[t - 1].*pitch)();
    if (step * run < 0) end_run();
    run += step;
  }
  end_run();
  return runs.size() > most_bare_runs;
}

}  // namespace

std::size_t material_of(std::span<const Event> events, std::size_t enough) {
  if (!is_varied(events, &Event::top) && !is_varied(events, &Event::bottom)) return 0;
  std::set<std::uint64_t> figures;
  for (std::size_t t = 2; t < events.size() && figures.size() < enough; ++t) {
    const int top = events[t].top();
    std::uint64_t figure = mix(mix(events[t - 2].top() - top) + events[t - 1].top() - top);
    for (std::size_t note = 0; note < events[t].struck(); ++note)
      figure = mix(figure + events[t].pitch(note) - top);
    figures.insert(figure);
  }
  return figures.size();
}

std::size_t material_of(const midi::Score& score, std::size_t enough) {
  // The opening is enough for most pieces, and much quicker to go through.
  midi::Ticks first = midi::latest_tick;
  for (const midi::Note& note : score.notes) {
    if (!note.is_drum()) first = std::min(first, note.start);
  }
  midi::Score opening{.ppq = score.ppq, .tempos = score.tempos};
  for (const midi::Note& note : score.notes) {
    if ((note.start - first).count < opening_beats * score.ppq) opening.notes.push_back(note);
  }
  const std::size_t material = material_of(events_of(note_table(opening)), enough);
  const bool is_all = opening.notes.size() == score.notes.size();
  return material == enough || is_all ? material
                                      : material_of(events_of(note_table(score)), enough);
}

double certainty_of(std::size_t material, const Json& features) {
  // A model that names no amount keeps its scores for all but scant pieces.
  const Json* named = features.find("ample_material");
  const std::size_t ample = named != nullptr ? named->count(ample_material) : scant_material;
  return material >= ample ? 1 : static_cast<double>(material) / static_cast<double>(ample);
}

}  // namespace neuma::composer
