#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/midi/key.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/chorale/voices.h>

#include <cstdlib>

namespace neuma::chorale {
namespace {

/// Degrees count the notes of the major scale, from the tonic four octaves below the tune's.
int pitch_of(int degree, int tonic) { return tonic - 48 + midi::Key().pitch_of(degree); }

/// The degree nearest to `near` that is some octave of `wanted`.
int nearest(int wanted, int near) { return near + ((wanted - near + 3) % 7 + 7) % 7 - 3; }

/// The bass takes the root. The upper voices take the whole triad, as closely as they can.
std::array<int, voice_count> voice_chord(int root, int last_soprano) {
  constexpr int soprano_home = 30, bass_home = 19;
  const int aim = (last_soprano + soprano_home) / 2;
  int top = 0;
  for (int n = 1; n < 3; ++n) {
    if (std::abs(nearest(root + 2 * n, aim) - aim) < std::abs(nearest(root + 2 * top, aim) - aim))
      top = n;
  }
  std::array<int, voice_count> degrees{nearest(root + 2 * top, aim)};
  for (const int voice : {alto, tenor})
    degrees[voice] = nearest(root + 2 * ((top + 3 - voice) % 3), degrees[voice - 1] - 2);
  degrees[bass] = nearest(root, bass_home);
  return degrees;
}

}  // namespace

midi::Score synthetic_chorale(std::uint64_t seed) {
  constexpr int successors[6][3] = {{3, 5, 1}, {4, 4, 0}, {5, 3, 5},
                                    {4, 1, 0}, {0, 5, 2}, {1, 3, 2}};
  Random random(seed);
  const int tonic = 64 + static_cast<int>(random.below(5));
  midi::Score score;
  const auto at = [&](int eighths) { return midi::Ticks(std::int64_t{score.ppq} * eighths / 2); };
  std::array<int, voice_count> last{30};
  for (int beat = 0, root = 0; beat < 32; ++beat) {
    const int in_phrase = beat % 8;
    if (in_phrase == 7) continue;
    if (in_phrase == 5) root = 4;
    if (in_phrase == 6) {
      root = 0;
      score.texts.push_back({at(2 * beat), midi::Text::Kind::marker, "fermata"});
    }
    const std::array<int, voice_count> degrees = voice_chord(root, last[soprano]);
    for (int voice = 0; voice < voice_count; ++voice) {
      const auto add = [&](int start, int end, int degree) {
        score.notes.push_back(
            {at(start), at(end), static_cast<std::uint8_t>(pitch_of(degree, tonic)), 80,
             static_cast<std::uint8_t>(voice), 0, static_cast<std::uint16_t>(voice + 1)});
      };
      if (voice == bass && in_phrase > 0 && std::abs(degrees[bass] - last[bass]) == 2) {
        score.notes[score.notes.size() - voice_count].end = at(2 * beat - 1);
        add(2 * beat - 1, 2 * beat, (degrees[bass] + last[bass]) / 2);
      }
      add(2 * beat, 2 * beat + (in_phrase == 6 ? 4 : 2), degrees[voice]);
    }
    last = degrees;
    root = successors[root][random.below(3)];
  }
  return score;
}

train::Dataset synthetic_corpus(std::size_t pieces) {
  train::Dataset data;
  data.shape = {nn::any_length, Grid::columns};
  for (std::size_t n = 0; n < pieces; ++n) {
    Losses none;
    const std::string name = cat("synthetic ", n + 1);
    data.samples.push_back({.x = data.keep(grid_of(synthetic_chorale(n), none).values()),
                            .source = data.add_source(name, name)});
  }
  return data;
}

}  // namespace neuma::chorale
