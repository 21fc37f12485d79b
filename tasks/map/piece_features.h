// What a map knows of a piece.
#pragma once

#include <string>
#include <vector>

namespace neuma::map {

enum class Kind { midi, audio };

/// Features come in groups, each of which measures one thing and counts as much as any other.
struct FeatureLayout {
  std::vector<std::size_t> group_ends;
  std::vector<std::string> names;  // For all features, or none.
};

FeatureLayout layout_of(Kind kind);
/// MIDI: texture, scale, intervals and instruments, whatever the key and the velocities. Audio: the
/// mean of the genre descriptors over the blocks of the recording.
/// None for a recording of nothing but silence.
std::vector<float> features_of(const std::string& path, Kind kind);

}  // namespace neuma::map
