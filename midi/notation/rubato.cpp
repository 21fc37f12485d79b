// A beat tracker for notation. Some onsets are chosen as beats, by dynamic programming, so that the
// tempo changes little, heavy chords fall on beats, and the other onsets divide the beats simply.
#include <neuma/base/math.h>
#include <neuma/base/ranking.h>
#include <neuma/midi/notation/sheet.h>
#include <neuma/midi/retiming.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi::notation {
namespace {

constexpr double shortest_beat = 0.33, usual_beat = 0.65, longest_beat = 1.3;  // Seconds.

struct Onset {
  double time = 0, weight = 0;
};

/// Notes that start within 70 ms are one chord. Long and low notes weigh most.
std::vector<Onset> onsets_of(const Score& score, const TempoMap& map) {
  std::vector<Onset> onsets;
  for (const Note& note : pitched_notes(score)) {
    const double time = map.seconds(note.start).count;
    if (onsets.empty() || time > onsets.back().time + 0.07) onsets.push_back({time});
    onsets.back().weight +=
        std::min(map.seconds(note.end).count - time, 1.0) + (note.pitch < 55 ? 0.5 : 0.2);
  }
  return onsets;
}

/// The cost of the onsets between the first and the last, if those are so many beats apart.
double misfit(std::span<const Onset> onsets, int beats) {
  constexpr std::pair<int, double> divisions[] = {{4, 0.4}, {3, 0.55}, {8, 1}};
  const double beat = (onsets.back().time - onsets[0].time) / beats;
  double least = 1e300;
  for (const auto& [parts, each] : divisions) {
    double cost = 0;
    for (const Onset& onset : onsets.subspan(1, onsets.size() - 2)) {
      const double place = (onset.time - onsets[0].time) / beat * parts;
      const double error = (place - std::round(place)) * beat / parts / 0.03;
      const bool is_half = 2 * std::lround(place) % parts == 0;
      cost += (is_half ? 0.2 : each) * (1 + 2 * std::min(onset.weight, 3.0)) +
              std::min(error * error / 2, 3.0);
    }
    least = std::min(least, cost);
  }
  return least;
}

/// The seconds of each beat, from the first onset to the last.
std::vector<double> track_beats(std::span<const Onset> onsets) {
  struct Step {  // To an onset, from an earlier one.
    double cost = 0, log_beat = 0;
    int from = 0, before = 0, beats = 0;
  };
  std::vector<std::vector<Step>> steps(onsets.size());
  steps[0] = {Step()};
  for (int to = 1; to < std::ssize(onsets); ++to) {
    for (int from = to - 1; from >= 0; --from) {
      const double span = onsets[to].time - onsets[from].time;
      if (span > 2 * longest_beat && !steps[to].empty()) break;
      const int fewest = static_cast<int>(span / longest_beat) + 1;
      const bool is_edge = from == 0 || to + 1 == std::ssize(onsets);
      for (int beats = fewest; beats < fewest + 4; ++beats) {
        if (span / beats < shortest_beat && !(is_edge && beats == 1)) break;
        const double log_beat = math::log(span / beats / usual_beat);
        const double own = misfit(onsets.subspan(from, to - from + 1), beats) + 1.5 * (beats - 1) +
                           2 * span * log_beat * log_beat;
        Step best{.cost = 1e300};
        for (int n = 0; n < std::ssize(steps[from]); ++n) {
          const double change = from == 0 ? 0 : (log_beat - steps[from][n].log_beat) / 0.1;
          const double cost = steps[from][n].cost + own + std::min(change * change / 2, 12.0);
          if (cost < best.cost) best = {cost, log_beat, from, n, beats};
        }
        if (best.beats > 0) steps[to].push_back(best);
      }
    }
  }
  std::vector<double> times = {onsets.back().time};
  for (Step step = *std::ranges::min_element(steps.back(), {}, &Step::cost); step.beats > 0;
       step = steps[step.from][step.before]) {
    const double start = onsets[step.from].time, beat = (times.back() - start) / step.beats;
    for (int n = step.beats - 1; n >= 0; --n) times.push_back(start + n * beat);
  }
  std::ranges::reverse(times);
  return times;
}

}  // namespace

Score without_rubato(Score score) {
  const TempoMap map(score);
  std::vector<double> beats = track_beats(onsets_of(score, map)), lengths;
  for (std::size_t n = 1; n < beats.size(); ++n) lengths.push_back(beats[n] - beats[n - 1]);
  const double beat = lengths.empty() ? usual_beat : quantile(sorted(lengths), 0.5);
  beats.push_back(beats.back() + beat);

  constexpr int ppq = 960;
  score = retimed(std::move(score), [&](Ticks time) {
    const double at = std::max(map.seconds(time).count, beats[0]);
    const auto n = std::upper_bound(beats.begin(), beats.end() - 1, at) - beats.begin() - 1;
    const double place = static_cast<double>(n) + (at - beats[n]) / (beats[n + 1] - beats[n]);
    return Ticks(std::llround(place * ppq));
  });
  score.ppq = ppq;
  score.tempos = {{Ticks(0), static_cast<std::int32_t>(1e6 * beat)}};
  score.time_signatures.clear();
  return score;
}

}  // namespace neuma::midi::notation
