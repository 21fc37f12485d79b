// Makes a score audible, with no recorded samples. It follows the tempo, programs, velocities,
// pedals, volume, expression, pan, pitch bend, tuning and resets.
//
//     midi::synthesise(score, 44100, [&](std::span<const float> block) { wav.write(block); });
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/midi/timbres.h>

#include <span>

namespace neuma::midi {

inline constexpr Seconds longest_synthesis{4 * 3600};
inline constexpr Seconds synthesis_tail{2};  // For the last notes to die away.
inline constexpr int lowest_rate = 8000, highest_rate = 192'000;

/// Throws if music of this length is past `longest_synthesis`.
void check_synthesis_length(Seconds length);

/// Hands `take` the sound block by block: left and right samples in turn, within -1 to 1. It lasts
/// until `synthesis_tail` after the last note. Past the limits above, it throws before the first
/// block.
void synthesise(const Score& score, int rate, FunctionRef<void(std::span<const float>)> take);
/// The same with other timbres than `sound_of` gives.
void synthesise(const Score& score, int rate, FunctionRef<void(std::span<const float>)> take,
                FunctionRef<Sound(const Note&)> timbre);

}  // namespace neuma::midi
