#include <neuma/tasks/chorale/tonality.h>
#include <neuma/tasks/chorale/variations.h>

#include <algorithm>
#include <bit>

namespace neuma::chorale {
namespace {

/// The steps of a beat on which the tune has notes, the first in the lowest bit: those of a song,
/// of a jig, whose three eighths are the first three steps, and of a reel.
constexpr unsigned figures[3][4] = {{0b0001, 0b0101, 0b0101, 0b1001},
                                    {0b0111, 0b0111, 0b0111, 0b0101},
                                    {0b1111, 0b1111, 0b1111, 0b1101}};

/// The chord of a beat, with its suspensions resolved.
Chord chord_of(const Grid& piece, int step) {
  Chord chord;
  for (int voice = 0; voice < voice_count; ++voice) {
    const Symbol first = piece.sounding({step, voice}), second = piece.sounding({step + 2, voice});
    const bool is_suspended = first == piece.sounding({step - 1, voice}) && is_pitch(first) &&
                              (second == first - 1 || second == first - 2);
    chord[voice] = is_suspended ? second : first;
  }
  return chord;
}

midi::PitchClasses classes_of(std::span<const Chord> chords) {
  midi::PitchClasses classes = 0;
  for (const Chord& chord : chords) {
    for (const Symbol symbol : chord) classes |= is_pitch(symbol) ? class_set(symbol) : 0;
  }
  return classes;
}

/// Writes the tune's notes in a beat: leaps within the chord, and steps through the scale.
void embellish(std::span<Chord> beat, int voice, unsigned figure, const Chord& chord,
               midi::PitchClasses scale, Range range, bool wanders, Random& random) {
  const midi::PitchClasses tones = classes_of({&chord, 1});
  const int home = chord[voice];
  int pitch = home;
  for (int step = 0; step < steps_per_beat; ++step) {
    beat[step][voice] = hold;
    if ((figure >> step & 1) == 0) continue;
    if (step > 0 || wanders) {
      const bool is_passing = (tones & class_set(pitch)) == 0;
      const midi::PitchClasses among = is_passing || random.uniform() < 0.5 ? tones : tones | scale;
      const int way = random.uniform(-3, 6) > pitch - home ? 1 : -1;
      int next = pitch + way;
      while ((among & class_set(next)) == 0) next += way;
      if (range.has(next)) pitch = next;
    }
    beat[step][voice] = static_cast<Symbol>(pitch);
  }
}

}  // namespace

std::optional<Grid> variation_of(const Grid& piece, const Ranges& ranges, Random& random) {
  std::vector<int> ends;
  for (int step = 1; step + steps_per_beat <= piece.steps(); ++step) {
    const Metadata& about = piece.metadata[step];
    if (about.fermata && !piece.metadata[step - 1].fermata && about.in_beat() == 0)
      ends.push_back(step);
  }
  if (ends.empty()) return std::nullopt;
  // Any cadence may be the last.
  const int phrase = static_cast<int>(random.below(ends.size()));
  const int before = phrase - 1 - static_cast<int>(random.below(2));
  const int last = ends[phrase];
  int first = before < 0 ? last % steps_per_beat : ends[before] + steps_per_beat;
  while (first < last && !is_pitch(piece[{first, soprano}])) first += steps_per_beat;

  // In a waltz, every other chord is held for two beats. Struck twice, it would teach a drone.
  const int bar = steps_per_beat * (1 + static_cast<int>(random.below(4)));
  const std::size_t style = random.below(std::size(figures));
  Grid grid{.made_up = random.uniform() < 0.8 ? soprano : tenor};
  const bool is_waltz = bar == 12 && piece.metadata[first].bar != 12;
  int position = piece.metadata[first].position;
  position = is_waltz ? position / 4 % 2 * 8 : position % bar;
  for (int step = first; step <= last; step += steps_per_beat) {
    const Chord chord = chord_of(piece, step);
    const int from = std::max(0, step - 8), to = std::min(piece.steps(), step + 12);
    const midi::PitchClasses scale = classes_of(std::span(piece.chords).subspan(from, to - from));
    const bool pauses = piece.metadata[step].fermata;
    // A last chord may be struck again, off the downbeat.
    const bool is_long = step == last ? random.uniform() < 0.4 : is_waltz && position == 0;
    for (int left = is_long ? 2 : 1; left > 0; --left) {
      const unsigned figure = pauses && left == 1 ? 1 : figures[style][random.below(4)];
      const bool is_calm = is_long || pauses || std::popcount(figure) > 2;
      const bool is_held = is_long && left == 1 && step != last;
      for (int n = 0; n < steps_per_beat; ++n) {
        Chord& symbols = grid.chords.emplace_back(piece.chords[step + n]);
        for (int voice = 0; voice < voice_count; ++voice) {
          if (n == 0) symbols[voice] = is_calm ? chord[voice] : piece.sounding({step, voice});
          if ((n > 0 && is_calm) || is_held) symbols[voice] = chord[voice] == rest ? rest : hold;
        }
        grid.metadata.push_back(
            {position + n, bar, pauses && left == 1, piece.metadata[step].sharps});
      }
      if (!std::ranges::all_of(grid.chords[grid.steps() - steps_per_beat],
                               [](Symbol s) { return s < unknown; }))
        return std::nullopt;
      if (is_pitch(chord[grid.made_up])) {
        embellish(std::span(grid.chords).last(steps_per_beat), grid.made_up, figure, chord, scale,
                  ranges[grid.made_up], is_long && left == 1 && !pauses, random);
      }
      position = (position + steps_per_beat) % bar;
    }
  }
  return grid;
}

}  // namespace neuma::chorale
