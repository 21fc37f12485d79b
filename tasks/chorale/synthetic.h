// Made-up chorales, for the example and the tests. They are no stand-in for Bach's.
#pragma once

#include <neuma/midi/score.h>
#include <neuma/train/dataset.h>

namespace neuma::chorale {

/// Eight bars of triads in a major key, with passing notes and a cadence in every second bar.
midi::Score synthetic_chorale(std::uint64_t seed);
/// As the recipes' `load` would give them.
train::Dataset synthetic_corpus(std::size_t pieces);

}  // namespace neuma::chorale
