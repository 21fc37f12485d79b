// Each pair is trained by coordinate ascent on the dual: Hsieh, Chang, Lin, Keerthi and
// Sundararajan, "A dual coordinate descent method for large-scale linear SVM". With
// w = sum_i y_i alpha_i x_i, one step sets one alpha_i to its best value between 0 and C:
//
//     alpha_i += (1 - y_i f(x_i)) / (|x_i|^2 + 1).
//
// The bias is the weight of one more column, which is 1 in every row.
#include <neuma/base/error.h>
#include <neuma/base/host.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/pairwise.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::nn {
namespace {

/// One pair's solution, which can be solved again for other weights of the rows.
class DualSolver {
 public:
  DualSolver(std::span<const SparseRow> rows, std::size_t columns, const ClassPair& pair,
             std::uint64_t seed)
      : rows_(rows), pair_(pair), random_(seed, pair.index), alpha_(pair.rows.size()) {
    plane.w.resize(columns);
    for (const std::size_t i : pair.rows) squares_.push_back(add_squares(1, rows[i]));
  }

  void solve(std::span<const float> weights, float cost, float tolerance) {
    constexpr int most_sweeps = 1000;
    std::vector<std::size_t> active;
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      check_stop();
      const bool whole = active.empty();
      if (whole) active = random_.permutation(alpha_.size());
      random_.shuffle(active);
      float worst = 0;
      std::size_t kept = 0;
      for (const std::size_t i : active) {
        const float slope = 1 - pair_.sign(i) * plane.at(row(i));
        const float alpha = std::clamp(alpha_[i] + slope / squares_[i], 0.0F, cost * weights[i]);
        const bool moves = alpha != alpha_[i];
        // A row that is held firmly at a bound waits for the next whole sweep.
        if (moves || std::abs(slope) < 0.1F) active[kept++] = i;
        if (!moves) continue;
        worst = std::max(worst, std::abs(slope));
        plane.add(pair_.sign(i) * (alpha - alpha_[i]), row(i));
        alpha_[i] = alpha;
      }
      if (worst <= tolerance && whole) return;
      active.resize(worst <= tolerance || sweep % 10 == 9 ? 0 : kept);
    }
  }

  const SparseRow& row(std::size_t i) const { return rows_[pair_.rows[i]]; }

  SparsePlane<float, 4> plane;

 private:
  std::span<const SparseRow> rows_;
  const ClassPair& pair_;
  Random random_;
  std::vector<float> alpha_, squares_;
};

}  // namespace

SparseSvm SparseSvm::classifier(std::span<const SparseRow> rows, std::size_t columns,
                                std::span<const int> labels, std::size_t classes,
                                const SparseSvmOptions& options) {
  const auto groups = rows_by_class(labels, rows.size(), classes);
  const std::size_t pairs = pairs_among(classes);
  SparseSvm svm(columns, classes);
  svm.begin_training(rows, pairs);
  check_positive("the cost", options.cost);
  check_positive("the tolerance", options.tolerance);

  svm.slopes_.assign(pairs, 1);
  std::vector<std::vector<std::int8_t>> planes(pairs);
  for_each_pair(groups, options.class_weights, [&](const ClassPair& pair) {
    planes[pair.index].resize(columns);
    svm.biases_[pair.index] = pair.lopsided_decision();
    if (pair.is_lopsided()) return;
    DualSolver solver(rows, columns, pair, options.seed);
    // Each solution starts from the last, so the trials also lead the way to the final one.
    svm.slopes_[pair.index] = calibrate(pair, options.seed, [&](std::span<const float> weights) {
      solver.solve(weights, options.cost, std::max(options.tolerance, 0.1F));
      std::vector<float> decisions(weights.size());
      for (std::size_t i = 0; i < weights.size(); ++i) {
        if (weights[i] == 0) decisions[i] = solver.plane.at(solver.row(i));
      }
      return decisions;
    });
    solver.solve(pair.weights(), options.cost, options.tolerance);
    svm.biases_[pair.index] = solver.plane.bias;
    svm.steps_[pair.index] = quantize(solver.plane.w, planes[pair.index]);
  });

  svm.used_.resize((columns + 31) / 32);
  for (std::size_t column = 0; column < columns; ++column) {
    const auto uses = [&](const std::vector<std::int8_t>& plane) { return plane[column] != 0; };
    if (std::none_of(planes.begin(), planes.end(), uses)) continue;
    svm.used_[column / 32] |= 1 << column % 32;
    for (const auto& plane : planes) svm.weights_.push_back(plane[column]);
  }
  svm.index_columns();
  return svm;
}

/// Returns how many columns are in use.
std::size_t SparseSvm::index_columns() {
  std::uint32_t count = 0;
  for (const std::uint32_t word : used_) {
    used_before_.push_back(count);
    count += std::popcount(word);
  }
  return count;
}

Tensor SparseSvm::decisions(std::span<const SparseRow> rows) const {
  check_rows(rows);
  const std::size_t pairs = biases_.size();
  Tensor f({rows.size(), pairs});
  parallel_ranges(rows.size(), 32, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      float* sums = &f(i, 0);
      for (const auto [column, value] : rows[i]) {
        const std::uint32_t word = used_[column / 32];
        const std::uint32_t bit = 1U << column % 32;
        if ((word & bit) == 0) continue;
        const std::size_t place = used_before_[column / 32] + std::popcount(word & (bit - 1));
        const std::int8_t* w = &weights_[place * pairs];
        for (std::size_t pair = 0; pair < pairs; ++pair) sums[pair] += value * w[pair];
      }
      for (std::size_t pair = 0; pair < pairs; ++pair) {
        sums[pair] = sums[pair] * steps_[pair] + biases_[pair];
      }
    }
  });
  return f;
}

Tensor SparseSvm::predict(std::span<const SparseRow> rows) const {
  return couple(decisions(rows), slopes_, classes_);
}

[[gnu::cold]] Part SparseSvm::to_part() const {
  Part part = save_planes("sparse_svm");
  part.arrays.add("used", {used_.size()}, used_);
  part.arrays.add("slopes", {slopes_.size()}, slopes_);
  return part;
}

[[gnu::cold]] SparseSvm::SparseSvm(const Part& part) : SparseClassifier(part) {
  const std::size_t pairs = pairs_among(classes_);
  used_ = part.arrays.integers("used", {(columns_ + 31) / 32});
  load_planes(part, index_columns(), pairs);
  slopes_ = vector_in(part, "slopes", pairs);
}

}  // namespace neuma::nn
