// Made-up performances, for examples and tests.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::pianist {

/// Broken chords under a wandering tune, with a key, pace and touch of their own, a little unevenly
/// played and pedalled at each bar.
midi::Score synthetic_performance(std::uint64_t seed, int bars = 32);

}  // namespace neuma::pianist
