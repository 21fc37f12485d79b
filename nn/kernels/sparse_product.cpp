#include <neuma/base/bytes.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/sparse_product.h>

namespace neuma::nn {
namespace {

/// The share of values that are not zero, in a sample. Even steps could meet only the first step of
/// each sequence, so the places are hashes.
float density_of(const ConstMatrix& x) {
  constexpr std::size_t runs = 48;
  std::size_t count = 0;
  for (std::size_t n = 0; n < runs; ++n) {
    const std::uint64_t place = mix(n + 1);
    const float* const run = x.at((place >> 32) % x.rows,
                                  (place & UINT32_MAX) % (x.columns / panel_width) * panel_width);
    for (std::size_t i = 0; i < panel_width; ++i) count += run[i] != 0 ? 1 : 0;
  }
  return static_cast<float>(count) / (runs * panel_width);
}

/// The time that skipping would take, as a share of the full product's. Each value of the sparse
/// factor must be looked at once, however few columns it then meets.
float cost_of(const ConstMatrix& sparse, std::size_t rows, std::size_t columns) {
  if (rows < 96 || columns < 96) return 1;
  return 0.12F + 40 / static_cast<float>(columns < 256 ? columns : 256) + 1.1F * density_of(sparse);
}

}  // namespace

bool multiply_if_sparse(const Product& p) {
  const std::size_t depth = p.a_transposed ? p.a.rows : p.a.columns;
  if (p.update != nullptr || depth < 128 || p.c.rows < 96) return false;
  const float by_a = cost_of(p.a, p.c.rows, p.c.columns);
  const float by_b = p.a_transposed ? cost_of(p.b, p.c.columns, p.c.rows) : 1;
  if (by_a > 0.92F && by_b > 0.92F) return false;

  const bool turned = by_b < by_a;
  const Oriented a{p.a, !p.a_transposed}, b{p.b, p.b_transposed};
  const SparseProduct product{p.c, p.start, turned ? b : a, turned ? a : b, turned, p.b_sums};
  const std::size_t rows = turned ? p.c.columns : p.c.rows;
  const std::size_t columns = turned ? p.c.rows : p.c.columns;
  const std::size_t blocks =
      round_up(divide_up(rows, SparseProduct::most_rows), available_threads());
  const std::size_t widest = SparseProduct::most_columns;
  const std::size_t width = round_up(divide_up(columns, divide_up(columns, widest)));
  parallel_ranges(rows, round_up(divide_up(rows, blocks)), [&](std::size_t begin, std::size_t end) {
    for (std::size_t j = 0; j < columns; j += width) {
      kernels<SparseKernels>().multiply(product, begin, end - begin, j,
                                        j + width < columns ? width : columns - j);
    }
  });
  return true;
}

}  // namespace neuma::nn
