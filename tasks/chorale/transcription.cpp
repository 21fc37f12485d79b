#include <neuma/base/math.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/retiming.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/chorale/transcription.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

/// Whether nine notes in ten start on a 24th of the beat, as sixteenths and triplets do.
bool is_typed(const Voice& tune, int ppq) {
  const auto exact = std::ranges::count_if(tune, [&](const midi::Note& note) {
    return std::abs(std::remainder(start_of(note), ppq / 24.0)) < 0.7;
  });
  return 10 * exact >= 9 * std::ssize(tune);
}

/// Whether the notes gather round some division of the score's beat.
bool follows_the_beat(const midi::Score& score) {
  // A few notes may do so by chance.
  const auto count = static_cast<double>(score.notes.size());
  const double least = std::clamp(2.2 * std::sqrt(count), 0.5 * count, 0.9 * count);
  for (const int division : {1, 2, 3, 4, 6, 8}) {
    double sum = 0;
    for (const midi::Note& note : score.notes)
      sum += math::cos_pi(2 * division * score.beats(note.start));
    if (sum > least) return true;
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

/// The written starts of a tune that was played to a click, in beats. Each beat is divided in the
/// simplest way that is near to its notes and keeps them apart.
std::vector<double> snap_to_click(const midi::Score& score, const Voice& tune) {
  constexpr std::pair<int, double> divisions[] = {{2, 0}, {4, 1.5}, {3, 2}, {6, 5}, {8, 6}};
  constexpr double unevenness = 0.06, collision = 20;
  const auto beats = [&](std::size_t n) { return score.beats(tune[n].start); };
  std::vector<double> starts(tune.size());
  for (std::size_t first = 0, end = 0; first < tune.size(); first = end) {
    const double beat = std::floor(beats(first) + 0.125);
    while (end < tune.size() && beats(end) + 0.125 < beat + 1) ++end;
    double least = 1e300;
    for (auto [parts, cost] : divisions) {
      const auto snapped = [&, parts = parts](std::size_t n) {
        return std::clamp(std::round(beats(n) * parts) / parts, beat, beat + 1 - 1.0 / parts);
      };
      for (std::size_t n = first; n < end; ++n) {
        const double error = (beats(n) - snapped(n)) / unevenness;
        cost += error * error / 2 + (n > first && snapped(n) == snapped(n - 1) ? collision : 0);
      }
      for (std::size_t n = first; n < end && cost < least; ++n) starts[n] = snapped(n);
      least = std::min(least, cost);
    }
  }
  return starts;
}

/// The same for a freely played tune. Its usual note is a beat or, if it is quick, half of one.
std::vector<double> follow_by_ear(const midi::Score& score, const Voice& tune) {
  const double usual = usual_length(tune);
  const bool is_quick = usual / score.ppq * 60 / midi::TempoMap(score).mean_bpm(end_of(tune)) < 0.4;
  std::vector<double> starts;
  for (const int step : track_beat(tune, usual / (is_quick ? 2 : 4))) starts.push_back(step / 4.0);
  return starts;
}

/// Along straight lines between points, and beyond them at their mean slope.
midi::Ticks interpolate(std::span<const double> from, std::span<const double> to,
                        midi::Ticks time) {
  if (from.empty()) return time;
  const auto x = static_cast<double>(time.count);
  const std::size_t after = std::ranges::upper_bound(from, x) - from.begin();
  const bool is_inside = after > 0 && after < from.size();
  const std::size_t a = is_inside ? after - 1 : 0, b = is_inside ? after : from.size() - 1;
  const std::size_t near = after == from.size() ? b : a;
  const double slope = a == b ? 1 : (to[b] - to[a]) / (from[b] - from[a]);
  return midi::Ticks(std::max(0LL, std::llround(to[near] + (x - from[near]) * slope)));
}

Transcription from_playing(const midi::Score& score, const Voice& tune) {
  Transcription result{.is_free = tune.size() >= 4 && !follows_the_beat(score)};
  const std::vector<double> starts =
      result.is_free ? follow_by_ear(score, tune) : snap_to_click(score, tune);
  const auto tick = [&](double beats) { return midi::Ticks(std::llround(beats * score.ppq)); };
  const auto match = [&](midi::Ticks written, midi::Ticks played) {
    const auto x = static_cast<double>(written.count), y = static_cast<double>(played.count);
    if (!result.written.empty() && (x <= result.written.back() || y <= result.played.back()))
      return;
    result.written.push_back(x);
    result.played.push_back(y);
  };
  const auto as_written = [&](midi::Ticks time) {
    return interpolate(result.played, result.written, time);
  };
  for (std::size_t n = 0; n < tune.size(); ++n) match(tick(starts[n]), tune[n].start);

  // Players let go early: a note lasts until the next, unless more than an eighth lies between.
  // The last one fills its beat.
  Voice notes = tune;
  for (std::size_t n = 0; n < tune.size(); ++n) {
    const double parts = n + 1 < tune.size() ? 2 : 1;
    const double end = std::ceil(parts * score.beats(as_written(tune[n].end)) - 0.25) / parts;
    const double next = n + 1 < tune.size() ? starts[n + 1] : 1e300;
    notes[n].start = tick(starts[n]);
    notes[n].end = tick(next - end <= 0.5 ? next : std::max(end, starts[n] + 0.25));
  }
  match(notes.back().end, tune.back().end);
  result.score = midi::retimed(score, as_written);
  result.score.notes = std::move(notes);
  if (!result.is_free) {
    result.score.tempos = score.tempos;
    result.score.time_signatures = score.time_signatures;
  } else {
    const midi::TempoMap clock(score);
    const double seconds = (clock.seconds(tune.back().start) - clock.seconds(tune[0].start)).count;
    const double beat = std::clamp(seconds / std::max(0.25, starts.back() - starts[0]), 0.01, 16.0);
    result.score.tempos = {{midi::Ticks(0), static_cast<std::int32_t>(1e6 * beat)}};
    result.score.time_signatures.clear();
  }
  return result;
}

}  // namespace

midi::Ticks Transcription::in_source(midi::Ticks time) const {
  return interpolate(written, played, time);
}

Transcription transcribe(const midi::Score& score, const Voice& tune) {
  const bool typed = is_typed(tune, score.ppq);
  Transcription result = typed ? Transcription{score} : from_playing(score, tune);
  if (typed) result.score.notes = tune;
  const bool is_alone = result.is_free || tune.size() == score.notes.size();
  const std::vector<midi::TimeSignature> found = midi::find_metre(is_alone ? result.score : score);
  // Those who arrange a song put its bar lines right, but may leave its metre at 4/4.
  const bool is_common = score.time_signatures.size() < 2 &&
                         score.time_signature_at(midi::Ticks(0)) == midi::TimeSignature();
  if (is_alone || (is_common && found.back().numerator % 3 == 0))
    result.score.time_signatures = found;
  return result;
}

}  // namespace neuma::chorale
