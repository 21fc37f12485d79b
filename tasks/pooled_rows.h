#pragma once

#include <span>
#include <vector>

namespace neuma {

/// Rows for a picture, averaged over ever longer stretches so that their number stays bounded.
class PooledRows {
 public:
  /// `most_rows` is even.
  PooledRows(std::size_t columns, std::size_t most_rows)
      : columns_(columns), most_rows_(most_rows) {}

  /// Any number of whole rows.
  void add(std::span<const float> rows);
  std::vector<float> means() const;

 private:
  void halve();

  std::size_t columns_, most_rows_;
  std::vector<float> sums_;
  std::size_t added_ = 0, pooled_ = 1;
};

}  // namespace neuma
