// Like the forward functions, this needs no heap.
#pragma once

#include <cstddef>
#include <span>

namespace neuma::embed {

/// Draws the scores of a block under 5 s towards equal ones, in proportion to what it lacks.
/// `weight` is its share of 30 s. Their order stays.
inline void temper(std::span<float> scores, float weight) {
  const float trust = 6 * weight;
  if (trust >= 1) return;
  const float equal = 1 / static_cast<float>(scores.size());
  for (float& score : scores) score = equal + trust * (score - equal);
}

/// The scores of a recording so far: the mean of its blocks' scores, weighted by their lengths,
/// as `neuma predict` takes it. Each span has a place for each label, and starts as zeros.
struct Tally {
  std::span<double> sums;
  std::span<float> latest, mean;
  bool tempers = false;  // See `temper`.
  std::size_t blocks = 0;
  double weights = 0;

  /// A model's outputs for one block. Of two labels, a single output is the second one's score.
  void add(std::span<const float> outputs, float weight) {
    ++blocks;
    weights += weight;
    const bool single = outputs.size() < sums.size();
    for (std::size_t i = 0; i < sums.size(); ++i)
      latest[i] = !single ? outputs[i] : i == 0 ? 1 - outputs[0] : outputs[0];
    if (tempers) temper(latest, weight);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] += double{weight} * latest[i];
      mean[i] = static_cast<float>(sums[i] / weights);
    }
  }

  void clear() {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = latest[i] = mean[i] = 0;
    blocks = 0;
    weights = 0;
  }

  /// The label with the highest mean; the first, of equal ones.
  std::size_t best() const {
    std::size_t best = 0;
    for (std::size_t i = 1; i < mean.size(); ++i) best = mean[i] > mean[best] ? i : best;
    return best;
  }
};

}  // namespace neuma::embed
