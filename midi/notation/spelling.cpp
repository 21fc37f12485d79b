// Pitch spelling on the line of fifths, after Temperley, "The Cognition of Basic Musical
// Structures". A note takes the name that is nearest to its key and its neighbours, makes plain
// intervals in its chord and, if it is chromatic, leads to the next letter: C, C#, D and D, Db, C.
#include <neuma/midi/notation/sheet.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi::notation {
namespace {

/// The middle of a key's notes. A minor key's lies higher, for its raised sixth and seventh.
double centre_of(const KeySignature& key) { return key.sharps + (key.minor ? 3.6 : 2.2); }

int name_near(int pitch, double centre) {
  const int fifths = 7 * pitch % 12;
  return fifths + 12 * static_cast<int>(std::lround((centre - fifths) / 12));
}

double cost_of(Tone tone, std::span<const Tone> before, std::span<const Tone> after,
               const KeySignature& key) {
  double sum = 0, clashes = 0;
  for (const std::span<const Tone> side : {before, after}) {
    for (const Tone& other : side) {
      sum += other.fifths;
      const bool sounds_with = other.start < tone.end && tone.start < other.end;
      const int apart = std::abs(other.fifths - tone.fifths);
      if (sounds_with && apart > 6 && apart != 12) clashes += 1;
    }
  }
  const auto count = static_cast<double>(before.size() + after.size());
  const double centre = (sum + 24 * centre_of(key)) / (count + 24);
  clashes = 1.5 * std::min(clashes, 3.0);
  double cost = std::abs(tone.fifths - centre) + clashes;
  if (tone.fifths >= key.sharps - 1 && tone.fifths <= key.sharps + 5) return cost - 2;

  // The note that it leads to may come after a changing note, and excuses some of its clashes.
  int steps = 0;
  for (const Tone& next : after) {
    const int step = std::abs(next.pitch - tone.pitch);
    if (next.staff != tone.staff || next.start < tone.end || step == 0 || step > 2) continue;
    if (std::abs(next.fifths - tone.fifths) == 5) cost -= 3.5 + clashes / 2;
    if (step == 1 || ++steps == 2) break;
  }
  return cost + (std::abs(tone.alteration()) > 1 ? 1 : 0);
}

}  // namespace

void spell(std::span<Tone> tones, std::span<const Bar> bars) {
  constexpr std::size_t neighbours = 16;  // On each side.
  const auto key_of = [&](const Tone& tone) { return bars[bar_at(bars, tone.start)].key; };
  for (Tone& tone : tones) tone.fifths = name_near(tone.pitch, centre_of(key_of(tone)));
  for (int round = 0; round < 2; ++round) {
    for (std::size_t n = tones.size(); n-- > 0;) {
      const auto before = tones.first(n).last(std::min(n, neighbours));
      const auto after = tones.subspan(n + 1, std::min(tones.size() - n - 1, neighbours));
      const KeySignature key = key_of(tones[n]);
      Tone flat = tones[n], sharp = flat;
      flat.fifths = name_near(flat.pitch, centre_of(key) - 6);
      sharp.fifths = flat.fifths + 12;
      const bool is_flat = cost_of(flat, before, after, key) < cost_of(sharp, before, after, key);
      tones[n] = sharp.alteration() > 2 || (is_flat && flat.alteration() >= -2) ? flat : sharp;
      for (const Tone& other : after) {
        if (other.start == tones[n].start && (other.pitch - tones[n].pitch) % 12 == 0)
          tones[n].fifths = other.fifths;
      }
    }
  }
}

}  // namespace neuma::midi::notation
