// Synthetic house and jungle, so that the examples and tests run without any recordings.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace neuma::genre {

enum class Style { house, jungle };

inline constexpr int synthetic_rate = 22050;

/// Mono samples. The seed picks the tempo, the patterns, the drums' sounds, the key and the noise.
std::vector<float> synthesize(Style style, double seconds, std::uint64_t seed);

/// Writes `count` WAV files into each of `folder`/house and `folder`/jungle, and returns `folder`.
std::string write_synthetic_tracks(const std::string& folder, std::size_t count = 40,
                                   double seconds = 10);

}  // namespace neuma::genre
