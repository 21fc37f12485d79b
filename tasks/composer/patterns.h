// Music as counts of n-grams of pitch, in families such as melodic intervals and chords.
// Each family is hashed into a block of columns. A block holds the square roots of the patterns'
// shares, so a pattern that is repeated does not drown the others, and every block has one length.
#pragma once

#include <neuma/nn/classic/sparse.h>
#include <neuma/tasks/composer/events.h>

namespace neuma::composer {

inline constexpr std::size_t family_count = 13, family_columns = std::size_t{1} << 15;
inline constexpr std::size_t pattern_columns = family_count * family_columns;

const char* family_name(std::size_t family);

/// A row of length at most 1, in order of columns.
nn::SparseRow patterns_of(std::span<const Event> events);

}  // namespace neuma::composer
