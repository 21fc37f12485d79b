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

/// Writes `count` WAV files into each of `folder`/house and `folder`/jungle.
void write_synthetic_tracks(const std::string& folder, std::size_t count, double seconds = 12);

}  // namespace neuma::genre
