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

}  // namespace neuma
