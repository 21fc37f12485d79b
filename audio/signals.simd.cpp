#include <neuma/audio/signal_kernels.h>
#include <neuma/audio/simd_sums.h>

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

float squares_about(const float* x, float middle, std::size_t count) {
  Vec sums = 0.0F;
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    const Vec offset = select(first_lanes(n), load(x + i, n) - middle, 0.0F);
    sums = fma(offset, offset, sums);
  });
  return sum(sums);
}

void mean_products(float* means, const float* x, const float* const* y, std::size_t first,
                   std::size_t last) {
  for (std::size_t row = 0; row < dots_at_once; row += width) {
    Vec totals[width];
    NEUMA_UNROLL for (int k = 0; k < width; ++k) totals[k] = 0.0F;
    for_lanes(last - first, [&](std::size_t i, std::size_t n) NEUMA_INLINE_LAMBDA {
      const Vec value = load(x + first + i, n);
      NEUMA_UNROLL for (int k = 0; k < width; ++k) {
        totals[k] = fma(value, load(y[row + k] + first + i, n), totals[k]);
      }
    });
    *reinterpret_cast<Unaligned*>(means + row) = sums(totals) / static_cast<float>(last - first);
  }
}

void blend(float* z, float a, const float* x, float b, const float* y, float c, std::size_t count) {
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    store(z + i, fma(load(x + i, n), a, fma(load(y + i, n), b, c)), n);
  });
}

void multiply(float* z, const float* x, const float* y, std::size_t count) {
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    store(z + i, load(x + i, n) * load(y + i, n), n);
  });
}

void divide_by_root(float* x, const float* a, const float* b, float offset, std::size_t count) {
  for_runs(count, [&](std::size_t i, std::size_t n) {
    const Vec root = sqrt((load(a + i, n) + offset) * (load(b + i, n) + offset));
    store(x + i, load(x + i, n) / root, n);
  });
}

void at_least(float* y, const float* x, float least, std::size_t count) {
  for_lanes(count,
            [&](std::size_t i, std::size_t n) { store(y + i, max(load(x + i, n), least), n); });
}

void fourth_root(float* y, const float* x, std::size_t count) {
  for_lanes(count,
            [&](std::size_t i, std::size_t n) { store(y + i, sqrt(sqrt(load(x + i, n))), n); });
}

template <bool of_movement>
void mean_over_channels(float* y, const float* x, std::size_t channels, std::size_t length) {
  const float share = 1.0F / static_cast<float>(channels);
  for_lanes(length, [&](std::size_t t, std::size_t n) {
    Vec mean = 0.0F;
    for (std::size_t c = 0; c < channels; ++c) {
      const float* now = x + c * (length + of_movement) + t;
      mean = fma(of_movement ? abs(load(now + 1, n) - load(now, n)) : load(now, n), share, mean);
    }
    store(y + t, mean, n);
  });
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

void mix_channels(float* y, const float* w, const Band* bands, const float* x, std::size_t outputs,
                  std::size_t inputs, std::size_t length) {
  // A tile of so many sums that none waits for its own last product.
  constexpr std::size_t down = 4, across = parts == 1 ? 4 : 1;
  for (std::size_t t = 0; t < length; t += across * lanes) {
    const auto left = [&](std::size_t v) { return length - smaller(t + v * lanes, length); };
    for (std::size_t first = 0; first < outputs; first += down) {
      const auto output = [&](std::size_t k) { return smaller(first + k, outputs - 1); };
      Band band = bands[first];
      for (std::size_t k = 1; k < down; ++k) {
        const auto [begin, end] = bands[output(k)];
        band = {smaller(band.begin, begin), band.end < end ? end : band.end};
      }
      Vec sums[down][across];
      NEUMA_UNROLL for (std::size_t i = 0; i < down * across; ++i) sums[i / across][i % across] =
          0.0F;
      for (std::size_t c = band.begin; c < band.end; ++c) {
        NEUMA_UNROLL for (std::size_t v = 0; v < across; ++v) {
          const Vec value = load(x + c * length + t + v * lanes, left(v));
          NEUMA_UNROLL for (std::size_t k = 0; k < down; ++k) {
            sums[k][v] = fma(value, w[output(k) * inputs + c], sums[k][v]);
          }
        }
      }
      NEUMA_UNROLL for (std::size_t k = 0; k < down; ++k) {
        NEUMA_UNROLL for (std::size_t v = 0; v < across; ++v) {
          store(y + output(k) * length + t + v * lanes, sums[k][v], left(v));
        }
      }
    }
  }
}

void transpose_matrix(float* y, const float* x, std::size_t rows, std::size_t columns,
                      std::size_t row_step) {
  for (std::size_t j = 0; j < columns; j += lanes) {
    for (std::size_t i = 0; i < rows; i += lanes) {
      Vec square[lanes];
      NEUMA_UNROLL for (std::size_t k = 0; k < lanes; ++k) {
        square[k] = load(x + smaller(i + k, rows - 1) * row_step + j, columns - j);
      }
      transpose(square);
      NEUMA_UNROLL for (std::size_t k = 0; k < lanes; ++k) {
        if (j + k < columns) store(y + (j + k) * rows + i, square[k], rows - i);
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
                                          squares_about,
                                          mean_products,
                                          blend,
                                          multiply,
                                          divide_by_root,
                                          at_least,
                                          fourth_root,
                                          mean_over_channels<false>,
                                          mean_over_channels<true>,
                                          subtract_neighbours,
                                          mix_channels,
                                          transpose_matrix};
  return table;
}
