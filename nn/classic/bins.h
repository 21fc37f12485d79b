#pragma once

#include <neuma/nn/classic/row_source.h>

#include <vector>

namespace neuma::nn {

/// Each value as the number of its bin: up to 256 for a feature, with about equally many rows each.
/// A split is then found from a histogram, without sorting.
///
/// Neighbouring features of two values, of which at most one is high in any row, share a column, as
/// a one-hot encoding does. That is the exclusive feature bundling of Ke and others, "LightGBM: a
/// highly efficient gradient boosting decision tree".
class BinnedFeatures {
 public:
  static constexpr std::size_t most_bins = 256;

  struct Column {
    std::size_t feature, bins;
    /// Then bin b says that `feature + b - 1` is high, and bin 0 that none is.
    bool is_bundle = false;
  };
  /// A column's bin for row i is at `first[i * stride]`.
  struct View {
    const std::uint8_t* first;
    std::size_t stride;
  };

  /// Throws unless there are features, and all are finite.
  explicit BinnedFeatures(const RowSource& x);

  /// [rows, columns]
  const std::uint8_t* table() const { return by_row_.data(); }
  /// The one that costs fewer cache misses, for so many rows.
  View view(std::size_t column, std::size_t row_count) const {
    return 64 * row_count < rows ? View{&by_row_[column], columns.size()}
                                 : View{&by_column_[column * rows], 1};
  }
  /// A value that parts two of a feature's bins: halfway, unless rounding forbids it.
  float threshold(std::size_t feature, std::size_t lower_bin, std::size_t upper_bin) const;

  std::size_t rows;
  std::vector<Column> columns;
  std::vector<std::size_t> column_of;  // For each feature.

 private:
  struct Bin {
    float least, most;
  };
  using Bytes = std::vector<std::uint8_t, CacheAligned<std::uint8_t, true>>;

  void choose_columns(const RowSource& x);
  static std::vector<Bin> choose_bins(std::span<const float> sorted);

  std::vector<std::vector<Bin>> bins_;  // For each feature.
  Bytes by_row_, by_column_;
};

}  // namespace neuma::nn
