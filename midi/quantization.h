// Whether a piece was typed onto a grid or played, by where in the beat its notes start. The rule
// is Seymour Shlien's, from midistats.
#pragma once

#include <neuma/midi/score.h>

#include <array>

namespace neuma::midi {

struct Quantization {
  /// Each value is the letter that tables show.
  enum class Kind : char { clean = 'c', dithered = 'd', none = 'n', unknown = 'u' };

  Kind kind = Kind::unknown;
  bool triplets = false;
  std::array<double, 12> onsets{};  // The share that starts in each twelfth of the beat.
};

/// Drums count too.
Quantization quantization_of(const Score& score);

}  // namespace neuma::midi
