#include <neuma/audio/signal_kernels.h>
#include <neuma/base/simd.h>

namespace neuma::audio {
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

void mix_channels(float* y, const float* w, const float* x, std::size_t outputs, std::size_t inputs,
                  std::size_t length) {
  constexpr std::size_t at_once = 4;  // So that no sum waits for its own last product.
  for_lanes(length, [&](std::size_t t, std::size_t n) {
    for (std::size_t first = 0; first < outputs; first += at_once) {
      Vec sums[at_once] = {0.0F, 0.0F, 0.0F, 0.0F};
      for (std::size_t c = 0; c < inputs; ++c) {
        const Vec value = load(x + c * length + t, n);
#pragma GCC unroll 4
        for (std::size_t k = 0; k < at_once; ++k)
          sums[k] = fma(value, w[smaller(first + k, outputs - 1) * inputs + c], sums[k]);
      }
#pragma GCC unroll 4
      for (std::size_t k = 0; k < at_once; ++k)
        store(y + smaller(first + k, outputs - 1) * length + t, sums[k], n);
    }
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
}  // namespace neuma::audio

template <>
const neuma::audio::SignalKernels&
neuma::kernels_for<neuma::audio::SignalKernels, neuma::simd::isa>() {
  using namespace audio;
  static constexpr SignalKernels table = {total,
                                          dot,
                                          blend,
                                          multiply,
                                          rectify,
                                          fourth_root,
                                          subtract_neighbours,
                                          mix_channels,
                                          transpose_matrix};
  return table;
}
