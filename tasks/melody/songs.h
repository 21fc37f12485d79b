// Pieces whose melody is known, measured for training and scoring.
#pragma once

#include <neuma/base/table.h>
#include <neuma/tasks/melody/features.h>

namespace neuma::melody {

struct Song {
  Measures measures;
  std::vector<int> is_melody;  // 0 or 1 for each of the measures' channels.

  bool has_melody() const;
  /// Whether this part is labelled as a melody.
  bool has_melody_in(const Channel& part) const;
};

/// A piece, and versions of it with parts taken out. These teach a model that a tune can stand
/// alone, and that the best part of a backing track is still no melody.
struct Example {
  Song whole, thinned, backing;
};

/// Whether a track's name says that it holds the tune: "Melody 1", "lead vocal", but not
/// "Counter melody" or "Backing vocals".
bool names_melody(std::string_view track_name);

/// The channels, from 0, that a cell such as "4" or "3 4" gives from 1. "none" gives none.
std::vector<int> channels_in(const Table& table, std::size_t row, std::size_t column);

/// Throws if none of the `channels` has pitched notes. `seed` picks the parts to take out.
Example label_by_channels(const midi::Score& score, std::span<const int> channels,
                          std::uint64_t seed);
/// Nothing if no track's name marks a melody.
std::optional<Example> label_by_names(const midi::Score& score, std::uint64_t seed);

}  // namespace neuma::melody
