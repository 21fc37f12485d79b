// The paper's 26 numbers for a piece. The paper names them; the formulas are ours, and stand in
// features.cpp. They describe the file as much as the music: see patterns.h for an alternative.
#pragma once

#include <neuma/midi/score.h>
#include <neuma/tasks/feature_kind.h>

#include <array>

namespace neuma::composer {

inline constexpr std::size_t feature_count = 26;
using Features = std::array<float, feature_count>;

std::vector<std::string> feature_names();
/// Drums are left out and the pedal is ignored. A ratio of nothing, as in a silence, is zero.
Features features_of(const midi::Score& score);
/// [spans, 26]: the features of each of so many equal stretches of the piece's time.
std::vector<float> features_over_time(const midi::Score& score, std::size_t spans);

/// Throws unless the score has a pitched note.
void require_pitched_notes(const midi::Score& score);

/// `neuma features composer`
const FeatureKind& feature_kind();

}  // namespace neuma::composer
