#include <neuma/base/math.h>
#include <neuma/midi/accents.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi {
namespace {

// From `repeat` on, they are of the top line, and only scant music is judged by them.
enum Accent { struck, notes, length, gap, depth, loudness, change, repeat, leap, rise, commonness };
using Accents = std::array<double, Chord::accent_kinds>;

constexpr double full_weights[] = {
    // Likeness a beat, and one, two and four bars apart.
    8.75, 4.78, -0.22, 2.42, -3.03, 8.54, -0.93, 3.49, -0.98, 5.03, -0.66, 2.61, -1.10, 3.48, -0.48,
    3.54,
    // Accents on the beat,
    4.45, 0.59, 1.92, -1.35, -0.88, 0.05, -1.71,
    // on each half of a bar of four,
    1.16, -1.93, 0.59, 1.30, 0.29, 0.42, 1.46,
    // and on the downbeat.
    1.88, 1.79, 1.59, -0.76, 0.19, 0.84, 1.79,
    // Divisions of the beat.
    -0.18, 3.29, 5.04, 2.02, -1.23,
    // In a single line.
    4.59, -0.49, 0.44, 27.11, -6.03, 0.51,
    // Tempo, metre and first chord.
    -0.65, -2.52, -0.68, -1.44, -0.42, 0.22, 0.61, 0.37, 1.93};
constexpr double scant_weights[] = {
    // The same cues,
    12.01, 6.60, 2.62, 4.77, 4.83, 9.53, -1.48, 3.54, -2.91, 3.47, 1.21, 6.40, -4.94, 2.93, 6.99,
    6.13, 7.05, 3.19, 2.19, -0.93, -0.41, 2.81, 1.33, 0.89, -0.47, 1.67, 2.18, 0.67, -1.21, -0.13,
    -1.61, -0.03, 2.65, -2.54, -0.09, 1.67, 2.20, -0.31, 11.58, 8.99, 5.17, 1.19, 2.44, -1.44, 1.13,
    18.00, -6.79, 2.53, -1.09, -0.86, -1.09, -1.56, -0.68, 0.30, -0.78, 0.51, -0.56,
    // the top line's repeats, leaps, rises and common notes on the three levels,
    2.76, -2.25, 1.89, -0.90, -2.97, -3.27, 2.39, 0.81, -0.17, -0.42, -0.19, -0.10,
    // the start and the end,
    -3.15, 1.27, 1.25, 0.25, 0.76, 1.82, -3.32,
    // and the beat's note value.
    3.35, 2.90, 0.16, -2.74};

/// The cosine distance between the pitch classes of the second before a chord and the second from
/// it on.
double change_at(std::span<const Chord> chords, std::size_t n) {
  constexpr double reach = 1.02;
  std::array<double, 12> before{}, after{};
  const auto add = [](std::array<double, 12>& sum, const Chord& chord) {
    for (int name = 0; name < 12; ++name) sum[name] += chord.classes[name];
  };
  const double now = chords[n].seconds;
  for (std::size_t k = n; k-- > 0 && (k + 1 == n || now - chords[k].seconds < reach);)
    add(before, chords[k]);
  for (std::size_t k = n; k < chords.size() && chords[k].seconds - now < reach - 0.08; ++k)
    add(after, chords[k]);
  double both = 0, first = 1e-9, second = 1e-9;
  for (int name = 0; name < 12; ++name) {
    both += before[name] * after[name];
    first += before[name] * before[name];
    second += after[name] * after[name];
  }
  return 1 - both / std::sqrt(first * second);
}

/// Adds the accents that compare a chord with its neighbours, and gives each kind a mean of 0 and,
/// unless it hardly varies, a deviation of 1.
void compare(std::span<Chord> chords) {
  const std::size_t count = chords.size();
  std::array<double, 12> shares{};
  for (const Chord& chord : chords) {
    for (int name = 0; name < 12; ++name) shares[name] += chord.classes[name];
  }
  const double most = std::ranges::max(shares);
  for (std::size_t n = 0; n < count; ++n) {
    Accents& accents = chords[n].accents;
    const int step = n > 0 ? chords[n].highest - chords[n - 1].highest : 1;
    accents[repeat] = step == 0 ? 1 : 0;
    accents[leap] = std::abs(step) > 2 ? 1 : 0;
    accents[rise] = step > 2 ? 1 : 0;
    accents[commonness] = shares[chords[n].highest % 12] / most;
    accents[gap] = n + 1 < count
                       ? math::log(std::min(chords[n + 1].seconds - chords[n].seconds, 2.0))
                       : accents[length];
    for (std::size_t k = n - std::min<std::size_t>(n, 4); k < std::min(n + 5, count); ++k)
      accents[depth] += std::clamp(chords[k].lowest - chords[n].lowest, -12, 12) / 48.0;
    accents[change] = 3 * change_at(chords, n);
  }
  for (int kind = notes; kind < Chord::accent_kinds; ++kind) {
    double mean = 0, variance = 0.05;
    for (const Chord& chord : chords) mean += chord.accents[kind] / static_cast<double>(count);
    for (Chord& chord : chords) {
      chord.accents[kind] -= mean;
      variance += chord.accents[kind] * chord.accents[kind] / static_cast<double>(count);
    }
    for (Chord& chord : chords) chord.accents[kind] /= std::sqrt(variance);
  }
}

/// The last chords of a piece, each at a whole number of steps from the pulse's origin.
class Lattice {
 public:
  Lattice(std::span<const Chord> all, const Pulse& pulse, double seconds)
      : step_(pulse.has_own_tempo ? 1.0 / 24 : pulse.period / 2), seconds_(seconds * step_) {
    std::span<const Chord> last = all.last(std::min<std::size_t>(all.size(), 600));
    while ((last.back().time - last.front().time) / step_ > 50'000) last = last.subspan(1);
    has_start_ = last.size() == all.size();
    chords_.assign(last.begin(), last.end());
    is_single_line_ = is_single_line(last);
    is_scant_ = is_scant(all);
    has_own_tempo_ = pulse.has_own_tempo;
    compare(chords_);
    for (const Chord& chord : chords_) {
      const double pulses = (chord.time - pulse.origin) / pulse.period;
      const bool is_between = std::abs(pulses - std::round(pulses)) > 0.35;
      const double place = is_between ? std::floor(pulses) + 0.5 : std::round(pulses);
      const std::int64_t steps = std::llround(place * pulse.period / step_);
      if (places_.empty()) first_ = steps;
      places_.push_back(static_cast<int>(steps - first_));
    }
    origin_ = pulse.origin + static_cast<double>(first_) * step_;
    for (const Chord& chord : chords_) end_ = std::max(end_, (chord.end - origin_) / step_);
    at_.resize(places_.back() + 1, nullptr);
    for (std::size_t n = chords_.size(); n-- > 0;) at_[places_[n]] = &chords_[n];
  }

  /// Adds the readings with a beat of so many steps.
  void read(int beat, std::vector<Reading>& readings) const {
    if (beat * seconds_ < 0.2 || beat * seconds_ > 1.7) return;
    const std::vector<Accents> on_beat = folded(beat);
    for (const int beats : {2, 3, 4}) {
      const int bar = beat * beats, half = beats == 4 ? bar / 2 : bar;
      const std::vector<Accents> on_half = folded(half), on_bar = folded(bar);
      std::vector<double> shared;
      for (const int lag : {beat, bar, 2 * bar, 4 * bar}) add_likeness(lag, shared);
      for (int phase = 0; phase < bar; ++phase) {
        if (on_bar[phase][struck] == 0) continue;
        std::vector<double> cues = shared;
        const Accents levels[] = {on_beat[phase % beat], on_half[phase % half], on_bar[phase]};
        for (const Accents& level : levels)
          cues.insert(cues.end(), level.begin(), level.begin() + repeat);
        const auto share = [&](int parts) { return share_on(on_beat, phase, parts); };
        cues.insert(cues.end(), {share(1), std::max(share(2), share(3)),
                                 std::max(share(4), share(6)), share(12), share(3) - share(2)});
        // A single line has little but its rhythm to go by.
        for (const double cue : {on_beat[phase % beat][gap], on_half[phase % half][gap],
                                 on_bar[phase][gap], on_bar[phase][struck], shared[5], shared[9]})
          cues.push_back(is_single_line_ ? cue : 0);
        // A few chords say little, and leave it to what is usual.
        const double evidence = std::sqrt(std::min<double>(chords_.size() + 10, 150) / 150);
        for (double& cue : cues) cue *= evidence;
        const double pace = math::log(beat * seconds_ / 0.55), span = math::log(bar * seconds_ / 2);
        cues.insert(cues.end(), {pace, pace * pace, span, span * span, beats == 3 ? 1.0 : 0,
                                 beats == 4 ? 1.0 : 0, has_start_ && phase == 0 ? 1.0 : 0,
                                 has_start_ && phase % beat == 0 ? 1.0 : 0,
                                 has_start_ && phase <= beat ? 1.0 : 0});
        Reading reading{beat * step_, origin_ + phase * step_, beats, share(3) > share(2)};
        if (is_scant_) {
          for (const Accents& level : levels) {
            for (int kind = repeat; kind < Chord::accent_kinds; ++kind)
              cues.push_back(evidence * level[kind]);
          }
          add_edges(beat, bar, phase, cues);
          for (const bool cue :
               {has_own_tempo_ && beat == 24, has_own_tempo_ && beat == 36,
                has_own_tempo_ && (beat == 12 || beat == 48), reading.is_compound && beats > 2})
            cues.push_back(cue ? 1 : 0);
        }
        const double* weights = is_scant_ ? scant_weights : full_weights;
        for (std::size_t n = 0; n < cues.size(); ++n) reading.score += weights[n] * cues[n];
        readings.push_back(reading);
      }
    }
  }

 private:
  /// The mean accents at each step of a period.
  std::vector<Accents> folded(int period) const {
    std::vector<Accents> means(period);
    for (std::size_t n = 0; n < chords_.size(); ++n) {
      const int phase = places_[n] % period, visits = (places_.back() - phase) / period + 1;
      for (int kind = 0; kind < Chord::accent_kinds && at_[places_[n]] == &chords_[n]; ++kind)
        means[phase][kind] += chords_[n].accents[kind] / (visits + 0.5);
    }
    return means;
  }

  /// The share of the chords that fall on a beat which is cut into so many parts.
  static double share_on(std::span<const Accents> on_beat, int phase, int parts) {
    double on = 0, all = 0;
    for (std::size_t step = 0; step < on_beat.size(); ++step) {
      const double chords = on_beat[(phase + step) % on_beat.size()][struck];
      all += chords;
      on += step * parts % on_beat.size() == 0 ? chords : 0;
    }
    return on / all;
  }

  /// How often a chord has one `lag` steps before it, with its accents, its outer notes, and
  /// its step from the chord before.
  void add_likeness(int lag, std::vector<double>& cues) const {
    double count = 2, met = 0, accents = 0, pitches = 0, steps = 0;
    for (std::size_t n = 0; n < chords_.size(); ++n) {
      if (places_[n] < lag) continue;
      ++count;
      const Chord *now = &chords_[n], *then = at_[places_[n] - lag];
      if (then == nullptr) continue;
      ++met;
      for (const Accent kind : {notes, length, gap, depth, change})
        accents += now->accents[kind] * then->accents[kind] / 5;
      pitches +=
          (now->lowest == then->lowest ? 0.5 : 0) + (now->highest == then->highest ? 0.5 : 0);
      if (then == chords_.data()) continue;
      const int step = now->highest - now[-1].highest, old_step = then->highest - then[-1].highest;
      if (std::abs(step - old_step) <= 1 &&
          places_[n] - places_[n - 1] == places_[n] - lag - places_[then - chords_.data() - 1])
        ++steps;
    }
    cues.insert(cues.end(), {met / count, accents / count, pitches / count, steps / count});
  }

  /// How the music starts and ends: with a short note before a beat or a rising fourth, with a long
  /// note on a downbeat, and after an even number of bars, counted with or without the pick-up.
  void add_edges(int beat, int bar, int phase, std::vector<double>& cues) const {
    const auto fills_bars_from = [&](int first) {
      const double line = first + std::ceil((end_ - 2 - first) / bar) * bar;
      return line - end_ <= 2 + (end_ - places_.back()) / 3;
    };
    const int bars = (places_.back() + bar - phase) / bar;
    const int last = (places_.back() + bar - phase) % bar;
    const bool starts_long = has_start_ && chords_[0].accents[gap] > 0.3;
    const bool ends_long = chords_.back().accents[length] > 0.5;
    const bool rises_a_fourth =
        at_[phase] != nullptr && at_[phase]->highest == chords_[0].highest + 5;
    for (const bool cue :
         {has_start_ && 3 * phase > bar, starts_long && phase % beat == 0,
          has_start_ && rises_a_fourth, ends_long && last == 0, ends_long && last % beat == 0,
          bars % 2 == 0 && (fills_bars_from(phase) || fills_bars_from(0)), bars < 2})
      cues.push_back(cue ? 1 : 0);
  }

  double step_, seconds_, origin_ = 0, end_ = 0;
  std::int64_t first_ = 0;
  bool has_start_ = false, is_single_line_ = false, is_scant_ = false, has_own_tempo_ = false;
  std::vector<Chord> chords_;
  std::vector<int> places_;       // From the first chord.
  std::vector<const Chord*> at_;  // By place.
};

}  // namespace

std::vector<Chord> chords_of(const Score& score) {
  constexpr double spread = 0.045;
  const TempoMap map(score);
  const std::vector<Note> all = pitched_notes(score);
  std::vector<Chord> chords;
  for (std::size_t n = 0; n < all.size();) {
    Chord chord{.seconds = map.seconds(all[n].start).count, .lowest = pitch_count};
    double count = 0, longest = 0, loudest = 0;
    for (; n < all.size() && map.seconds(all[n].start).count < chord.seconds + spread; ++n) {
      const Note& note = all[n];
      const double held = std::clamp(map.seconds(note.end).count - chord.seconds, 0.05, 2.0);
      chord.time += (score.beats(note.start) - chord.time) / ++count;
      chord.end = std::max(chord.end, score.beats(note.end));
      chord.lowest = std::min<int>(chord.lowest, note.pitch);
      chord.highest = std::max<int>(chord.highest, note.pitch);
      chord.classes[note.pitch % 12] += std::min(held, 1.0);
      longest = std::max(longest, held);
      loudest = std::max<double>(loudest, note.velocity);
    }
    chord.size = static_cast<int>(count);
    chord.accents[struck] = 1;
    chord.accents[notes] = math::log(count);
    chord.accents[length] = math::log(longest);
    chord.accents[loudness] = loudest / 16;
    chords.push_back(chord);
  }
  return chords;
}

bool is_single_line(std::span<const Chord> chords) {
  return std::ranges::all_of(chords,
                             [](const Chord& chord) { return chord.lowest == chord.highest; });
}

bool is_scant(std::span<const Chord> chords) {
  int all = 0;
  for (const Chord& chord : chords) all += chord.size;
  return all < 64 || is_single_line(chords);
}

std::vector<Reading> readings_of(std::span<const Chord> chords, const Pulse& pulse,
                                 double seconds) {
  // Music at 80, 90, 96 or 160 beats a minute also lies on the grid of a score that says 120.
  constexpr int in_own_steps[] = {12, 16, 18, 24, 30, 32, 36, 48, 72};
  constexpr int in_half_pulses[] = {1, 2, 4, 6, 8, 12, 16, 24, 32};
  const Lattice lattice(chords, pulse, seconds);
  std::vector<Reading> readings;
  for (const int beat : pulse.has_own_tempo ? in_own_steps : in_half_pulses)
    lattice.read(beat, readings);
  // Slow beats in three are the bars of a waltz.
  std::erase_if(readings, [&](const Reading& reading) {
    return !pulse.has_own_tempo && reading.is_compound && reading.beat * seconds > 0.9;
  });
  return readings;
}

}  // namespace neuma::midi
