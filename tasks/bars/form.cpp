#include <neuma/base/bytes.h>
#include <neuma/tasks/bars/form.h>

#include <algorithm>
#include <set>

namespace neuma::bars {

bool starts_on_tonic(const Memory& memory, int bar) {
  constexpr unsigned tonic = 1, minor_third = 1 << 3, major_third = 1 << 4, fifth = 1 << 7;
  unsigned chord = 0;
  int bass = -1;
  for (const Note& note : notes_in(memory, bar)) {
    if (note.start != bar * memory.heading().bar) break;
    bass = note.pitch % 12;
    chord |= 1U << bass;
  }
  const unsigned third =
      memory.heading().minor && (chord & major_third) == 0 ? minor_third : major_third;
  return bass == 0 && (chord & ~(tonic | third | fifth)) == 0;
}

bool closes(const Memory& memory, int bar) {
  constexpr unsigned second = 1 << 2, fifth = 1 << 7, leading_note = 1 << 11;
  const Heading& heading = memory.heading();
  const int line = bar * heading.bar;
  const std::span<const Note> before = notes_in(memory, bar - 1), notes = notes_in(memory, bar);
  if (before.empty() || !starts_on_tonic(memory, bar)) return false;

  unsigned approach = 0, basses = 0;
  bool is_single_line = true;
  int lowest = midi::pitch_count;
  for (const Note& note : before) {
    if (note.end() > line) return false;
    if (note.end() > line - heading.beat) approach |= 1U << note.pitch % 12;
    if (&note != before.data() && note.start < (&note)[-1].end()) is_single_line = false;
    lowest = std::min(lowest, note.pitch);
  }
  for (const Note& note : before) {
    if (note.pitch <= lowest + 7 || (note.pitch <= lowest + 12 && note.pitch % 12 == lowest % 12))
      basses |= 1U << note.pitch % 12;
  }
  if (notes[0].pitch % 12 != 0 || notes[0].length < ticks_per_quarter / 2 ||
      (approach & (second | leading_note)) == 0)
    return false;
  return is_single_line ? notes[0].length >= heading.beat
                        : notes.size() > 1 && notes[1].start == line && (basses & fifth) != 0;
}

std::span<const Note> notes_in(const Memory& memory, int bar) {
  const auto from = [&](int number) {
    return std::partition_point(memory.notes().begin(), memory.notes().end(), [&](const Note& n) {
      return n.start < number * memory.heading().bar;
    });
  };
  return {from(bar), from(bar + 1)};
}

double likeness(const Memory& memory, int bar, int other) {
  const std::span<const Note> ours = notes_in(memory, bar), theirs = notes_in(memory, other);
  const int lag = (bar - other) * memory.heading().bar;
  double shared = 0;
  for (const Note& note : ours) {
    shared += std::any_of(theirs.begin(), theirs.end(), [&](const Note& old) {
      return old.start + lag == note.start && old.pitch == note.pitch;
    });
  }
  return shared / static_cast<double>(std::max({ours.size(), theirs.size(), std::size_t{1}}));
}

std::uint64_t hash_of_bar(const Memory& memory, int bar) {
  std::uint64_t sum = 0;
  for (const Note& note : notes_in(memory, bar))
    sum += mix(1 + note.start % memory.heading().bar * midi::pitch_count + note.pitch);
  return sum;
}

std::vector<Cue> form_of(const Memory& memory) {
  const int ticks = memory.heading().bar;
  std::vector<Cue> form;
  std::set<std::uint64_t> heard;
  for (int bar = 0; bar * ticks <= memory.steps().back().now; ++bar) {
    Cue cue{closes(memory, bar) ? 0 : Cue::untold, !heard.insert(hash_of_bar(memory, bar)).second,
            0};
    if (const std::span<const Note> notes = notes_in(memory, bar); !notes.empty()) {
      const auto last = static_cast<int>(&notes.back() - memory.notes().data());
      const int back = memory.repeats(last)[best_repeat].lag / ticks;
      if (likeness(memory, bar, bar - back) >= 0.5) cue.recalls = back;
    }
    form.push_back(cue);
  }
  return form;
}

}  // namespace neuma::bars
