// Synthetic music, so that the examples and tests run without any recordings.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace neuma::genre {

enum class Style { house, jungle, ballad };

inline constexpr int synthetic_rate = 22050;

/// Mono samples. The seed picks the tempo, the patterns, the drums' sounds, the key and the noise.
std::vector<float> synthesize(Style style, double seconds, std::uint64_t seed);

/// Writes `count` WAV files into `folder`/house, and as many for the `other` style. A file that
/// is there already stays. Returns `folder`.
std::string write_synthetic_tracks(const std::string& folder, Style other = Style::jungle,
                                   std::size_t count = 60, double seconds = 10);

}  // namespace neuma::genre
