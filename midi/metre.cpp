#include <neuma/base/ranking.h>
#include <neuma/midi/accents.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/retiming.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi {
namespace {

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
  const auto moved = [&](Ticks time) {
    const double place = target + (score.beats(time) - anchor) * rate(time);
    return std::min(Ticks(std::llround(place * ppq)), latest_tick);
  };
  std::vector<Tempo> tempos;
  const auto add = [&](Ticks time, double microseconds) {
    if (!tempos.empty() && tempos.back().time == time) tempos.pop_back();
    tempos.push_back(
        {time, static_cast<int>(std::clamp(std::round(microseconds), 1.0, 0xFFFFFFp0))});
  };
  score.tempos.insert(score.tempos.begin(), Tempo());
  for (std::size_t n = 0; n < score.tempos.size(); ++n) {
    const Tempo& tempo = score.tempos[n];
    const double microseconds = tempo.microseconds / rate(tempo.time);
    const bool spans_anchor =
        score.beats(tempo.time) < anchor &&
        (n + 1 == score.tempos.size() || score.beats(score.tempos[n + 1].time) >= anchor);
    add(moved(tempo.time), microseconds);
    if (spans_anchor) add(Ticks(std::llround(target * ppq)), tempo.microseconds / ratio);
  }
  score = retimed(score, moved);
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

/// Whether a time signature can write the reading on the score's own ticks.
bool fits_ticks(const Reading& reading) {
  return is_whole(4 * reading.downbeat) &&
         (is_near(reading.beat, 1) || (is_near(reading.beat, 1.5) && reading.is_compound) ||
          (is_near(reading.beat, 0.5) && reading.beats > 2) ||
          (is_near(reading.beat, 2) && reading.bar() < 5));
}

/// Bars in `metre`, of which one starts at the quarter note `downbeat`.
std::vector<TimeSignature> bar_lines(TimeSignature metre, double downbeat, int ppq) {
  const auto bar = static_cast<int>(std::lround(4 * bar_length(metre)));  // In sixteenths.
  const auto pick_up = static_cast<int>((std::llround(4 * downbeat) % bar + bar) % bar);
  metre.time = Ticks(std::int64_t{pick_up} * ppq / 4);
  if (pick_up == 0) return {metre};
  const int unit = pick_up % 2 != 0 ? 16 : std::max(pick_up % 4 != 0 ? 8 : 4, metre.denominator);
  return {{Ticks(0), pick_up * unit / 16, unit}, metre};
}

TimeSignature signature_of(const Reading& reading) {
  const auto sixteenths = static_cast<int>(std::lround(4 * reading.bar()));
  const int denominator = is_near(reading.beat, 1.5) || sixteenths % 4 != 0 ? 8 : 4;
  return {Ticks(0), sixteenths * denominator / 16, denominator};
}

/// Whether a reading has the signature's bars, but for halving or doubling them, and a beat that
/// it can write.
bool agrees(const Reading& reading, double downbeat, const TimeSignature& signature) {
  const double bar = bar_length(signature), shorter = std::min(bar, reading.bar());
  const double ratio = std::max(bar, reading.bar()) / shorter;
  return (is_near(ratio, 1) || is_near(ratio, 2) || is_near(ratio, 4)) &&
         is_whole(4 * reading.beat) && is_whole((reading.downbeat - downbeat) / shorter);
}

/// What the score's own tempo, time signature and bar lines are worth, as logarithms of odds.
class Prior {
 public:
  Prior(const Score& score, std::span<const Chord> chords, const Pulse& pulse, double seconds,
        bool is_on_grid)
      : said_(score.time_signature_at(latest_tick)),
        downbeat_(score.beats(said_.time)),
        first_(chords[0].time),
        seconds_(seconds),
        has_own_tempo_(pulse.has_own_tempo),
        is_on_grid_(is_on_grid),
        is_line_(is_single_line(chords)),
        is_scant_(is_scant(chords)),
        has_signature_(is_on_grid && !score.time_signatures.empty() && is_plausible(said_) &&
                       is_whole(4 * downbeat_)) {}

  /// Whether the score has a time signature that is worth believing.
  bool has_signature() const { return has_signature_; }
  const TimeSignature& said() const { return said_; }
  bool is_as_said(const Reading& reading) const {
    return has_signature_ && agrees(reading, downbeat_, said_);
  }
  /// A file that starts with its pick-up has the right metre, and the wrong bar lines.
  bool has_said_metre(const Reading& reading) const {
    const double bars = reading.bar() / bar_length(said_);
    return has_signature_ && first_ < 0.1 && (is_near(bars, 1) || (is_scant_ && is_near(bars, 2)));
  }
  /// Bars of five or seven beats are no reading, and nobody writes them by accident.
  bool is_binding() const {
    const int odd = has_signature_ ? said_.numerator / (said_.numerator & -said_.numerator) : 1;
    return odd != 1 && odd != 3 && odd != 9;
  }

  /// Whether the reading needs only other bar lines in the score's own time signature.
  bool keeps_signature(const Reading& reading) const {
    return is_scant_ && has_said_metre(reading) && is_whole(4 * reading.beat) &&
           is_whole(4 * reading.downbeat);
  }

  double of(const Reading& reading) const {
    const bool has_metre = is_as_said(reading) || has_said_metre(reading);
    const bool has_lines =
        is_as_said(reading) || (is_on_grid_ && is_whole(reading.downbeat / reading.bar()));
    if (is_scant_) return of_scant(reading, has_metre, has_lines);
    return (has_own_tempo_ && is_near(reading.beat, 1) ? 2 : 0) + (has_lines ? 2 : 0) +
           (has_metre ? (is_common() ? 1 : 2.2) : 0);
  }

 private:
  /// Programs write it unasked, so it is worth less than other signatures.
  bool is_common() const { return said_.numerator == 4 && said_.denominator == 4; }

  double of_scant(const Reading& reading, bool has_metre, bool has_lines) const {
    double odds = has_metre ? (is_common() ? 1.5 : 3) : 0;
    // Most people write 4/4 where 2/4 would do, and 6/8 where 12/8 would.
    if (reading.beats == 4 && !reading.is_compound && (!has_signature_ || !is_common()))
      odds += 1.2;
    if (reading.beats == 4 && reading.is_compound && !has_metre) odds -= 6;
    // Nor do they set a click to half the tempo.
    if (!has_own_tempo_ && !reading.is_compound && reading.beat * seconds_ > 1) odds -= 2.5;
    // Notes that anticipate the beat seem to move it.
    if (has_metre && is_common() && !is_whole(reading.downbeat)) odds -= 2;
    // Part of a silent bar before the first note is a sign of care, and whole ones are a count-in.
    // Without either, a tune may well start with a pick-up.
    const double silence = is_on_grid_ ? std::round(4 * first_) / 4 : 0;
    if (!is_whole(silence / bar_length(said_)))
      return odds + (!has_lines ? 0 : has_signature_ ? 12 : 5);
    const bool starts_bar =
        std::abs(std::remainder(reading.downbeat - first_, reading.bar())) < reading.beat / 8;
    return odds + (!has_lines && !starts_bar ? 0 : silence > 0 ? 7 : is_line_ ? 2 : 2.75);
  }

  TimeSignature said_;
  double downbeat_, first_;  // In quarter notes.
  double seconds_;           // Of a quarter note.
  bool has_own_tempo_, is_on_grid_, is_line_, is_scant_, has_signature_;
};

std::optional<Score> barred(Score score, bool may_retime) {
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
  if (may_retime && score.ppq % 24 != 0 && score.ppq < 96) retime(score, 24 * score.ppq, 0, 0, 1);

  score.time_signatures = changes_of_metre(score);
  if (pulse->is_typed && keeps_changes(score)) return score;
  // A player may be a little ahead of the click, or behind it.
  const bool is_on_grid = pulse->has_own_tempo && std::abs(pulse->origin) * seconds < 0.025;
  if (!is_on_grid && !may_retime) return std::nullopt;
  const Prior prior(score, chords, *pulse, seconds, is_on_grid);
  if (prior.is_binding()) return score;

  std::optional<Reading> best;
  for (Reading reading : readings_of(chords, *pulse, seconds)) {
    if (is_on_grid) reading.downbeat -= pulse->origin;
    reading.score += prior.of(reading);
    const bool is_possible = may_retime || fits_ticks(reading) || prior.keeps_signature(reading);
    if (is_possible && (!best || reading.score > best->score)) best = reading;
  }
  if (!best && !is_on_grid) return std::nullopt;
  if (best ? prior.is_as_said(*best) : prior.has_signature()) return score;
  Reading reading = best.value_or(Reading());
  if (prior.keeps_signature(reading)) {
    score.time_signatures = bar_lines(prior.said(), reading.downbeat, score.ppq);
    return score;
  }
  if (!is_on_grid || !fits_ticks(reading)) {
    const double beat = reading.is_compound && !is_near(reading.beat, 1) ? 1.5 : 1;
    reading.downbeat = retime_to(score, reading, beat, onsets.front());
    reading.beat = beat;
  }
  score.time_signatures = bar_lines(signature_of(reading), reading.downbeat, score.ppq);
  return score;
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

std::optional<Score> in_bars(Score score) { return barred(std::move(score), true); }

std::vector<TimeSignature> find_metre(const Score& score) {
  const std::optional<Score> found = barred(score, false);
  if (found) return found->time_signatures;
  return score.time_signatures.empty() ? std::vector{TimeSignature()} : score.time_signatures;
}

}  // namespace neuma::midi
