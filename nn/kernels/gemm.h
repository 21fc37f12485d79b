// Matrix products. Each element is one chain of fused multiply-adds in order of depth, so its bits
// do not depend on tiles, blocks or threads. Large products use this thread's workers, if any.
//
// `a` is row-major. `b` and `c` may be row-major or packed; a packed `b` is fastest. `start` is
// added: nothing, `every_row(bias)`, or `c` itself. Sizes are the caller's to get right.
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

/// A weight's gradient: the same for a packed c, which starts as zero unless `adds`. A small
/// product over very many rows is shared out by rows, so that each thread reads only those that it
/// has just written. The parts are fixed, and so are the bits.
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

/// What the functions above ask of a kernel.
struct Product {
  Matrix c;
  ConstMatrix a, b, start;
  bool a_transposed = false, b_transposed = false;
  const Update* update = nullptr;
  float* b_sums = nullptr;
};

struct GemmKernels {
  void (*multiply)(const Product& product);
  void (*pack)(float* to, const ConstMatrix& from, bool transposed);
};

/// Those that find a weight's gradient and apply it.
struct WeightKernels {
  void (*multiply_transposed)(const Product& product);
  void (*update)(const Update& update, const float* gradient, std::size_t first, std::size_t count);
};

}  // namespace neuma::nn
