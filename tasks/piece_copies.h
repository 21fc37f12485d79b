// Copies of a piece, for the recipes whose sources are MIDI files.
#pragma once

#include <neuma/midi/fingerprint.h>
#include <neuma/train/dataset.h>

namespace neuma {

/// Groups the near copies, given a fingerprint for each source, and keeps those with the data.
midi::Copies group_piece_copies(train::Dataset& data,
                                std::span<const midi::Fingerprint* const> pieces);

/// With no other groups than those.
train::Dataset grouped_by_piece(train::Dataset data);

/// `Recipe::copies_in`, for two data sets that have been through `group_piece_copies`.
std::vector<bool> piece_copies_in(const train::Dataset& test, const train::Dataset& training);

}  // namespace neuma
