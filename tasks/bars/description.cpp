// A trained model depends on every number here.
#include <neuma/tasks/bars/description.h>

namespace neuma::bars {
namespace {

using pianist::level;
using pianist::Range;
using pianist::within;

constexpr Range pitches{0, 0, midi::pitch_count};
constexpr Range waits{first_wait, 1, longest_span}, lengths{first_length, 1, longest_span};

int key_of(int pitch) { return std::clamp(pitch - 24, 0, 79); }

class Description : public pianist::Describer {
 public:
  Description(const Memory& memory, const Step& step, const Cue& cue, float* facts, float* pointers)
      : Describer(facts, pointers),
        memory_(memory),
        heading_(memory.heading()),
        notes_(std::span(memory.notes()).first(step.notes)),
        last_(kind_of(step.event)),
        now_(step.now),
        position_(now_ % heading_.bar),
        chord_size_(step.notes - first_from(now_)) {
    fact(step.event, event_count);
    metre();
    form(cue);
    lines();
    compass(step);
    repeats(cue);
    // These two vary in number, so they come last, where any that do not fit can be left out.
    held_keys(step.most_keys);
    earlier_keys();
  }

 private:
  int count() const { return static_cast<int>(notes_.size()); }
  int left_in_bar() const { return heading_.bar - position_; }
  int stage() const { return static_cast<int>(last_); }
  Note note(int back) const { return back < count() ? notes_[count() - 1 - back] : Note{0, 0, 60}; }
  int first_from(int tick) const {
    const auto is_earlier = [&](const Note& note) { return note.start < tick; };
    return static_cast<int>(std::partition_point(notes_.begin(), notes_.end(), is_earlier) -
                            notes_.begin());
  }

  // Only a length follows a pitch, and only a pitch a wait. Lengths and waits share their roles.
  void point_at_span(int ticks, int role, int run = 1) {
    if (last_ != Kind::wait) point(last_ == Kind::pitch ? lengths : waits, ticks, role, run);
  }
  void point_at_pitch(int pitch, int role) {
    if (last_ != Kind::pitch) point(pitches, pitch, role);
  }
  void around_pitch(int pitch, int reach, bool known = true) {
    point_around(pitches, pitch, reach, known && last_ != Kind::pitch);
  }

  void metre() {
    const int left = left_in_bar(), in_beat = position_ % heading_.beat;
    const bool is_compound = heading_.beat != ticks_per_quarter;
    fact(position_, longest_bar);
    fact(left - 1, longest_bar);
    fact(36 * (is_compound ? 1 : 0) + std::min(in_beat, 35), 72);
    fact(2 * (heading_.bar / 3) + (is_compound ? 1 : 0), 2 * (longest_bar / 3 + 1));
    fact(2 * heading_.pace + (heading_.minor ? 1 : 0), 2 * Heading::paces);
    point_at_span(left - 48, roles(73), 73);
    const int by_beat = roles(ticks_per_quarter);
    for (int quarter = 0; quarter < 4; ++quarter)
      point_at_span(quarter * ticks_per_quarter - position_ % ticks_per_quarter, by_beat, 12);
  }

  void form(const Cue& cue) {
    const int bar = now_ / heading_.bar,
              first_bar = count() > 0 ? notes_[0].start / heading_.bar : 0;
    const bool has_pick_up = count() > 0 && 2 * (notes_[0].start % heading_.bar) >= heading_.bar;
    fact((bar - first_bar + (has_pick_up ? 7 : 0)) % 8, 8);
    const int part = position_ == 0 ? 0 : 1 + 3 * position_ / heading_.bar;
    fact(3 * (4 * (cue.bars_to_close + 1) + part) + stage(), 12 * (Cue::longest_notice + 2));
    // The degrees of the scale have roles of their own in the last chord, and just before it.
    const int degrees = roles(2 * 12), notice = cue.bars_to_close;
    const bool is_closing =
        (notice == 0 && part == 0) || (notice == 1 && left_in_bar() <= heading_.beat);
    for (int octave = 2; octave < 8 && is_closing && last_ != Kind::pitch; ++octave)
      point(pitches, 12 * octave, degrees + 12 * notice, 12);
    // Whether this bar has so far been a copy tells whether it has yet to turn away.
    const int streak = count() > 0 ? memory_.repeats(count() - 1)[best_repeat].streak : 0;
    const int in_bar = count() - first_from(now_ - position_);
    fact(8 * (cue.is_copy + 1) + 2 * part + (streak >= in_bar ? 1 : 0), 24);
    const int told = roles(2);
    if (cue.is_copy != Cue::untold && streak >= in_bar) copying_ = told + cue.is_copy;
    fact(level(streak, 16), 16);
    // How dense the music is, and has been from the start.
    const int lately = count() - first_from(now_ - 2 * heading_.bar);
    const int usually = 2 * count() / (bar - first_bar + 1);
    fact(level(lately, 16), 16);
    fact(level(usually, 16), 16);
  }

  /// The chord so far, the chords before it, the tune and the bass.
  void lines() {
    fact(6 * stage() + std::min(chord_size_, 5), 18);
    fact(key_of(note(0).pitch), 80);
    fact(within(note(0).pitch - note(1).pitch, 24), 49);
    around_pitch(note(0).pitch, 28);
    around_pitch(note(std::max(chord_size_ - 1, 0)).pitch - 14, 14, chord_size_ > 1);
    point_at_span(note(last_ == Kind::pitch ? 1 : 0).length, roles(1));

    int back = chord_size_, later = now_;
    for (int chord = 0; chord < 3; ++chord) {
      const Note bottom = note(back);
      const int first = back;
      while (back + 1 < count() && note(back + 1).start == bottom.start) ++back;
      const Note top = note(back++);
      around_pitch(top.pitch, chord == 0 ? 12 : 5);
      around_pitch(bottom.pitch, chord == 0 ? 12 : 5, back - first > 1);
      point_at_span(later - bottom.start, roles(1));
      if (chord == 0) {
        fact(key_of(top.pitch), 80);
        fact(6 * level(later - bottom.start, 12) + std::min(back - first, 5), 72);
      }
      later = bottom.start;
    }

    // Of two notes, the later stands for its line unless it is much nearer the middle.
    Note tune = note(chord_size_), bass = tune;
    for (back = chord_size_; back < std::min(count(), recent_notes); ++back) {
      const Note other = note(back);
      if (other.pitch > tune.pitch + (tune.start - other.start) / 2 + 2) tune = other;
      if (other.pitch < bass.pitch - (bass.start - other.start) / 3) bass = other;
    }
    fact(key_of(tune.pitch), 80);
    fact(key_of(bass.pitch), 80);
    around_pitch(tune.pitch, 12);
    around_pitch(bass.pitch, 12);
  }

  /// A piece seldom leaves the range that it has had.
  void compass(const Step& step) {
    const int last = note(0).pitch;
    fact(level(step.highest - last, 12), 12);
    fact(level(last - step.lowest, 12), 12);
    around_pitch(step.highest + 6, 9);
    around_pitch(step.lowest - 6, 9);
  }

  void repeats(const Cue& cue) {
    const Repeats found = count() > 0 ? memory_.repeats(count() - 1) : Repeats();
    for (std::size_t n = 0; n < found.size(); ++n)
      repeat(found[n].lag, 0, found[n].grade, n == 2 || n == best_repeat);
    for (const int n : {0, pianist::literal_echoes}) {
      const pianist::Echo echo = count() > 0 ? memory_.echoes(count() - 1)[n] : pianist::Echo();
      const Note there = echo.note == pianist::no_note ? note(0) : notes_[echo.note];
      const int lag = note(0).start - there.start;
      fact(lag % heading_.bar == 0 ? 0 : lag % heading_.beat == 0 ? 1 : 2, 3);
      repeat(lag, note(0).pitch - there.pitch, echo.grade, false);
    }
    repeat(std::max(cue.recalls, 0) * heading_.bar, 0, std::min(cue.recalls + 1, 2), false);
  }

  /// The note `lag` ticks before the last one that has its pitch, or else its place in the chord.
  int counterpart(int lag, int semitones) const {
    const Note last = note(0);
    const int place = count() - 1 - first_from(last.start), first = first_from(last.start - lag);
    int found = -1;
    for (int n = first; n < count() && notes_[n].start == last.start - lag; ++n) {
      if (notes_[n].pitch + semitones == last.pitch) return n;
      if (n - first <= place) found = n;
    }
    return found;
  }

  /// What came next `lag` ticks ago, moved by some semitones; and the same, moved as far as the
  /// last note was, which carries a figure over to a new chord.
  void repeat(int lag, int semitones, int grade, bool names_pitch) {
    const int then = now_ - lag;
    const bool known = lag > 0 && then >= 0;
    const int twin = known ? counterpart(lag, semitones) : -1;
    const int moved = twin >= 0 ? note(0).pitch - notes_[twin].pitch : semitones;
    const int first = known ? first_from(then) : count();
    const int end = known ? first_from(then + 1) : count();
    const int next = last_ == Kind::wait ? first : twin >= 0 ? twin + 1 : end;
    const bool has_next = next < count();
    const int pitch = has_next ? notes_[next].pitch : 0;

    around_pitch(pitch + semitones, 2, has_next);
    around_pitch(pitch + moved, 2, has_next && moved != semitones);
    if (has_next && copying_ >= 0 && grade >= Repeat::grades - 2)
      point_at_pitch(pitch + semitones, copying_);
    const int in_chord = roles(1), span = roles(1), gap = roles(1);
    for (int n = next + 1; n < std::min(end, next + 4); ++n)
      point_at_pitch(notes_[n].pitch + semitones, in_chord);
    if (last_ == Kind::pitch && twin >= 0) point_at_span(notes_[twin].length, span);
    if (end < count()) point_at_span(notes_[end].start - then, gap);

    const int outlook = !known ? 0 : first == end ? 1 : 2 + std::min(end - next, 2);
    const int fit = twin < 0 ? 0 : moved == semitones ? 1 : 2;
    fact(Repeat::grades * (3 * outlook + fit) + grade, 15 * Repeat::grades);
    if (names_pitch) fact(has_next ? 1 + key_of(pitch) : 0, 81);
  }

  /// With the pitch classes of the last beat, which suggest the harmony.
  void held_keys(int most_keys) {
    const int classes = symbols(2 * 12), sounding = roles(1), release = roles(2);
    unsigned held = 0, heard = 0;
    int keys = 0, soonest = longest_span;
    for (int back = last_ == Kind::pitch ? 1 : 0; back < std::min(count(), recent_notes); ++back) {
      const Note old = note(back);
      if (old.end() > now_ - heading_.beat) heard |= 1U << old.pitch % 12;
      if (old.end() <= now_) continue;
      held |= 1U << old.pitch % 12;
      soonest = std::min(soonest, old.end() - now_);
      if (++keys > 8) continue;
      point_at_pitch(old.pitch, sounding);
      point_at_span(old.end() - now_, release);
    }
    point_at_span(soonest, release + 1);
    fact(8 * level(soonest, 14) + std::min(keys, 7), 8 * 14);
    fact(9 * std::min(most_keys, 8) + std::min(keys, 8), 81);
    for (int name = 0; name < 12; ++name) {
      if ((heard >> name & 1) != 0) symbol(classes + 2 * name + static_cast<int>(held >> name & 1));
    }
  }

  /// By how long ago they were struck.
  void earlier_keys() {
    const int by_age = roles(18);
    std::array<bool, midi::pitch_count> seen{};
    for (int back = 0; back < std::min(count(), 96) && last_ != Kind::pitch; ++back) {
      const Note old = note(back);
      if (!seen[old.pitch]) point_at_pitch(old.pitch, by_age + level(now_ - old.start, 18));
      seen[old.pitch] = true;
    }
  }

  const Memory& memory_;
  const Heading& heading_;
  std::span<const Note> notes_;
  Kind last_;
  int now_, position_, chord_size_;
  /// If there is a cue about copying, the role of a note that would go on with it.
  int copying_ = -1;
};

}  // namespace

void describe(const Memory& memory, std::size_t step, const Cue& cue, float* facts,
              float* pointers) {
  Description(memory, memory.steps()[step], cue, facts, pointers);
}

pianist::Vocabulary vocabulary() {
  std::array<float, pianist::fact_width> facts;
  std::array<float, pianist::pointer_width> pointers;
  return Description(Memory({}), {first_wait, 0, 0}, {}, facts.data(), pointers.data())
      .claimed(event_count);
}

}  // namespace neuma::bars
