// A linear SVM for rows that are mostly zeros, such as hashed n-grams: f(x) = w . x + bias for
// each pair of classes. Time and memory follow the number of values that are not zero.
#pragma once

#include <neuma/nn/classic/sparse.h>

namespace neuma::nn {

struct SparseSvmOptions {
  float cost = 1;                    // C
  std::vector<float> class_weights;  // Factors of C. Empty: ones.
  float tolerance = 0.02F;           // In units of the margin.
  std::uint64_t seed = 1;
};

/// A file holds only the columns in use.
class SparseSvm : public SparseClassifier {
 public:
  static SparseSvm classifier(std::span<const SparseRow> rows, std::size_t columns,
                              std::span<const int> labels, std::size_t classes,
                              const SparseSvmOptions& options = {});
  explicit SparseSvm(const Part& part);

  using SparseClassifier::predict;
  Tensor predict(std::span<const SparseRow> rows) const override;
  /// f(x) for the pairs (0, 1), (0, 2) ... (1, 2) ...; positive for the first.
  Tensor decisions(std::span<const SparseRow> rows) const;
  Part to_part() const override;

 private:
  using SparseClassifier::SparseClassifier;
  std::size_t index_columns();

  std::vector<std::int32_t> used_;          // A bit for each column that has weights.
  std::vector<std::uint32_t> used_before_;  // How many are set in the earlier words.
  std::vector<float> slopes_;
};

}  // namespace neuma::nn
