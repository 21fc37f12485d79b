// Cues to the bar line in the harmony: chords and the bass change there, and the bass has the root.
// No transposition changes them, and timbre does little, so they carry over from rendered music.
#pragma once

#include <neuma/tasks/beats/features.h>

namespace neuma::beats {

using HarmonyCues = std::array<float, harmony_cue_count>;

/// For each `harmony_hop` frames of the logarithms x of `describe`. A note is as strong as it
/// stands out of the semitones around it, and is folded into the pitch classes (chroma) of the bass
/// or of the chord. Between means of those over time, each scaled to a length of 1, the cues are:
///
///     15  how the bass, the chord and the notes differ before and after, over 0.16 to 2.56 s
///     12  how much of the chord lies at each interval above the bass
///      2  how like their means over 5 s the bass and the chord are, as the tonic's would be
///      2  how clear they are
///      1  whether the bass goes up a fourth, as in a cadence
std::vector<HarmonyCues> harmony_cues(std::span<const Frame> x);

}  // namespace neuma::beats
