// What `find_key` goes by.
//
// A piece gives several cues x_c, each with a value for the 12 pitch classes: how long each
// sounds, which triads stand on it, how the piece begins and ends. Each mode m has a profile w_mc
// for each cue, and
//
//     score(tonic, m) = sum over c and i of w_mc[i] x_c[(tonic + i) mod 12].
//
// A softmax over the 24 scores gives the confidence. The classical methods have the first cue
// alone, which can hardly tell a major key from its relative minor.
//
// What gives a key away depends on the texture: a tune ends on its tonic, a song dwells on it, and
// a sonata wanders between a start and an end at home. So this is a mixture of experts: each cue is
// scaled by how far the piece has its texture, and all of them by the amount of evidence.
#pragma once

#include <neuma/midi/key.h>

namespace neuma::midi {

/// A set of pitch classes, with C in the lowest bit.
using PitchClasses = unsigned;
inline constexpr PitchClasses major_scale = 0b1010'1011'0101;

struct KeyEvidence {
  KeyCues cues{};
  int changes = 0;
};

KeyEvidence key_evidence(const Score& score);

}  // namespace neuma::midi
