#include <neuma/api/music_page.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/train/report/players.h>

#include <algorithm>
#include <cmath>

namespace neuma::api {
namespace {

// A page holds its sound itself, at 21 kB a second, so long music is heard in part.
constexpr int clip_rate = 16'000;
constexpr double longest_clip = 90, longest_lead_in = 30;  // Seconds.

std::vector<float> mono_sound(const midi::Score& score) {
  std::vector<float> samples;
  midi::synthesise(score, clip_rate, [&](std::span<const float> block) {
    for (std::size_t n = 0; n < block.size(); n += 2) samples.push_back(block[n] + block[n + 1]);
  });
  return samples;
}

/// Both clips start at one moment, shortly before the first new note, and have one gain.
void add_players(train::Page& page, const midi::Score& before, const midi::Score& after,
                 midi::Ticks first_new) {
  const midi::TempoMap map(after);
  const double from = std::max(map.seconds(first_new).count - longest_lead_in, 0.0);
  const auto clip = [&](const midi::Score& score) {
    return midi::slice(score, map.ticks(midi::Seconds(from)),
                       map.ticks(midi::Seconds(from + longest_clip)));
  };
  const midi::Score given = clip(before);
  const std::vector<float> sounds[] = {mono_sound(given), mono_sound(clip(after))};
  float peak = 1e-3F;
  for (const std::vector<float>& sound : sounds) {
    for (const float sample : sound) peak = std::max(peak, std::abs(sample));
  }
  for (int n = given.notes.empty() ? 1 : 0; n < 2; ++n) {
    const double end = map.seconds((n == 0 ? before : after).notes_end()).count;
    const double to = std::min(end, from + longest_clip);
    page.add(
        {n == 0                 ? "Before"
         : before.notes.empty() ? "Sound"
                                : "After",
         from > 0 || to < end ? cat("From ", fixed(from, 0), " s to ", fixed(to, 0), " s.") : "",
         train::player(sounds[n], clip_rate, 0.9F / peak)});
  }
}

}  // namespace

void save_music_page(const std::string& path, std::string_view title, std::string_view summary,
                     const midi::Score& score, MusicOutput::Marker marker) {
  const midi::Score after = midi::apply_sustain(score);
  const midi::TempoMap map(after);
  midi::Score before = after;
  before.notes.clear();
  midi::Ticks first_new = midi::latest_tick;
  std::vector<train::Blocks> groups;
  train::Blocks given{.name = "given", .muted = true};
  for (std::size_t n = 0; n < score.notes.size(); ++n) {
    const midi::Note& note = after.notes[n];
    const std::string_view name = marker(score.notes[n]);
    if (name.empty()) before.notes.push_back(note);
    if (!name.empty()) first_new = std::min(first_new, note.start);
    if (note.is_drum()) continue;
    auto group = std::ranges::find(groups, name, &train::Blocks::name);
    if (group == groups.end() && !name.empty()) group = groups.insert(group, {std::string(name)});
    (name.empty() ? given : *group)
        .blocks.push_back({map.seconds(note.start).count, map.seconds(note.end).count, note.pitch});
  }
  if (groups.empty()) first_new = midi::Ticks(0);
  if (!given.blocks.empty()) groups.insert(groups.begin(), std::move(given));

  train::Page page(title);
  page.paragraph(summary);
  add_players(page, before, after, first_new);
  page.add(corpus::roll_chart(groups));
  page.save(path);
}

}  // namespace neuma::api
