// How much music a piece has to judge it by. Repeats add nothing, and neither do its key and tempo.
#pragma once

#include <neuma/base/json.h>
#include <neuma/tasks/composer/events.h>

namespace neuma::composer {

/// Below the first, a piece is unfamiliar. Below the second, a model's confidence shrinks.
inline constexpr std::size_t scant_material = 40, ample_material = 96;

/// The number of different figures, where a figure is a chord and the two moves that led to it.
/// Counting stops at `enough`. It is 0 for a piece whose outer voices only run up and down
/// in a few ways: a note, a chord, a scale or an arpeggio, however often and far it goes.
std::size_t material_of(const midi::Score& score, std::size_t enough = ample_material);
std::size_t material_of(std::span<const Event> events, std::size_t enough = ample_material);

/// From 0 to 1: what a model with these features multiplies its log-odds by (temperature scaling).
double certainty_of(std::size_t material, const Json& features);

}  // namespace neuma::composer
