// Rows that are mostly zeros, such as hashed n-grams, and what their learners share.
#pragma once

#include <neuma/nn/predictor.h>

#include <vector>

namespace neuma::nn {

/// One value of a sparse row. A row names each column at most once, and is quickest in order.
struct SparseValue {
  std::uint32_t column;
  float value;
};
using SparseRow = std::vector<SparseValue>;

std::vector<SparseRow> sparse_rows(const Tensor& x);
/// Throws unless every value is finite and in one of so many columns.
void check_rows(std::span<const SparseRow> rows, std::size_t columns);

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
  /// With the sizes, and no arrays yet.
  Part new_part(std::string kind) const;

  std::size_t columns_, classes_;

 private:
  Tensor compute(const Tensor& x) const final;
};

/// Throws if so many rows of weights would not fit in memory.
void check_weight_count(std::size_t classes, std::size_t planes, std::size_t columns);
/// Rounds `w` to whole multiples, from -127 to 127, of the step that it returns.
float quantise(std::span<const float> w, std::vector<std::int8_t>& multiples);
/// The array "weights" of a saved learner, which must be 8-bit integers of this shape.
std::vector<std::int8_t> quantised_weights(const Arrays& arrays, const Shape& shape);

}  // namespace neuma::nn
