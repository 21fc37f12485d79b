// The facts and pointers of one step. A trained model depends on every number here.
#include <neuma/tasks/pianist/listener.h>

#include <algorithm>

namespace neuma::pianist {
namespace {

constexpr int pitches = midi::pitch_count;

constexpr Range ons{first_on, 0, pitches}, offs{first_off, 0, pitches};
constexpr Range waits{first_wait, 1, longest_wait}, bins{first_velocity, 0, velocity_bins};

}  // namespace

class Description : public Describer {
 public:
  Description(const Listener& listener, int semitones, float* facts, float* pointers)
      : Describer(facts, pointers),
        at_(listener),
        notes_(listener.memory_->notes()),
        shift_(semitones) {
    last_events();
    timing();
    loudness();
    recent_notes();
    for (int n = 0; n < echo_count; ++n) echoed_pitches(n);
    echoed_touch(0);
    echoed_touch(literal_echoes);
    // These two vary in number, so they come last, where any that do not fit can be left out.
    sounding_notes();
    earlier_keys();
  }

 private:
  /// A pitch that sounds must end before it can start again, so that end takes the next role.
  void point_at_pitch(int pitch, int role) {
    if (pitch < 0 || pitch >= pitches) return;
    at_.sounding_[pitch] ? point(offs, pitch + shift_, role + 1) : point(ons, pitch + shift_, role);
  }

  Strike note(int back) const { return back < at_.notes_ ? at_.note(back) : Strike{60, 16, 0}; }
  int key(int pitch) const { return std::clamp(pitch + shift_ - lowest_key, 0, key_count - 1); }
  Echo echo(int n) const { return at_.notes_ > 0 ? at_.note(0).echoes[n] : Echo(); }

  void last_events() {
    fact(at_.last_.transposed(shift_).id, event_count);
    const int stage = at_.last_on_ >= 0 ? 2 : at_.last_off_ >= 0 ? 1 : 0;
    const int kinds =
        4 * static_cast<int>(at_.last_.kind()) + static_cast<int>(at_.before_last_.kind());
    fact(3 * kinds + stage, 48);
    fact(key(note(0).pitch), key_count);
    fact(within(note(0).pitch - note(1).pitch, 30), 61);
  }

  void timing() {
    const int elapsed = at_.now_ - at_.chords_[0];
    fact(level(elapsed, 18), 18);
    fact(6 * level(at_.since_strike(), 8) + std::min(at_.chord_size_, 5), 48);
    fact(level(at_.now_ - at_.last_damping_, 20), 20);
    fact(level(at_.mean_gap_ / 128, 16), 16);
    fact(level(at_.chords_[0] - at_.chords_[1], 18), 18);
    fact(signed_level(at_.chords_[0] - at_.chords_[1] - elapsed, 12), 23);
    point(waits, -elapsed, roles(48), 48);
    for (const int back : {0, 1, 2, 3, 5})
      point_around(waits, at_.chords_[back] - at_.chords_[back + 1] - elapsed, back < 2 ? 7 : 4);
  }

  void loudness() {
    const int mean = (at_.mean_bin_ + 128) / 256;
    fact(std::max(at_.bin_, 0), velocity_bins);
    fact(std::clamp(mean, 0, velocity_bins - 1), velocity_bins);
    fact(within(at_.bin_ - mean, 8), 17);
    point_around(bins, at_.bin_, 8);
    point_around(bins, mean, 8);
    for (int back = 1; back < 4; ++back) point_around(bins, note(back).bin, 3);
  }

  void recent_notes() {
    point_around(ons, note(0).pitch + shift_, 30);
    point_around(ons, note(1).pitch + shift_, 14);
    point_around(ons, note(2).pitch + shift_, 12);
    point_around(ons, note(3).pitch + shift_, 12);
    point_around(offs, note(0).pitch + shift_, 12);
    for (int back = 0; back < 12; ++back) point_at_pitch(note(back).pitch, roles(2));
    // The pitch classes that have been rare or common suggest the key.
    const int first = symbols(2 * 12);
    for (int pitch = 0; pitch < 12; ++pitch) {
      const int share = at_.class_shares_[pitch];
      if (share < 128 || share > 1024)
        symbol(first + 2 * ((pitch + shift_ + 120) % 12) + (share > 1024 ? 1 : 0));
    }
  }

  /// The notes that followed an echo, moved as it is moved.
  void echoed_pitches(int n) {
    const Echo found = echo(n);
    const int ahead = n == 0 ? 3 : n == 1 || n == literal_echoes ? 2 : 1;
    const int first = roles(2 * Echo::grades * ahead) + 2 * found.grade * ahead;
    if (found.note == no_note) return;
    const int moved = note(0).pitch - notes_[found.note].pitch;
    // A note of this chord that came later there, but has already come here, is passed over.
    int taken = 0;
    for (int next = found.note + 1; next < at_.notes_ && taken < ahead; ++next) {
      const int pitch = notes_[next].pitch + moved;
      if (!is_played(pitch, notes_[next].start - notes_[found.note].start))
        point_at_pitch(pitch, first + 2 * taken++);
    }
  }

  bool is_played(int pitch, int delay) const {
    return delay <= 4 && pitch >= 0 && pitch < pitches && at_.latest_[pitch] != no_note &&
           at_.since_strike(pitch) - at_.since_strike() <= 4;
  }

  /// When and how hard the note after an echo was struck.
  void echoed_touch(int n) {
    const Echo found = echo(n);
    const bool known = found.note != no_note;
    const Strike there = known ? notes_[found.note] : note(0);
    const int moved = note(0).pitch - there.pitch;
    int after = found.note + 1;
    while (known && after + 1 < at_.notes_ &&
           is_played(notes_[after].pitch + moved, notes_[after].start - there.start))
      ++after;
    const Strike next = known ? notes_[after] : note(0);
    const int due = next.start - there.start - at_.since_strike();
    const int trust = found.grade / 2;
    fact(known ? 1 + found.grade : 0, 1 + Echo::grades);
    fact(23 * trust + signed_level(due, 12), 3 * 23);
    fact(17 * trust + within(next.bin - at_.bin_, 8), 3 * 17);
    fact(key(next.pitch + moved), key_count);
    point_around(waits, due, 7, known);
    point_around(bins, next.bin, 4, known);
    point_around(bins, next.bin - there.bin + note(0).bin, 3, known);
  }

  void sounding_notes() {
    const int key_symbols = symbols(key_count), released_symbols = symbols(key_count);
    const int by_age = roles(18), by_order = roles(4), by_echo = roles(15), barred = roles(1);
    const int again = roles(2), echoed_wait = roles(9), count_symbols = symbols(10);
    const int due_symbols = symbols(20);
    int count = 0, order = 0, soonest = INT32_MAX, released = 0;
    for (int pitch = 0; pitch < pitches; ++pitch) {
      if (at_.latest_[pitch] == no_note) continue;
      const Strike& strike = notes_[at_.latest_[pitch]];
      if (!at_.sounding_[pitch]) {
        // Under the pedal, a note ends only because it is about to be struck again.
        if (strike.end < at_.now_) continue;
        point(ons, pitch + shift_, again + std::min(released, 1));
        if (released++ == 0) symbol(released_symbols + key(pitch));
        continue;
      }
      if (++count <= 10) symbol(key_symbols + key(pitch));
      const int age = at_.now_ - strike.start;
      const Echo found = strike.echoes[0];
      const bool has_length = found.note != no_note;
      const int due = has_length ? notes_[found.note].end - notes_[found.note].start - age : 0;
      if (has_length && due > 0) soonest = std::min(soonest, due);
      if (at_.last_on_ >= 0 || pitch <= at_.last_off_) {
        point(offs, pitch + shift_, barred);
        continue;
      }
      point(offs, pitch + shift_, by_age + level(age, 18));
      if (order < 4) point(offs, pitch + shift_, by_order + order++);
      if (has_length) point(offs, pitch + shift_, by_echo + signed_level(due / 2, 8));
    }
    if (soonest != INT32_MAX) point(waits, soonest - 4, echoed_wait, 9);
    symbol(count_symbols + level(count, 10));
    symbol(due_symbols + 4 * level(std::min(soonest, 99) / 4, 5) + std::min(order, 3));
  }

  /// Keys that are silent now, by how many notes ago they were struck.
  void earlier_keys() {
    const int by_distance = roles(16);
    for (int pitch = 0; pitch < pitches; ++pitch) {
      const int back = at_.notes_ - 1 - at_.latest_[pitch];
      if (at_.latest_[pitch] != no_note && !at_.sounding_[pitch] && back < 192)
        point(ons, pitch + shift_, by_distance + level(back, 16));
    }
  }

  const Listener& at_;
  const std::vector<Strike>& notes_;
  int shift_;
};

void Listener::describe(int semitones, float* facts, float* pointers) const {
  Description(*this, semitones, facts, pointers);
}

Vocabulary vocabulary() {
  const Memory memory;
  const Listener listener(memory);
  std::array<float, fact_width> facts;
  std::array<float, pointer_width> pointers;
  return Description(listener, 0, facts.data(), pointers.data()).claimed(event_count);
}

}  // namespace neuma::pianist
