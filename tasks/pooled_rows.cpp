#include <neuma/tasks/pooled_rows.h>

#include <algorithm>

namespace neuma {

void PooledRows::add(std::span<const float> rows) {
  for (; !rows.empty(); rows = rows.subspan(columns_)) {
    if (added_ == most_rows_ * pooled_) halve();
    if (added_++ % pooled_ == 0) sums_.resize(sums_.size() + columns_);
    float* const sums = &sums_[sums_.size() - columns_];
    for (std::size_t c = 0; c < columns_; ++c) sums[c] += rows[c];
  }
}

std::vector<float> PooledRows::means() const {
  std::vector<float> means = sums_;
  for (std::size_t i = 0; i < means.size(); ++i)
    means[i] /= std::min(pooled_, added_ - i / columns_ * pooled_);
  return means;
}

void PooledRows::halve() {
  for (std::size_t i = 0; i < sums_.size() / 2; ++i) {
    const std::size_t from = i + i / columns_ * columns_;
    sums_[i] = sums_[from] + sums_[from + columns_];
  }
  sums_.resize(sums_.size() / 2);
  pooled_ *= 2;
}

}  // namespace neuma
