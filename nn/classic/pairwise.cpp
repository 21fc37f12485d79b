#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/pairwise.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>

namespace neuma::nn {
namespace {

/// A held-out row: its decision, times +1 or -1 so that positive is right.
struct Trial {
  float margin, weight;
  bool first;
};

float fit_slope(std::span<const Trial> trials) {
  double counts[2] = {};
  for (const Trial& trial : trials) ++counts[trial.first ? 1 : 0];
  // The likelihood is concave in the slope, so halving an interval finds where it is flat.
  double low = -3;
  double high = 5;
  for (int round = 0; round < 10; ++round) {
    const double slope = math::exp((low + high) / 2);
    double derivative = 0;
    for (const Trial& trial : trials) {
      // Laplace's rule keeps the target below 1, and the slope finite where no row is wrong.
      const double target = 1 - 1 / (counts[trial.first ? 1 : 0] + 2);
      const double right = 1 / (1 + math::exp(-slope * trial.margin));
      derivative += trial.weight * trial.margin * (target - right);
    }
    (derivative > 0 ? low : high) = (low + high) / 2;
  }
  return math::exp((low + high) / 2);
}

/// Where the vote's winner is not the likeliest class, it and those above it share their
/// probability evenly, with a trifle more for the winner.
void favour(std::size_t winner, std::span<float> probabilities) {
  if (argmax(probabilities) == winner) return;
  constexpr float trifle = 1e-3F;
  const float own = probabilities[winner];
  float pooled = 0;
  float sharers = 0;
  for (const float p : probabilities) {
    pooled += p >= own ? p : 0;
    sharers += p >= own ? 1 : 0;
  }
  for (float& p : probabilities) p = p >= own ? pooled / (sharers + trifle) : p;
  probabilities[winner] *= 1 + trifle;
}

/// p_c is proportional to 1 / (1 + the sum of the odds against c in its pairs): Price, Knerr,
/// Personnaz and Dreyfus, "Pairwise neural network classifiers with probabilistic outputs".
void couple_row(std::span<const float> decisions, std::span<const float> slopes,
                std::span<float> probabilities) {
  const std::size_t classes = probabilities.size();
  double against[most_classes];
  float votes[most_classes];
  std::fill_n(against, classes, 1);
  std::fill_n(votes, classes, 0);
  for (std::size_t a = 0, pair = 0; a < classes; ++a) {
    for (std::size_t b = a + 1; b < classes; ++b, ++pair) {
      const double odds = math::exp(std::clamp(slopes[pair] * decisions[pair], -200.0F, 200.0F));
      against[a] += 1 / odds;
      against[b] += odds;
      ++votes[decisions[pair] > 0 ? a : b];
    }
  }
  double total = 0;
  for (std::size_t c = 0; c < classes; ++c) total += 1 / against[c];
  for (std::size_t c = 0; c < classes; ++c) probabilities[c] = 1 / (against[c] * total);
  favour(argmax({votes, classes}), probabilities);
}

}  // namespace

void for_each_pair(std::span<const std::vector<std::size_t>> groups,
                   std::span<const float> class_weights,
                   FunctionRef<void(const ClassPair&)> train) {
  const std::vector<float> weights = weights_or_ones(class_weights, groups.size());
  parallel_job(pairs_among(groups.size()), [&](std::size_t index) {
    std::size_t a = 0;
    std::size_t b = index + 1;
    for (; b >= groups.size(); ++a) b -= groups.size() - a - 2;
    ClassPair pair{index, a, b, groups[a], groups[a].size(), weights[a], weights[b]};
    pair.rows.insert(pair.rows.end(), groups[b].begin(), groups[b].end());
    train(pair);
  });
}

float calibrate(const ClassPair& pair, std::uint64_t seed, TrialFit fit) {
  constexpr std::size_t folds = 5;
  constexpr std::size_t enough_trials = 300;  // For the slope to about a tenth.
  const std::size_t rows = pair.rows.size();
  if (pair.first_rows < 2 || rows - pair.first_rows < 2) return 2;  // 0.88 on the margin.

  // Each class is dealt out to the folds in turn, so that every trial fit meets both.
  std::vector<std::size_t> fold_of(rows);
  std::size_t dealt[2] = {0, 2};
  for (const std::size_t i : Random(seed, pair.index).permutation(rows)) {
    fold_of[i] = dealt[i < pair.first_rows ? 0 : 1]++ % folds;
  }
  std::vector<Trial> trials;
  std::vector<float> weights(rows);
  for (std::size_t fold = 0; fold < folds && trials.size() < enough_trials; ++fold) {
    for (std::size_t i = 0; i < rows; ++i) weights[i] = fold_of[i] == fold ? 0 : pair.weight(i);
    const std::vector<float> decisions = fit(weights);
    for (std::size_t i = 0; i < rows; ++i) {
      if (fold_of[i] != fold) continue;
      trials.push_back({pair.sign(i) * decisions[i], pair.weight(i), i < pair.first_rows});
    }
  }
  return fit_slope(trials);
}

Tensor couple(const Tensor& decisions, std::span<const float> slopes, std::size_t classes) {
  Tensor probabilities({decisions.rows(), classes});
  parallel_ranges(decisions.rows(), 1024, [&](std::size_t begin, std::size_t end) {
    for (auto i = begin; i < end; ++i) couple_row(decisions.row(i), slopes, probabilities.row(i));
  });
  return probabilities;
}

}  // namespace neuma::nn
