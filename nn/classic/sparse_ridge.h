// Ridge classification of rows that are mostly zeros: f_c(x) = w_c . x + b_c for each class c,
// where w_c and b_c minimise
//
//     sum over rows i of u_i (f_c(x_i) - [i is of class c])^2  +  penalty (|w_c|^2 + b_c^2).
//
// Every row counts, where an SVM listens only to those near its margin. Time and size grow with the
// number of classes, not of their pairs.
#pragma once

#include <neuma/nn/classic/sparse.h>

namespace neuma::nn {

struct SparseRidgeOptions {
  float penalty = 0.1F;
  std::vector<float> row_weights;  // The u_i. Empty: ones.
  float tolerance = 0.01F;         // For the root mean square of the dual gradient.
  float sharpness = 8;             // Scores are softmax(sharpness f).
  std::uint64_t seed = 1;
};

class SparseRidge : public SparseClassifier {
 public:
  static SparseRidge classifier(std::span<const SparseRow> rows, std::size_t columns,
                                std::span<const int> labels, std::size_t classes,
                                const SparseRidgeOptions& options = {});
  explicit SparseRidge(const Part& part);

  using SparseClassifier::predict;
  Tensor predict(std::span<const SparseRow> rows) const override;
  /// sharpness f(x), as [rows, classes].
  Tensor decisions(std::span<const SparseRow> rows) const;
  Part to_part() const override;

 private:
  using SparseClassifier::SparseClassifier;
};

}  // namespace neuma::nn
