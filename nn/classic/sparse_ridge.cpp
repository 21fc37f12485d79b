// Coordinate ascent on the dual: Shalev-Shwartz and Zhang, "Stochastic dual coordinate ascent
// methods for regularized loss minimization". With w = sum_i alpha_i x_i and r_i = penalty / u_i,
// one step sets one alpha_i to its best value:
//
//     alpha_i += (target_i - f(x_i) - r_i alpha_i) / (|x_i|^2 + 1 + r_i).
//
// The bias is the weight of one more column, which is 1 in every row.
#include <neuma/base/error.h>
#include <neuma/base/host.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/nn/classic/training_data.h>

namespace neuma::nn {
namespace {

/// Four classes are solved at once. Their weights for a column share a cache line, and fetching
/// that is most of the work.
constexpr std::size_t lanes = 4;
using Lanes = float __attribute__((vector_size(lanes * sizeof(float))));
using Planes = SparsePlane<Lanes, 2>;

struct Problem {
  std::span<const SparseRow> rows;
  std::span<const int> labels;
  std::size_t columns;
  std::vector<float> ridges, curvatures;  // r_i, and |x_i|^2 + 1 + r_i.
};

/// For the classes from `first` on.
Planes solve(const Problem& problem, std::size_t first, const SparseRidgeOptions& options) {
  constexpr int most_sweeps = 1000;
  const std::size_t rows = problem.rows.size();
  Planes planes{std::vector<Lanes>(problem.columns)};
  std::vector<Lanes> alpha(rows);
  Random random(options.seed);
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    check_stop();
    Lanes squares = {};
    for (const std::size_t i : random.permutation(rows)) {
      Lanes slope = -planes.at(problem.rows[i]) - problem.ridges[i] * alpha[i];
      if (const std::size_t lane = problem.labels[i] - first; lane < lanes) slope[lane] += 1;
      const Lanes step = slope / problem.curvatures[i];
      alpha[i] += step;
      planes.add(step, problem.rows[i]);
      squares += slope * slope;
    }
    bool done = true;
    for (std::size_t lane = 0; lane < lanes; ++lane)
      done = done && squares[lane] <= rows * options.tolerance * options.tolerance;
    if (done) break;
  }
  return planes;
}

}  // namespace

SparseRidge SparseRidge::classifier(std::span<const SparseRow> rows, std::size_t columns,
                                    std::span<const int> labels, std::size_t classes,
                                    const SparseRidgeOptions& options) {
  rows_by_class(labels, rows.size(), classes);
  SparseRidge ridge(columns, classes);
  ridge.begin_training(rows, classes);
  check_positive("the penalty", options.penalty);
  check_positive("the tolerance", options.tolerance);
  check_positive("the sharpness", options.sharpness);

  Problem problem{rows, labels, columns, weights_or_ones(options.row_weights, rows.size())};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    problem.ridges[i] = options.penalty / problem.ridges[i];
    problem.curvatures.push_back(add_squares(1 + problem.ridges[i], rows[i]));
  }

  ridge.weights_.resize(columns * classes);
  for_blocks(classes, lanes, [&](std::size_t first, std::size_t end) {
    const Planes planes = solve(problem, first, options);
    std::vector<float> w(columns);
    std::vector<std::int8_t> multiples;
    for (std::size_t c = first; c < end; ++c) {
      for (std::size_t j = 0; j < columns; ++j) w[j] = planes.w[j][c - first];
      ridge.steps_[c] = options.sharpness * quantize(w, multiples);
      ridge.biases_[c] = options.sharpness * planes.bias[c - first];
      for (std::size_t j = 0; j < columns; ++j) ridge.weights_[j * classes + c] = multiples[j];
    }
  });
  return ridge;
}

Tensor SparseRidge::decisions(std::span<const SparseRow> rows) const {
  check_rows(rows);
  Tensor f({rows.size(), classes_});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t c = 0; c < classes_; ++c) {
      float sum = 0;
      for (const auto [column, value] : rows[i]) sum += value * weights_[column * classes_ + c];
      f(i, c) = sum * steps_[c] + biases_[c];
    }
  }
  return f;
}

Tensor SparseRidge::predict(std::span<const SparseRow> rows) const {
  Tensor scores = decisions(rows);
  for (std::size_t i = 0; i < rows.size(); ++i) to_probabilities(scores.row(i));
  return scores;
}

[[gnu::cold]] Part SparseRidge::to_part() const { return save_planes("sparse_ridge"); }

[[gnu::cold]] SparseRidge::SparseRidge(const Part& part) : SparseClassifier(part) {
  load_planes(part, columns_, classes_);
}

}  // namespace neuma::nn
