// One row of c stays in registers, and each value that is not zero adds a row of the dense factor
// to it. That takes a load for each multiply-add, so those rows must be in the first-level cache.
#include <neuma/base/simd.h>
#include <neuma/nn/kernels/sparse_product.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::nn {
namespace {

using namespace simd;
using std::size_t;

constexpr size_t most_depth = 64;  // A bit for each step.
constexpr size_t most_panels = parts <= 2 ? 8 / parts : 4;
constexpr size_t most_rows = SparseProduct::most_rows, most_columns = SparseProduct::most_columns;
constexpr size_t fetches = 5;  // Cache lines that are fetched ahead for each row.

NEUMA_INLINE Oriented block_of(const Oriented& x, size_t i, size_t rows, size_t j, size_t columns) {
  return {x.transposed ? x.matrix.some_rows(j, columns).some_columns(i, rows)
                       : x.matrix.some_rows(i, rows).some_columns(j, columns),
          x.transposed};
}

/// If `padded`, it fills the last panel of `to` with zeros.
void copy_block(const Matrix& target, const Oriented& source, bool padded) {
  const Matrix to = target;
  const ConstMatrix from = source.matrix;
  if (!source.transposed) {
    for (size_t i = 0; i < to.rows; ++i) {
      for_lanes(to.columns, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
        store(to.at(i, j), load(from.at(i, j), n), padded ? lanes : n);
      });
    }
    return;
  }
  for (size_t j = 0; j < to.columns; j += lanes) {
    const size_t columns = to.columns - j;
    for (size_t i = 0; i < to.rows; i += lanes) {
      const size_t rows = to.rows - i;
      Vec square[lanes];
      NEUMA_UNROLL for (size_t r = 0; r < lanes; ++r) square[r] =
          r < columns ? load(from.at(j + r, i), rows) : 0.0F;
      transpose(square);
      NEUMA_UNROLL for (size_t r = 0; r < lanes; ++r) {
        if (r < rows) store(to.at(i + r, j), square[r], padded ? lanes : columns);
      }
    }
  }
}

/// Some steps of depth of both factors.
struct Blocks {
  alignas(64) float sparse[most_depth * most_rows];  // Packed.
  alignas(64) float dense[most_depth * most_panels * lanes];
  alignas(64) std::uint32_t zeros[2][most_rows];  // For each row of c, a bit for each step.
  const float* ahead[fetches * most_rows];        // What the next blocks are copied from.
  size_t ahead_count;

  NEUMA_INLINE void find_zeros(const ConstMatrix& x) {
    for (size_t i = 0; i < x.columns; i += lanes) {
      for (size_t half = 0; half < 2; ++half) {
        Bits bits = ~0U;
        for (size_t k = smaller(x.rows, 32 * half + 32); k > 32 * half; --k)
          bits = (bits + bits) - (load(x.at(k - 1, i)) == 0.0F);
        __builtin_memcpy(zeros[half] + i, &bits, sizeof bits);
      }
    }
  }
  /// Lists one of so many `shares` of x.
  NEUMA_INLINE void fetch_later(const ConstMatrix x, size_t share = 0, size_t shares = 1) {
    size_t count = ahead_count;
    for (size_t i = x.rows * share / shares; i < x.rows * (share + 1) / shares; ++i) {
      for (size_t j = 0; j < x.columns && count < fetches * most_rows; j += lanes)
        ahead[count++] = x.at(i, j);
    }
    ahead_count = count;
  }
};

/// c += sparse^T dense, where the rows of c and of `dense` have so many panels.
template <int panels>
[[gnu::noinline]] void add_rows(const Matrix& all, const ConstMatrix& sparse,
                                const Blocks& blocks) {
  if constexpr (panels > 1) {
    if (all.columns <= (panels - 1) * lanes) return add_rows<panels - 1>(all, sparse, blocks);
  }
  float* c = all.data;
  for (size_t i = 0; i < all.rows; ++i, c += panels * lanes) {
    if (fetches * (i + 1) <= blocks.ahead_count) {
      NEUMA_UNROLL for (size_t n = 0; n < fetches; ++n)
          __builtin_prefetch(blocks.ahead[fetches * i + n], 0, 2);
    }
    Vec sums[panels];
    NEUMA_UNROLL for (int p = 0; p < panels; ++p) sums[p] = load(c + p * lanes);
    const float* const values = sparse.at(0, i);
    for (std::uint64_t steps = ~(blocks.zeros[0][i] | std::uint64_t{blocks.zeros[1][i]} << 32);
         steps != 0; steps &= steps - 1) {
      const size_t k = static_cast<unsigned>(__builtin_ctzll(steps)) * lanes;
      const Vec factor = values[k];
      const float* const row = blocks.dense + k * panels;
      NEUMA_UNROLL for (int p = 0; p < panels; ++p) sums[p] =
          fma(factor, load(row + p * lanes), sums[p]);
    }
    NEUMA_UNROLL for (int p = 0; p < panels; ++p) store(c + p * lanes, sums[p]);
  }
}

void multiply_part(const SparseProduct& p, size_t i, size_t rows, size_t j, size_t columns) {
  const auto add_column_sums = kernels_for<VectorKernels, isa>().add_column_sums;
  alignas(64) float sums[most_rows * most_columns];
  Blocks blocks;

  // The sums are kept in strips, each as wide as the registers.
  const size_t strips = divide_up(columns, most_panels * lanes);
  const size_t strip_width = round_up(divide_up(columns, strips));
  const auto strip_at = [&](size_t n) {
    const size_t count = smaller(strip_width, columns - n);
    return row_major(sums + n * rows, rows, count, round_up(count));
  };
  const size_t all_depth = p.sparse.transposed ? p.sparse.matrix.columns : p.sparse.matrix.rows;
  const auto depth_at = [&](size_t k) { return smaller(most_depth, all_depth - k); };
  const auto sparse_at = [&](size_t k) { return block_of(p.sparse, k, depth_at(k), i, rows); };
  const auto dense_at = [&](size_t k, size_t n) {
    return block_of(p.dense, k, depth_at(k), j + n, strip_at(n).columns);
  };

  if (p.start.data == nullptr)
    __builtin_memset(sums, 0, packed_size(rows, columns) * sizeof(float));
  for (size_t n = 0; n < columns && p.start.data != nullptr; n += strip_width)
    copy_block(strip_at(n), block_of({p.start, p.turned}, i, rows, j + n, strip_at(n).columns),
               true);

  for (size_t k = 0; k < all_depth; k += most_depth) {
    const size_t depth = depth_at(k), next = k + depth;
    const Matrix sparse = packed(blocks.sparse, depth, rows);
    copy_block(sparse, sparse_at(k), true);
    blocks.find_zeros(sparse);
    if (p.b_sums != nullptr && p.turned && j == 0) add_column_sums(p.b_sums + i, sparse);
    for (size_t n = 0; n < columns; n += strip_width) {
      const Matrix strip = strip_at(n);
      blocks.ahead_count = 0;
      blocks.fetch_later(
          (n + strip_width < columns ? dense_at(k, n + strip_width) : dense_at(next, 0)).matrix);
      blocks.fetch_later(sparse_at(next).matrix, n / strip_width, strips);
      const Matrix dense = row_major(blocks.dense, depth, strip.columns, strip.row_step);
      copy_block(dense, dense_at(k, n), true);
      if (p.b_sums != nullptr && !p.turned && i == 0) add_column_sums(p.b_sums + j + n, dense);
      add_rows<most_panels>(strip, sparse, blocks);
    }
  }

  for (size_t n = 0; n < columns; n += strip_width) {
    const Matrix strip = strip_at(n);
    copy_block(p.turned ? p.c.some_rows(j + n, strip.columns).some_columns(i, rows)
                        : p.c.some_rows(i, rows).some_columns(j + n, strip.columns),
               {strip, p.turned}, false);
  }
}

}  // namespace
}  // namespace neuma::nn

template <>
const neuma::nn::SparseKernels& neuma::kernels_for<neuma::nn::SparseKernels, neuma::simd::isa>() {
  static constexpr nn::SparseKernels table = {nn::multiply_part};
  return table;
}
