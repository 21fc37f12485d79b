// Confidence follows the evidence. This needs no heap, so streams and firmware share it.
#pragma once

#include <span>

namespace neuma {

/// Draws the scores of a block under 5 s towards equal ones, in proportion to what it lacks.
/// `weight` is its share of 30 s. Their order stays.
inline void temper(std::span<float> scores, float weight) {
  const float trust = 6 * weight;
  if (trust >= 1) return;
  const float equal = 1 / static_cast<float>(scores.size());
  for (float& score : scores) score = equal + trust * (score - equal);
}

}  // namespace neuma
