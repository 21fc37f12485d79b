#include <neuma/base/eigen.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/moments.h>

#include <algorithm>

namespace neuma::nn {

std::vector<double> centre_rows(Tensor& x, std::span<const std::size_t> rows) {
  std::vector<double> mean(x.columns());
  if (rows.empty()) return mean;
  for (const std::size_t i : rows) {
    for (std::size_t d = 0; d < mean.size(); ++d) mean[d] += x(i, d);
  }
  for (double& value : mean) value /= rows.size();
  for (const std::size_t i : rows) {
    for (std::size_t d = 0; d < mean.size(); ++d) x(i, d) -= mean[d];
  }
  return mean;
}

std::vector<double> second_moments(const Tensor& x) {
  const std::size_t n = x.columns();
  std::vector<double> sums(n * n);
  for_blocks(n, 32, [&](std::size_t begin, std::size_t end) {
    std::vector<double> row(end);
    for (std::size_t r = 0; r < x.rows(); ++r) {
      std::copy_n(x.row(r).data(), end, row.data());
      for (std::size_t i = begin; i < end; ++i) add_scaled(&sums[i * n], row[i], row.data(), i + 1);
    }
  });
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) sums[j * n + i] = sums[i * n + j] /= x.rows();
  }
  return sums;
}

}  // namespace neuma::nn
