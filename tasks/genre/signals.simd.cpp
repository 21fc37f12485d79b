#include <neuma/base/simd.h>
#include <neuma/tasks/genre/signal_kernels.h>

namespace neuma::genre {
namespace {

using namespace simd;

float total(const float* x, std::size_t count) {
  Vec sums = 0.0F;
  for_lanes(count, [&](std::size_t i, std::size_t n) { sums += load(x + i, n); });
  return sum(sums);
}

float dot(const float* x, const float* y, std::size_t count) {
  Vec sums = 0.0F;
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    sums = fma(load(x + i, n), load(y + i, n), sums);
  });
  return sum(sums);
}

void blend(float* z, float a, const float* x, float b, const float* y, float c, std::size_t count) {
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    store(z + i, fma(load(x + i, n), a, fma(load(y + i, n), b, c)), n);
  });
}

void multiply(float* x, const float* y, std::size_t count) {
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    store(x + i, load(x + i, n) * load(y + i, n), n);
  });
}

void rectify(float* x, float slope, std::size_t count) {
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    const Vec value = load(x + i, n);
    store(x + i, max(value, value * slope), n);
  });
}

void fourth_root(float* x, std::size_t count) {
  for_lanes(count,
            [&](std::size_t i, std::size_t n) { store(x + i, sqrt(sqrt(load(x + i, n))), n); });
}

void subtract_neighbours(float* y, const float* x, std::size_t reach, std::size_t count) {
  const float share = -1.0F / static_cast<float>(2 * reach + 1);
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    const Vec middle = load(x + i, n);
    Vec sums = middle;
    for (std::size_t d = 1; d <= reach; ++d) sums += load(x + i - d, n) + load(x + i + d, n);
    store(y + i, fma(sums, share, middle), n);
  });
}

void transpose_matrix(float* y, const float* x, std::size_t rows, std::size_t columns,
                      std::size_t row_step) {
  for (std::size_t j = 0; j < columns; j += lanes) {
    for (std::size_t i = 0; i < rows; i += lanes) {
      Vec square[lanes];
      for (std::size_t k = 0; k < lanes; ++k) {
        square[k] = load(x + smaller(i + k, rows - 1) * row_step + j, columns - j);
      }
      transpose(square);
      for (std::size_t k = 0; k < smaller(lanes, columns - j); ++k) {
        store(y + (j + k) * rows + i, square[k], rows - i);
      }
    }
  }
}

}  // namespace
}  // namespace neuma::genre

template <>
const neuma::genre::SignalKernels&
neuma::kernels_for<neuma::genre::SignalKernels, neuma::simd::isa>() {
  using namespace genre;
  static constexpr SignalKernels table = {
      total, dot, blend, multiply, rectify, fourth_root, subtract_neighbours, transpose_matrix};
  return table;
}
