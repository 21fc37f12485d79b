#include <neuma/base/ranking.h>
#include <neuma/midi/accents.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi {
namespace {

// What the score's own word is worth, as logarithms of odds. 4/4 is worth less than other
// signatures, since programs write it unasked.
constexpr double for_own_beat = 2, for_own_start = 2, for_common_time = 1, for_signature = 2.2;
// A single line that starts at once is as likely to do so with a pick-up.
constexpr double for_start_of_tune = 0.5;

bool is_whole(double number) { return std::abs(number - std::round(number)) < 0.01; }
bool is_near(double a, double b) { return std::abs(a - b) < 1e-6; }

/// Without those that another replaces at once, or that only repeat the one before.
std::vector<TimeSignature> changes_of_metre(const Score& score) {
  std::vector<TimeSignature> changes;
  for (const TimeSignature& next : score.time_signatures) {
    if (!changes.empty() && changes.back().time == next.time) changes.pop_back();
    const bool repeats = !changes.empty() && changes.back().numerator == next.numerator &&
                         changes.back().denominator == next.denominator &&
                         is_whole(score.beats(next.time - changes.back().time) / bar_length(next));
    if (!repeats) changes.push_back(next);
  }
  return changes;
}

/// Whoever typed changes of metre meant them. A single odd bar at the end gives way to the metre
/// before it.
bool keeps_changes(Score& score) {
  std::vector<TimeSignature>& changes = score.time_signatures;
  if (changes.size() < 2) return false;
  if (is_plausible(changes.back())) return true;
  TimeSignature before = changes[changes.size() - 2];
  if (!is_plausible(before)) return false;
  before.time = changes.back().time + Ticks(std::llround(bar_length(changes.back()) * score.ppq));
  changes.push_back(before);
  return true;
}

/// Moves `anchor`, in quarter notes, to the quarter note `target` of a score with `ppq` ticks to
/// each, and makes what follows `ratio` times as many quarter notes. The tempos make up for it.
void retime(Score& score, int ppq, double anchor, double target, double ratio) {
  const auto rate = [&](Ticks time) {
    return score.beats(time) < anchor ? target / anchor : ratio;
  };
  const auto move = [&](Ticks& time) {
    const double moved = target + (score.beats(time) - anchor) * rate(time);
    time = std::min(Ticks(std::llround(moved * ppq)), latest_tick);
  };
  std::vector<Tempo> tempos;
  const auto add = [&](Ticks time, double microseconds) {
    if (!tempos.empty() && tempos.back().time == time) tempos.pop_back();
    tempos.push_back(
        {time, static_cast<int>(std::clamp(std::round(microseconds), 1.0, 0xFFFFFFp0))});
  };
  score.tempos.insert(score.tempos.begin(), Tempo());
  for (std::size_t n = 0; n < score.tempos.size(); ++n) {
    Tempo tempo = score.tempos[n];
    const double microseconds = tempo.microseconds / rate(tempo.time);
    const bool spans_anchor =
        score.beats(tempo.time) < anchor &&
        (n + 1 == score.tempos.size() || score.beats(score.tempos[n + 1].time) >= anchor);
    move(tempo.time);
    add(tempo.time, microseconds);
    if (spans_anchor) add(Ticks(std::llround(target * ppq)), tempo.microseconds / ratio);
  }
  for (Note& note : score.notes) {
    move(note.start);
    move(note.end);
  }
  const auto move_all = [&](auto& events) {
    for (auto& event : events) move(event.time);
  };
  move_all(score.controls);
  move_all(score.texts);
  move_all(score.exclusives);
  move_all(score.time_signatures);
  move_all(score.key_signatures);
  for (Track& track : score.tracks) move(track.end);
  score.tempos = std::move(tempos);
  score.ppq = ppq;
}

/// Makes the reading's beat `beat` quarter notes long, and returns where its downbeat then is. The
/// silence before the first note stretches to whole beats or, if there is none, a sixteenth does.
double retime_to(Score& score, const Reading& reading, double beat, double first_note) {
  const double ratio = beat / reading.beat;
  const auto line_before = [&](double time, double unit) {
    return reading.downbeat + std::floor((time - reading.downbeat) / unit) * unit;
  };
  double unit = reading.beat, anchor = line_before(first_note + unit / 8, unit);
  if (std::abs(anchor * ratio) < 1.0 / 48) {
    retime(score, std::max(score.ppq, 960), 0, 0, ratio);
    return std::round((reading.downbeat - anchor) / unit) * beat;
  }
  if (anchor < unit / 8) {
    unit = 0.25 / ratio;
    anchor = line_before(1.5 * unit, unit);
  }
  const double target = std::max(std::round(anchor / unit), 1.0) * unit * ratio;
  retime(score, std::max(score.ppq, 960), anchor, target, ratio);
  return target + (reading.downbeat - anchor) * ratio;
}

void set_metre(Score& score, Reading reading, bool is_on_grid, double first_note) {
  const double bar = reading.bar();
  const bool keeps_ticks =
      is_on_grid && is_whole(4 * reading.downbeat) &&
      (is_near(reading.beat, 1) || (is_near(reading.beat, 1.5) && reading.is_compound) ||
       (is_near(reading.beat, 0.5) && reading.beats > 2) || (is_near(reading.beat, 2) && bar < 5));
  if (!keeps_ticks) {
    const double beat = reading.is_compound && !is_near(reading.beat, 1) ? 1.5 : 1;
    reading.downbeat = retime_to(score, reading, beat, first_note);
    reading.beat = beat;
  }
  const auto sixteenths = static_cast<int>(std::lround(4 * reading.bar()));
  const int denominator = is_near(reading.beat, 1.5) || sixteenths % 4 != 0 ? 8 : 4;
  const auto pick_up =
      static_cast<int>((std::llround(4 * reading.downbeat) % sixteenths + sixteenths) % sixteenths);
  score.time_signatures.clear();
  if (pick_up > 0) {
    const int unit = pick_up % 2 != 0 ? 16 : pick_up % 4 != 0 ? 8 : denominator;
    score.time_signatures.push_back({Ticks(0), pick_up * unit / 16, unit});
  }
  score.time_signatures.push_back(
      {Ticks(std::int64_t{pick_up} * score.ppq / 4), sixteenths * denominator / 16, denominator});
}

/// Whether a reading has the signature's bars, but for halving or doubling them, and a beat that
/// it can write.
bool agrees(const Reading& reading, double downbeat, const TimeSignature& signature) {
  const double bar = bar_length(signature), shorter = std::min(bar, reading.bar());
  const double ratio = std::max(bar, reading.bar()) / shorter;
  return (is_near(ratio, 1) || is_near(ratio, 2) || is_near(ratio, 4)) &&
         is_whole(4 * reading.beat) && is_whole((reading.downbeat - downbeat) / shorter);
}

}  // namespace

bool is_plausible(const TimeSignature& signature) {
  return signature.numerator > 1 && signature.denominator <= 16 && bar_length(signature) >= 1.5 &&
         bar_length(signature) <= 12;
}

Tempo prevailing_tempo(const Score& score, Ticks time) {
  const TempoMap map(score);
  std::vector<double> tempos;
  for (Ticks at = time - Ticks(1); at >= Ticks(0) && tempos.size() < 24; at.count -= score.ppq)
    tempos.push_back(map.bpm_at(at));
  const double bpm = tempos.empty() ? map.bpm_at(time) : sorted(tempos)[tempos.size() / 2];
  return {time, static_cast<std::int32_t>(std::lround(60e6 / bpm))};
}

std::optional<Score> in_bars(Score score) {
  const std::vector<Chord> chords = chords_of(score);
  if (chords.empty()) return std::nullopt;
  std::vector<double> onsets;
  for (const Chord& chord : chords) onsets.push_back(chord.time);
  const Ticks last(std::llround(onsets.back() * score.ppq) + 1);
  const double seconds = prevailing_tempo(score, last).microseconds / 1e6;
  if (seconds < 0.1 || seconds > 6) return std::nullopt;
  const std::optional<Pulse> pulse = find_pulse(onsets, seconds);
  if (!pulse) return std::nullopt;
  // Triplets and sixteenths need ticks of their own.
  if (score.ppq % 24 != 0 && score.ppq < 96) retime(score, 24 * score.ppq, 0, 0, 1);

  score.time_signatures = changes_of_metre(score);
  if (pulse->is_typed && keeps_changes(score)) return score;
  const TimeSignature said = score.time_signature_at(latest_tick);
  // A player may be a little ahead of the click, or behind it.
  const bool is_on_grid = pulse->has_own_tempo && std::abs(pulse->origin) * seconds < 0.025;
  const bool has_word = is_on_grid && !score.time_signatures.empty() && is_plausible(said) &&
                        is_whole(4 * score.beats(said.time));
  const bool is_common = said.numerator == 4 && said.denominator == 4;

  const bool may_start_early = has_word && onsets.front() < 0.1;
  const auto is_single = [](const Chord& chord) { return chord.lowest == chord.highest; };
  const bool is_tune = std::all_of(chords.begin(), chords.end(), is_single);
  const double own_start = may_start_early && is_tune ? for_start_of_tune : for_own_start;

  std::optional<Reading> best;
  bool is_as_said = has_word;
  for (Reading reading : readings_of(chords, *pulse, seconds)) {
    if (is_on_grid) reading.downbeat -= pulse->origin;
    const bool as_said = has_word && agrees(reading, score.beats(said.time), said);
    if (pulse->has_own_tempo && is_near(reading.beat, 1)) reading.score += for_own_beat;
    if (is_on_grid && (as_said || is_whole(reading.downbeat / reading.bar())))
      reading.score += own_start;
    // A file that starts with its pick-up has the right metre, and the wrong bar lines.
    const double word = is_common ? for_common_time : for_signature;
    if (as_said) reading.score += word;
    if (!as_said && may_start_early && is_near(reading.bar(), bar_length(said)))
      reading.score += word;
    if (best && reading.score <= best->score) continue;
    best = reading;
    is_as_said = as_said;
  }
  // Bars of five or seven beats are no reading, and nobody writes them by accident.
  const int odd = has_word ? said.numerator / (said.numerator & -said.numerator) : 1;
  if (is_as_said || (odd != 1 && odd != 3 && odd != 9)) return score;
  if (!best && !is_on_grid) return std::nullopt;
  set_metre(score, best.value_or(Reading()), is_on_grid, onsets.front());
  return score;
}

}  // namespace neuma::midi
