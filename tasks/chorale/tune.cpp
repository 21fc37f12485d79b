#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/ranking.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/chorale/tune.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

double start_of(const midi::Note& note) { return static_cast<double>(note.start.count); }

/// One of the lengths, and never the mean of two that differ.
double middle_of(const std::vector<double>& lengths) {
  return lengths.empty() ? 0 : sorted(lengths)[lengths.size() / 2];
}

/// Whether the notes gather round some division of the score's beat.
bool follows_the_beat(const midi::Score& score) {
  for (const int division : {1, 2, 3, 4, 6, 8}) {
    double sum = 0;
    for (const midi::Note& note : score.notes)
      sum += math::cos_pi(2 * division * score.beats(note.start));
    if (sum > 0.5 * static_cast<double>(score.notes.size())) return true;
  }
  return false;
}

/// The step of each note of a freely played tune. For each place in the beat, it keeps the best
/// reading that ends there: one whose tempo changes little, and whose notes favour the beat.
std::vector<int> track_beat(const Voice& tune, double step_ticks) {
  struct Reading {
    double cost = 1e300, step_ticks = 0;
    int step = 0, before = 0;
  };
  constexpr double off_beat[steps_per_beat] = {0, 2.5, 0.8, 2};
  constexpr double unevenness = 0.15;  // Of a length, as a share of it.
  std::vector<std::array<Reading, steps_per_beat>> readings(tune.size());
  for (int phase = 0; phase < steps_per_beat; ++phase)
    readings[0][phase] = {off_beat[phase], step_ticks, phase};
  for (std::size_t n = 1; n < tune.size(); ++n) {
    const double ticks = std::max(1.0, start_of(tune[n]) - start_of(tune[n - 1]));
    for (int phase = 0; phase < steps_per_beat; ++phase) {
      const Reading& old = readings[n - 1][phase];
      const int nearest = static_cast<int>(std::min<double>(ticks / old.step_ticks, most_steps));
      for (int steps = std::max(1, nearest - 2); steps <= std::max(4, nearest + 2); ++steps) {
        const double stretch = ticks / (steps * old.step_ticks);
        const double error = math::log(stretch) / unevenness;
        const int step = std::min(old.step + steps, most_steps);
        const double cost = old.cost + error * error / 2 + off_beat[(phase + steps) % 4];
        Reading& best = readings[n][(phase + steps) % steps_per_beat];
        const double tempo = old.step_ticks * (0.75 + 0.25 * std::clamp(stretch, 0.8, 1.25));
        if (cost < best.cost) best = {cost, tempo, step, phase};
      }
    }
  }
  int phase = 0;
  for (int other = 1; other < steps_per_beat; ++other)
    phase = readings.back()[other].cost < readings.back()[phase].cost ? other : phase;
  std::vector<int> steps(tune.size());
  for (std::size_t n = tune.size(); n-- > 0; phase = readings[n][phase].before)
    steps[n] = readings[n][phase].step;
  return steps;
}

/// Steps between the notes of a freely played tune. Its commonest length is a beat, or a half or a
/// quarter of one.
Timeline timeline_by_ear(const midi::Score& score, const Voice& tune, midi::Ticks end) {
  std::vector<double> lengths;
  for (std::size_t n = 1; n < tune.size(); ++n)
    lengths.push_back(start_of(tune[n]) - start_of(tune[n - 1]));
  const double ticks_a_second = midi::TempoMap(score).mean_bpm(end) / 60 * score.ppq;
  double beat = std::max(1.0, middle_of(lengths));
  while (beat < 0.4 * ticks_a_second) beat *= 2;

  const std::vector<int> steps = track_beat(tune, beat / steps_per_beat);
  const double tail = std::max(1.0, static_cast<double>(end.count) - start_of(tune.back()));
  const double tail_steps = std::max(1.0, std::round(tail / beat)) * steps_per_beat;
  check_length(steps.back() + tail_steps);
  Timeline timeline;
  for (std::size_t n = 0; n < tune.size(); ++n) {
    const bool last = n + 1 == tune.size();
    const int count = last ? static_cast<int>(tail_steps) : steps[n + 1] - steps[n];
    for (int k = 0; k < count; ++k) {
      timeline.ticks.push_back(start_of(tune[n]) + (last ? tail : lengths[n]) * k / count);
      timeline.metadata.push_back({.position = (steps[n] + k) % 16});
    }
  }
  timeline.ticks.push_back(start_of(tune.back()) + tail);
  return timeline;
}

/// How well long notes fall on strong places, if the tune starts `shift` steps later in the bar.
double accent_of(const Timeline& timeline, const Voice& tune, int shift) {
  double sum = 0;
  for (std::size_t n = 0; n < tune.size(); ++n) {
    const int step = std::min(timeline.step_at(tune[n].start), timeline.steps() - 1);
    const int next = n + 1 < tune.size() ? timeline.step_at(tune[n + 1].start) : timeline.steps();
    const Metadata& about = timeline.metadata[step];
    const int position = (about.position + shift) % about.bar;
    const double strength = position == 0               ? 4
                            : 2 * position == about.bar ? 3.5
                            : position % 4 == 0         ? 2.5
                            : position % 2 == 0         ? 1
                                                        : 0;
    sum += strength * std::min(next - step, 12);
  }
  return sum;
}

/// Another place for the bar lines must be clearly better than the score's own.
constexpr double clearly = 1.03;

Timeline timeline_by_score(const midi::Score& score, const Voice& tune, midi::Ticks end) {
  Timeline best = timeline_of(score, end, Beat::felt);
  const bool may_have_pickup = best.step_at(tune[0].start) == 0 && best.metadata[0].position == 0 &&
                               tune.size() == score.notes.size() &&
                               score.time_signatures.size() < 2;
  const int bar = std::min(best.metadata[0].bar, 32);
  double best_accent = clearly * accent_of(best, tune, 0);
  for (int position = bar - 1; may_have_pickup && position > 0; --position) {
    Timeline other = timeline_of(score, end, Beat::felt, position);
    const double accent = accent_of(other, tune, 0);
    if (accent <= best_accent) continue;
    best = std::move(other);
    best_accent = accent;
  }
  return best;
}

/// Moves steps onto the notes that start near them. A note that is early or late for an eighth
/// takes that step rather than a nearer sixteenth, unless it is one of several quick notes.
void pull_steps(Timeline& timeline, const Voice& tune) {
  std::vector<double> ticks = timeline.ticks;
  int taken = -1;
  for (std::size_t n = 0; n < tune.size(); ++n) {
    const double start = start_of(tune[n]);
    int step = std::min(timeline.step_at(tune[n].start), timeline.steps() - 1);
    const double width = timeline.ticks[step + 1] - timeline.ticks[step];
    const double error = (start - timeline.ticks[step]) / width;
    const bool alone = (n == 0 || start - start_of(tune[n - 1]) > 1.4 * width) &&
                       (n + 1 == tune.size() || start_of(tune[n + 1]) - start > 1.4 * width);
    if (alone && timeline.metadata[step].position % 2 == 1 && std::abs(error) > 0.2)
      step += error > 0 ? 1 : -1;
    if (step <= taken || step >= timeline.steps()) continue;
    if ((step > 0 && start <= ticks[step - 1]) || start >= ticks[step + 1]) continue;
    ticks[step] = start;
    taken = step;
  }
  timeline.ticks = std::move(ticks);
}

}  // namespace

Timeline timeline_for(const midi::Score& score, const Voice& tune, midi::Ticks end) {
  if (tune.size() < 4 || follows_the_beat(score)) {
    Timeline timeline = timeline_by_score(score, tune, end);
    pull_steps(timeline, tune);
    return timeline;
  }
  Timeline timeline = timeline_by_ear(score, tune, end);
  int best = 0;
  for (int shift = steps_per_beat; shift < 16; shift += steps_per_beat)
    best = accent_of(timeline, tune, shift) > accent_of(timeline, tune, best) ? shift : best;
  for (Metadata& about : timeline.metadata) about.position = (about.position + best) % about.bar;
  mark_fermatas(timeline, score);
  return timeline;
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
  std::vector<int> starts;
  std::vector<double> lengths;
  for (int step = 0; step < grid.steps(); ++step) {
    if (is_pitch(grid[{step, voice}])) {
      starts.push_back(step);
      lengths.push_back(1);
    } else if (!lengths.empty()) {
      ++lengths.back();
    }
  }
  const double long_note = 2 * std::max<double>(middle_of(lengths), steps_per_beat);
  constexpr int shortest_phrase = 6 * steps_per_beat;
  for (std::size_t n = 0, first = 0; n < starts.size(); ++n) {
    const bool last = n + 1 == starts.size();
    const bool pauses = last || lengths[n] >= long_note || grid[{starts[n + 1] - 1, voice}] == rest;
    if (!last && !(pauses && starts[n] - starts[first] >= shortest_phrase)) continue;
    mark_fermata(grid.metadata, starts[n]);
    first = n + 1;
  }
}

}  // namespace neuma::chorale
