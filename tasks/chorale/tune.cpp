#include <neuma/base/math.h>
#include <neuma/base/ranking.h>
#include <neuma/tasks/chorale/tune.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

/// The notes that start more than a tick after `from` and before `to`.
std::span<const midi::Note> between(const Voice& tune, double from, double to) {
  const auto first = std::ranges::lower_bound(tune, from + 1, {}, start_of);
  return {first, std::ranges::upper_bound(first, tune.end(), to - 1, {}, start_of)};
}

/// Divides a beat in three if its notes do, or if it has none and triplets prevail.
void find_triplets(Timeline& timeline, const Voice& tune) {
  std::vector<std::pair<int, int>> beats;  // The first step, and 1 for three parts or -1 for four.
  int votes = 0;
  for (int step = 0; step + steps_per_beat <= timeline.steps(); ++step) {
    if (timeline.metadata[step].in_beat() != 0 || timeline.metadata[step + 3].in_beat() != 3)
      continue;
    const double start = timeline.ticks[step], end = timeline.ticks[step + steps_per_beat];
    double lead = 0;
    for (const midi::Note& note : between(tune, start, end)) {
      const double share = (start_of(note) - start) / (end - start);
      lead += std::abs(std::remainder(share, 0.25)) - 2 * std::abs(std::remainder(share, 1.0 / 3));
    }
    beats.emplace_back(step, lead > 0 ? 1 : lead < 0 ? -1 : 0);
    votes += beats.back().second;
  }
  const bool prevail = 4 * votes > std::ssize(beats);
  for (const auto& [step, vote] : beats) {
    double* const ticks = &timeline.ticks[step];
    for (int n = 1; n < steps_per_beat && (vote > 0 || (vote == 0 && prevail)); ++n)
      ticks[n] = ticks[0] + (ticks[steps_per_beat] - ticks[0]) * in_thirds[n];
  }
}

/// Where the chord under a note that ends a phrase starts: with the note, or on the beat that the
/// note anticipates or is the last of.
int arrival_of(const Grid& grid, Place note) {
  const int in_beat = grid.metadata[note.step].in_beat();
  const int next_beat = note.step - in_beat + steps_per_beat;
  int end = note.step + 1;
  while (end <= next_beat + 1 && end < grid.steps() && grid[{end, note.voice}] == hold) ++end;
  if (in_beat != 0 && end > next_beat + 1) return next_beat;
  return std::max(0, in_beat % 2 == 0 ? note.step : note.step - in_beat);
}

}  // namespace

void fit_steps(Timeline& timeline, const Voice& tune) {
  find_triplets(timeline, tune);
  // Of several quick notes, the one that leads into the next eighth matters to the other voices.
  for (int step = 1; step < timeline.steps(); ++step) {
    if (timeline.metadata[step].position % 2 == 0) continue;
    const auto notes = between(tune, timeline.ticks[step - 1], timeline.ticks[step + 1]);
    if (!notes.empty()) timeline.ticks[step] = start_of(notes.back());
  }
}

void join_notes(Grid& grid, int voice) {
  for (int step = 1; step < grid.steps(); ++step) {
    if (grid[{step, voice}] != rest || grid[{step - 1, voice}] == rest) continue;
    int end = step;
    while (end < grid.steps() && grid[{end, voice}] == rest) ++end;
    const bool is_short = end - step < steps_per_beat;
    for (; step < end && (is_short || grid.metadata[step].in_beat() != 0); ++step)
      grid[{step, voice}] = hold;
  }
}

void mark_phrases(Grid& grid, int voice) {
  std::vector<int> starts, bars;  // The first whole bar is 1.
  for (int step = 0, bar = 0; step < grid.steps(); ++step) {
    const bool sings = is_pitch(grid[{step, voice}]);
    if (grid.metadata[step].position == 0 && (sings || !starts.empty())) ++bar;
    if (!sings) continue;
    starts.push_back(step);
    bars.push_back(bar);
  }
  const int notes = static_cast<int>(starts.size());
  const bool is_marked = std::ranges::any_of(grid.metadata, &Metadata::fermata);
  if (!grid.metadata[starts.back()].fermata)
    mark_fermata(grid.metadata, arrival_of(grid, {starts.back(), voice}));
  if (is_marked) return;

  // A note's claim: the octaves by which it outlasts its neighbours, a rest, and its bar's number.
  std::vector<double> claims(notes - 1);
  for (int n = 0; n + 1 < notes; ++n) {
    const int first = std::max(0, n - 4), last = std::min(notes - 1, n + 5);
    const double ratio =
        1.0 * (starts[n + 1] - starts[n]) * (last - first) / (starts[last] - starts[first]);
    const double period = bars[n] % 8 == 0   ? 1.3
                          : bars[n] % 4 == 0 ? 1
                          : bars[n] % 2 == 0 ? 0.3
                                             : 0;
    claims[n] = math::log(ratio) / math::ln2 + (ratio > 1 ? period : 0) +
                (grid[{starts[n + 1] - 1, voice}] == rest ? 1 : 0) + 1e-3 * n / notes;
  }
  constexpr int shortest_phrase = 4 * steps_per_beat;
  for (const std::size_t n : largest_first(claims)) {
    const int step = arrival_of(grid, {starts[n], voice});
    if (claims[n] < 1.05 || step < starts[0] + shortest_phrase) continue;
    const auto near = grid.metadata.begin() + step;
    if (grid.metadata[step].in_beat() == 0 &&
        std::none_of(near - shortest_phrase + steps_per_beat - 1,
                     near + std::min(shortest_phrase + 1, grid.steps() - step),
                     [](const Metadata& about) { return about.fermata; }))
      mark_fermata(grid.metadata, step);
  }
}

}  // namespace neuma::chorale
