#include <neuma/tasks/chorale/context.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace neuma::chorale {
namespace {

/// One of `count` values, or with a negative `value` none. `a * b` is the pair of two facts.
struct Fact {
  int value, count;

  Fact operator*(Fact other) const {
    return {value < 0 || other.value < 0 ? -1 : value * other.count + other.value,
            count * other.count};
  }
  Fact only_if(bool known) const { return {known ? value : -1, count}; }
};

Fact yes_or_no(bool answer) { return {answer ? 1 : 0, 2}; }
Fact up_to(int most, int number) { return {std::min(number, most), most + 1}; }
Fact within(int most, int number) { return {std::clamp(number, -most, most) + most, 2 * most + 1}; }

/// How many of the rising `bounds` a number reaches.
Fact band(int number, std::initializer_list<int> bounds) {
  Fact fact{0, 1};
  for (const int bound : bounds) fact = {fact.value + (number >= bound ? 1 : 0), fact.count + 1};
  return fact;
}

/// Pitch, hold, rest, unknown or outside.
Fact kind_of(int symbol) { return {is_pitch(symbol) ? 0 : symbol - hold + 1, 5}; }

class Context {
 public:
  Context(const Excerpt& excerpt, float* facts)
      : x_(excerpt), own_(excerpt.voice()), facts_(facts) {
    resolve_holds();
    const int last = note_before(0);
    const int next = note_after(0);
    anchor_ = last < 0 ? x_[last][own_] : next > 0 ? x_[next][own_] : usual_pitches[own_];
    has_past_ = last < 0;

    add_metre();
    add_own_line();
    add_chords();
    add_parallels();
    add_scale();
    add_echo();
  }

  int anchor() const { return anchor_; }
  std::size_t facts() const { return written_; }
  std::size_t symbols() const { return table_; }

 private:
  static constexpr int near = 32;  // The steps on each side whose sounding pitches are needed.

  /// Gives a fact rows of the table. With `shared`, the next fact has the same rows, so that the
  /// network sees only their sum, whichever voice each came from.
  void put(Fact fact, bool shared = false) {
    if (facts_ != nullptr)
      facts_[written_] = static_cast<float>(fact.value < 0 ? -1 : table_ + fact.value);
    ++written_;
    if (!shared) table_ += fact.count;
  }

  void resolve_holds() {
    for (int voice = 0; voice < voice_count; ++voice) {
      int start = -near;
      while (start > -Excerpt::reach && x_[start][voice] == hold) --start;
      Symbol now = x_[start][voice] == hold ? unknown : x_[start][voice];
      for (int step = -near; step <= near; ++step) {
        if (x_[step][voice] != hold) now = x_[step][voice];
        sounding_[near + step][voice] = now;
      }
    }
  }
  int sounding(int step, int voice) const { return sounding_[near + step][voice]; }
  /// The other voices, top down, for n from 0 to 2.
  int other(int n) const { return n < own_ ? n : n + 1; }

  /// The step at which the own voice starts a note, before or after `step`; 0 if there is none.
  int note_before(int step) const {
    while (--step >= x_.first()) {
      if (is_pitch(x_[step][own_])) return step;
    }
    return 0;
  }
  int note_after(int step) const {
    while (++step <= x_.last() && x_[step][own_] != unknown) {
      if (is_pitch(x_[step][own_])) return step;
    }
    return 0;
  }

  Fact voice() const { return {own_, voice_count}; }
  Fact in_beat() const { return {x_.metadata(0)->in_beat(), steps_per_beat}; }
  Fact interval(int most, int pitch) const {
    return within(most, pitch - anchor_).only_if(is_pitch(pitch));
  }
  Fact degree(int pitch) const {
    return Fact{pitch_class(pitch - anchor_), 12}.only_if(is_pitch(pitch));
  }

  /// The steps to the nearest fermata in a direction, or more than `near`.
  int steps_to_fermata(int direction) const {
    for (int distance = 0; distance <= near; ++distance) {
      const Metadata* about = x_.metadata(direction * distance);
      if (about != nullptr && about->fermata) return distance;
    }
    return near + 1;
  }

  void add_metre() {
    const Metadata& now = *x_.metadata(0);
    const int ahead = steps_to_fermata(1);
    put(voice() * in_beat());
    put(band(now.bar, {12, 13}) * Fact{now.position % 16, 16});
    put(voice() * Fact{anchor_ / 2, 64}.only_if(has_past_));
    put(up_to(near + 1, ahead));
    put(up_to(17, steps_to_fermata(-1)));
    put(voice() * band(ahead, {1, 3, 5, 9, 13}) * in_beat());
    put(up_to(24, x_.last()));
    put(band(-x_.first(), {1, 4, 8, 16, 32}));
    // Where the phrase is going.
    for (const int outer : {soprano, bass})
      put(degree(sounding(std::min(ahead, near), outer)).only_if(ahead <= near));
  }

  void add_own_line() {
    int free = 1;  // The first step after the place that is no hold.
    while (free < near && x_[free][own_] == hold) ++free;
    const int last = note_before(0);
    const int next = note_after(0);
    const int second_last = last < 0 ? note_before(last) : 0;
    const Fact coming = interval(7, x_[next][own_]);
    put(kind_of(sounding(-1, own_)) * yes_or_no(has_past_) * in_beat());
    put(up_to(16, -last) * in_beat());
    put(up_to(9, free) * kind_of(x_[free][own_]) * in_beat());
    put(coming * band(next, {2, 3, 5}) * in_beat());
    put(coming * interval(5, x_[second_last][own_]));
    put(voice() * interval(12, x_[next][own_]));

    // Where a gap must lead.
    int beyond = 1;
    while (beyond < near && !is_pitch(x_[beyond][own_])) ++beyond;
    put(interval(12, x_[beyond][own_]).only_if(next == 0) * band(beyond, {5, 9, 13}));

    // Step 0 is unknown, so a note that is not there has no interval.
    for (int n = 0, step = last; n < 4; ++n) {
      const int earlier = step < 0 ? note_before(step) : 0;
      put(interval(12, x_[earlier][own_]));
      put(band(step - earlier, {2, 3, 5, 9}).only_if(earlier < 0));
      step = earlier;
    }
    for (int n = 0, step = next; n < 3; ++n) {
      const int later = step > 0 ? note_after(step) : 0;
      put(interval(12, x_[later][own_]));
      put(band(later - step, {2, 3, 5, 9}).only_if(later > 0));
      step = later;
    }
  }

  /// What a voice sounds, and whether it starts there.
  Fact state(int step, int voice) const {
    const int pitch = sounding(step, voice);
    const Fact what{is_pitch(pitch) ? degree(pitch).value : 12 + pitch - rest, 15};
    return what * yes_or_no(x_[step][voice] == hold);
  }

  void add_chords() {
    for (const int step : {-12, -8, -6, -4, -2, -1, 0, 1, 2, 4, 6, 8, 12}) {
      for (int u = 0; u < voice_count; ++u)
        put(Fact{u == own_ ? voice_count : u, voice_count + 1} * state(step, u), u < bass);
    }
    for (const int step : {-4, -1, 0, 2, 4}) {
      for (int n = 0; n < 3; ++n) put(degree(sounding(step, other(n))), n < 2);
    }
    for (int n = 0; n < 3; ++n) {
      const int u = other(n);
      const int before = sounding(-1, u);
      const int now = sounding(0, u);
      for (const int pitch : {before, now, sounding(steps_per_beat, u)}) {
        const int distance = u < own_ ? pitch - anchor_ : anchor_ - pitch;
        put(voice() * within(15, distance - 10).only_if(is_pitch(pitch)));
      }
      put(voice() * within(5, now - before).only_if(is_pitch(now) && is_pitch(before)));
      put(voice() * kind_of(x_[0][u]) * in_beat());
    }
  }

  /// The degree that would make a parallel with each other voice: on the way here, and on the way
  /// to the own voice's next note.
  void add_parallels() {
    const int next = std::min(note_after(0), near);
    add_parallel(sounding(-1, own_), -1, 0);
    add_parallel(x_[next][own_], next, next - 1);
  }
  void add_parallel(int own_pitch, int known_step, int open_step) {
    for (int n = 0; n < 3; ++n) {
      const int from = sounding(known_step, other(n));
      const int to = sounding(open_step, other(n));
      const int pitch = own_pitch + to - from;
      const bool sound = is_pitch(own_pitch) && is_pitch(from) && is_pitch(to);
      put(degree(pitch).only_if(sound && are_parallel(own_pitch, pitch, from, to)), n < 2);
    }
  }

  /// The key, as far as the notes show it: how near and how common each degree is, and where the
  /// tune ends.
  void add_scale() {
    int since[12], until[12], count[12] = {};
    std::fill_n(since, 12, Excerpt::reach);
    std::fill_n(until, 12, Excerpt::reach);
    int total = 1;
    for (int step = std::max(x_.first(), -96); step <= std::min(x_.last(), 96); ++step) {
      for (const Symbol symbol : x_[step]) {
        if (!is_pitch(symbol)) continue;
        const int d = symbol % 12;
        if (step < 0) since[d] = -step;
        if (step > 0) until[d] = std::min(until[d], step);
        ++count[d];
        ++total;
      }
    }
    for (int n = 0; n < 12; ++n) {
      const int d = (anchor_ + n) % 12;
      put(band(since[d], {9, 17, 41}));
      put(band(until[d], {9, 17, 41}));
      put(band(100 * count[d] / total, {1, 5, 11, 17}));
    }
    int last = x_.last();
    while (last > 0 && (x_[last][soprano] == hold || x_[last][soprano] == rest)) --last;
    put(degree(x_[last][soprano]).only_if(x_.last() < Excerpt::reach));
  }

  /// What the own voice does in the most similar passage, a whole number of beats away.
  void add_echo() {
    constexpr int half = 8;
    constexpr int cells = 2 * half * voice_count;
    Symbol here[cells], there[cells];
    std::memcpy(here, &x_[-half], cells);
    int best = 0, best_likeness = 0;
    const int first = std::max(x_.first(), half - Excerpt::reach) / steps_per_beat * steps_per_beat;
    for (int step = first; step <= std::min(x_.last(), Excerpt::reach - half);
         step += steps_per_beat) {
      if (std::abs(step) < half || x_[step][own_] == unknown) continue;
      std::memcpy(there, &x_[step - half], cells);
      std::uint8_t same = 0, different = 0;
      for (int i = 0; i < cells; ++i) {
        same += static_cast<int>(here[i] == there[i]) & static_cast<int>(here[i] < hold);
        different += static_cast<int>(here[i] != there[i]) & static_cast<int>(here[i] < unknown);
      }
      if (const int likeness = 2 * same - different; likeness > best_likeness) {
        best = step;
        best_likeness = likeness;
      }
    }
    const int symbol = x_[best][own_];
    const Fact answer{is_pitch(symbol) ? interval(12, symbol).value : 25 + symbol - hold, 27};
    put(answer.only_if(best != 0) * band(best_likeness, {8, 16, 26}));
    put(yes_or_no(symbol == hold).only_if(best != 0) * band(best_likeness, {4, 8, 12, 16, 22, 30}));
  }

  const Excerpt& x_;
  int own_, anchor_ = 0;
  bool has_past_ = false;
  Chord sounding_[2 * near + 1];
  float* facts_;
  std::size_t written_ = 0;
  int table_ = 0;
};

}  // namespace

ContextDesign::ContextDesign() {
  const Grid any{{Chord{}}, {Metadata{}}};
  const Excerpt excerpt(any, {});
  const Context context(excerpt, nullptr);
  facts_ = context.facts();
  symbols_ = context.symbols();
}

int ContextDesign::write(const Excerpt& excerpt, std::span<float* const> inputs) const {
  return Context(excerpt, inputs[0]).anchor();
}

}  // namespace neuma::chorale
