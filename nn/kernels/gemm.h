// Matrix products. Each element is one chain of fused multiply-adds in order of depth, so its bits
// do not depend on tiles, blocks or threads. Large products use this thread's workers, if any.
//
// `a` is row-major. `b` and `c` may be row-major or packed; a packed `b` is fastest. `start` is
// added: nothing, `every_row(bias)`, or `c` itself. Sizes are the caller's to get right. Within an
// `Autocast` (autocast.h), a and b are first rounded to bfloat16.
#pragma once

#include <neuma/nn/kernels/matrix.h>
#include <neuma/nn/kernels/update.h>

namespace neuma::nn {

/// c = start + a b
void multiply(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start = {});
/// c = start + a b^T
void multiply_by_transposed(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start = {});
/// c = start + a^T b. While b passes by, its rows are added to `b_sums`, unless that is null.
void multiply_transposed(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start = {},
                         float* b_sums = nullptr);

/// The same as `multiply`, where `b` points at a packed matrix of 16-bit floats (base/half.h).
void multiply_by_halves(Matrix c, ConstMatrix a, const float* b, ConstMatrix start);

/// The b of many products in a row, in whatever form they read fastest. It is good for the
/// `Autocast` that it was made in.
class Factor {
 public:
  /// The floats of `memory` that one of so many rows and columns needs.
  static std::size_t size(std::size_t rows, std::size_t columns) {
    return packed_size(round_up(rows, 2), columns);
  }
  /// Stands for the packed matrix `b`, or its transpose.
  Factor(float* memory, ConstMatrix b, bool transposed);

  /// c = start + a b
  void multiply(Matrix c, ConstMatrix a, ConstMatrix start = {}) const;

 private:
  ConstMatrix b_;
};

/// A weight's gradient: `multiply_transposed` for a packed c, which starts as zero unless `adds`. A
/// small product over very many rows is shared out by rows, so that each thread reads only those
/// that it has just written. The parts are fixed, and so are the bits.
void sum_over_rows(Matrix c, ConstMatrix a, ConstMatrix b, bool adds, float* b_sums, float* memory);
/// The floats of `memory` that it needs, for up to so many rows.
std::size_t memory_for_sums(std::size_t rows);

/// The most rows of `a` and `b` that `update_by_product` takes.
inline constexpr std::size_t block_depth = 256;
/// Applies `update` to packed weights whose gradient is a^T b, tile by tile, without storing it.
void update_by_product(const Update& update, ConstMatrix a, ConstMatrix b);
/// Applies `update` to weights `first` to `first + count`, all laid out like `gradient`.
void update_by_gradient(const Update& update, const float* gradient, std::size_t first,
                        std::size_t count);

/// Copies `from`, or its transpose, to `packed_size` floats at `to`.
Matrix pack(float* to, ConstMatrix from);
Matrix pack_transposed(float* to, ConstMatrix from);

}  // namespace neuma::nn
