// The changed copies of a block from which the `genre` recipe learns what to ignore: a DJ's pitch
// control, and the length, bandwidth and codec that would give a clip's source away.
#pragma once

#include <neuma/nn/classic/projection.h>

namespace neuma::genre {

/// What follows a block in training data.
inline constexpr nn::Variation variations[] = {
    {0, 1.4F},  // 1: a semitone slower
    {0, 1.4F},  // 2: a semitone faster
    {0, 1},     // 3: its first half, or 10 s if that is less
    {0, 1},     // 4: as much of its end
    {3, 0.7F},  // 5: that start, with nothing above 4 kHz
    {4, 0.7F},  // 6: that end, with nothing above 5.5 kHz
    {4, 0.5F},  // 7: that end, with a codec's flutter
};

/// Their descriptors, in that order.
std::vector<std::vector<float>> describe_variations(std::span<const float> block);

}  // namespace neuma::genre
