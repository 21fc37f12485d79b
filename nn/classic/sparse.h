// Rows that are mostly zeros, such as hashed n-grams, and what their learners share.
#pragma once

#include <neuma/nn/classic/row_source.h>
#include <neuma/nn/predictor.h>

#include <vector>

namespace neuma::nn {

/// One value of a sparse row. A row names each column at most once, and is quickest in order.
struct SparseValue {
  std::uint32_t column;
  float value;
};
using SparseRow = std::vector<SparseValue>;

std::vector<SparseRow> sparse_rows(const RowSource& x);

/// A linear model of sparse rows, which are best scaled to a length of about 1. Its scores are
/// class probabilities, and its weights are rounded to 8 bits as training ends.
class SparseClassifier : public Predictor {
 public:
  using Predictor::predict;
  /// [rows, classes]. The scaler plays no part.
  virtual Tensor predict(std::span<const SparseRow> rows) const = 0;

  Shape input_shape() const final { return {columns_}; }
  Tensor self_test() const final;

 protected:
  /// Both check the sizes.
  SparseClassifier(std::size_t columns, std::size_t classes);
  explicit SparseClassifier(const Part& part);
  /// Checks the training rows, and makes room for so many planes.
  void begin_training(std::span<const SparseRow> rows, std::size_t planes);
  /// Throws unless every value is finite and in one of the columns.
  void check_rows(std::span<const SparseRow> rows) const;
  /// Rounds `w` to whole multiples, from -127 to 127, of the step that it returns.
  static float quantize(std::span<const float> w, std::vector<std::int8_t>& multiples);
  Part save_planes(std::string kind) const;
  void load_planes(const Part& part, std::size_t columns_in_use, std::size_t planes);

  std::size_t columns_, classes_;
  std::vector<std::int8_t> weights_;  // [columns in use, planes], in units of each plane's step.
  std::vector<float> steps_, biases_;

 private:
  Tensor compute(const Tensor& x) const final;
};

/// w . x + bias as it is trained, for one plane or a vector of them. The sum has several `chains`,
/// so that no addition waits for the one before.
template <class Weight, std::size_t chains>
struct SparsePlane {
  std::vector<Weight> w;
  Weight bias = {};

  Weight at(const SparseRow& row) const {
    Weight sums[4] = {bias};
    std::size_t k = 0;
    for (; k + chains <= row.size(); k += chains) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < chains; ++i) sums[i] += w[row[k + i].column] * row[k + i].value;
    }
    for (; k < row.size(); ++k) sums[0] += w[row[k].column] * row[k].value;
    return chains == 2 ? sums[0] + sums[1] : (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  void add(Weight factor, const SparseRow& row) {
    Weight* const columns = w.data();
#pragma GCC unroll 4
    for (const auto [column, value] : row) columns[column] += factor * value;
    bias += factor;
  }
};

/// start + |x|^2
float add_squares(float start, const SparseRow& row);

}  // namespace neuma::nn
