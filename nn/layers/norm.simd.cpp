// With n = (x - mean) / sqrt(variance + epsilon) and y = weight n + bias, the backward pass is
//
//     d_bias = sum dy      d_weight = sum dy n      dn = weight dy
//     dx = (dn - mean(dn) - n mean(dn n)) / sqrt(variance + epsilon)
//
// where the means run over the same values as the forward pass's.
#include <neuma/base/simd.h>
#include <neuma/nn/layers/norm_kernels.h>

namespace neuma::simd {
namespace {

using nn::Norm;
using nn::NormGradients;
using std::size_t;

NEUMA_INLINE Vec inverse_deviation(const Norm& norm, Vec variance) {
  return 1.0F / sqrt(variance + norm.epsilon);
}

/// Calls `visit(j, n, first, end)` for n channels from j on, in a few rows: the offsets of their
/// values run from `first` to `end`. Rows of padding go to `skip`. Returns how many others there
/// are.
template <class Visit, class Skip>
NEUMA_INLINE float for_bands(const nn::Values& x, size_t begin, size_t end, const Visit& visit,
                             const Skip& skip) {
  constexpr size_t band = 16;
  size_t count = 0;
  for (size_t row = begin, next = begin; row < end; row = next) {
    next = smaller(row + band, end);
    if (x.lengths != nullptr) {
      const size_t sample = x.time * x.spatial, b = row / sample;
      const size_t padding = b * sample + x.lengths[b] * x.spatial;
      next = smaller(next, row < padding ? padding : (b + 1) * sample);
      if (row >= padding) {
        skip(row * x.channels, (next - row) * x.channels);
        continue;
      }
    }
    count += next - row;
    for_lanes(x.channels, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      visit(j, n, row * x.channels + j, next * x.channels);
    });
  }
  return static_cast<float>(count);
}

constexpr auto nothing = [](size_t /*offset*/, size_t /*count*/) {};

NEUMA_INLINE auto zeros_in(float* values) {
  return [=](size_t offset, size_t count) {
    __builtin_memset(values + offset, 0, count * sizeof(float));
  };
}

float measure_rows(const Norm& norm, float* moments, size_t begin, size_t end) {
  const nn::Values x = norm.x;
  float* const squares = moments + x.channels;
  zeros_in(moments)(0, 2 * x.channels);
  const auto add_values = [&](size_t j, size_t n, size_t at, size_t stop) NEUMA_INLINE_LAMBDA {
    Vec total = 0.0F;
    for (; at < stop; at += x.channels) total += load(x.data + at, n);
    store(moments + j, load(moments + j, n) + total, n);
  };
  const float count = for_bands(x, begin, end, add_values, nothing);
  if (count == 0) return 0;
  for_runs(x.channels,
           [&](size_t j, size_t n) { store(moments + j, load(moments + j, n) / count, n); });
  const auto add_squares = [&](size_t j, size_t n, size_t at, size_t stop) NEUMA_INLINE_LAMBDA {
    const Vec mean = load(moments + j, n);
    Vec total = 0.0F;
    for (; at < stop; at += x.channels) {
      const Vec offset = load(x.data + at, n) - mean;
      total = fma(offset, offset, total);
    }
    store(squares + j, load(squares + j, n) + total, n);
  };
  return for_bands(x, begin, end, add_squares, nothing);
}

/// Chan, Golub and LeVeque, "Updating Formulae and a Pairwise Algorithm for Computing Sample
/// Variances".
void merge_moments(const Norm& norm, const nn::ConstMatrix& moments) {
  const size_t channels = norm.x.channels;
  for_runs(channels, [&](size_t j, size_t n) {
    Vec mean = 0.0F, squares = 0.0F;
    float count = 0;
    for (size_t i = 0; i < moments.rows; ++i) {
      const float* const part = moments.row(i);
      const float more = part[2 * channels];
      if (more == 0) continue;
      const float share = more / (count + more);
      const Vec gap = load(part + j, n) - mean;
      mean = fma(share, gap, mean);
      squares += fma(gap * (count * share), gap, load(part + channels + j, n));
      count += more;
    }
    store(norm.mean + j, mean, n);
    store(norm.variance + j, squares / count, n);
  });
}

void batch_norm(const Norm& shared, float* y, size_t begin, size_t end) {
  const Norm norm = shared;
  const auto write = [&](size_t j, size_t n, size_t at, size_t stop) NEUMA_INLINE_LAMBDA {
    const Vec mean = load(norm.mean + j, n);
    const Vec gain = load(norm.weight + j, n) * inverse_deviation(norm, load(norm.variance + j, n));
    const Vec bias = load(norm.bias + j, n);
    for (; at < stop; at += norm.x.channels)
      store(y + at, fma(load(norm.x.data + at, n) - mean, gain, bias), n);
  };
  for_bands(norm.x, begin, end, write, zeros_in(y));
}

void batch_norm_sums(const Norm& shared, const NormGradients& gradients, size_t begin, size_t end) {
  const Norm norm = shared;
  const NormGradients d = gradients;
  const auto add_terms = [&](size_t j, size_t n, size_t at, size_t stop) NEUMA_INLINE_LAMBDA {
    const Vec mean = load(norm.mean + j, n);
    Vec total = 0.0F, products = 0.0F;
    for (; at < stop; at += norm.x.channels) {
      total += load(d.y + at, n);
      products = fma(load(d.y + at, n), load(norm.x.data + at, n) - mean, products);
    }
    const Vec inverse = inverse_deviation(norm, load(norm.variance + j, n));
    store(d.bias + j, load(d.bias + j, n) + total, n);
    store(d.weight + j, fma(products, inverse, load(d.weight + j, n)), n);
  };
  for_bands(norm.x, begin, end, add_terms, nothing);
}

void batch_norm_backward(const Norm& shared, const NormGradients& gradients, float count,
                         size_t begin, size_t end) {
  const Norm norm = shared;
  const NormGradients d = gradients;
  const float share = count > 0 ? 1 / count : 0;
  const auto write = [&](size_t j, size_t n, size_t at, size_t stop) NEUMA_INLINE_LAMBDA {
    const Vec mean = load(norm.mean + j, n);
    const Vec inverse = inverse_deviation(norm, load(norm.variance + j, n));
    const Vec gain = load(norm.weight + j, n) * inverse;
    const Vec slope = share * inverse * load(d.weight + j, n), shift = share * load(d.bias + j, n);
    for (; at < stop; at += norm.x.channels) {
      const Vec trend = fma(load(norm.x.data + at, n) - mean, slope, shift);
      store(d.x + at, gain * (load(d.y + at, n) - trend), n);
    }
  };
  for_bands(norm.x, begin, end, write, zeros_in(d.x));
}

void layer_norm(const Norm& shared, float* out, size_t begin, size_t end) {
  const Norm norm = shared;
  const size_t channels = norm.x.channels;
  for (size_t row = begin; row < end; ++row) {
    const float* const x = norm.x.data + row * channels;
    Vec total = 0.0F;
    Vec squares = 0.0F;
    for_lanes(channels, [&](size_t j, size_t n) { total += load(x + j, n); });
    const float mean = norm.mean[row] = sum(total) / static_cast<float>(channels);
    for_lanes(channels, [&](size_t j, size_t n) {
      const Vec offset = select(first_lanes(n), load(x + j, n) - mean, 0.0F);
      squares = fma(offset, offset, squares);
    });
    const Vec inverse =
        inverse_deviation(norm, norm.variance[row] = sum(squares) / static_cast<float>(channels));
    for_lanes(channels, [&](size_t j, size_t n) {
      store(
          out + row * channels + j,
          fma((load(x + j, n) - mean) * inverse, load(norm.weight + j, n), load(norm.bias + j, n)),
          n);
    });
  }
}

void layer_norm_backward(const Norm& shared, const NormGradients& gradients, size_t begin,
                         size_t end) {
  const Norm norm = shared;
  const NormGradients d = gradients;
  const size_t channels = norm.x.channels;
  for (size_t row = begin; row < end; ++row) {
    const float* const x = norm.x.data + row * channels;
    const float* const dy = d.y + row * channels;
    const float mean = norm.mean[row];
    const Vec inverse = inverse_deviation(norm, norm.variance[row]);
    const auto normalised = [&](size_t j, size_t n) { return (load(x + j, n) - mean) * inverse; };
    const auto dn = [&](size_t j, size_t n) { return load(dy + j, n) * load(norm.weight + j, n); };
    Vec total = 0.0F;
    Vec products = 0.0F;
    for_lanes(channels, [&](size_t j, size_t n) {
      total += dn(j, n);
      products = fma(dn(j, n), normalised(j, n), products);
      store(d.bias + j, load(d.bias + j, n) + load(dy + j, n), n);
      store(d.weight + j, fma(load(dy + j, n), normalised(j, n), load(d.weight + j, n)), n);
    });
    if (d.x == nullptr) continue;
    const float mean_dn = sum(total) / static_cast<float>(channels);
    const float mean_product = sum(products) / static_cast<float>(channels);
    for_lanes(channels, [&](size_t j, size_t n) {
      store(d.x + row * channels + j,
            inverse * (dn(j, n) - fma(normalised(j, n), mean_product, mean_dn)), n);
    });
  }
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::NormKernels& neuma::kernels_for<neuma::nn::NormKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::NormKernels table = {batch_norm, layer_norm};
  return table;
}

template <>
const neuma::nn::NormTrainingKernels&
neuma::kernels_for<neuma::nn::NormTrainingKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::NormTrainingKernels table = {measure_rows, merge_moments};
  return table;
}

template <>
const neuma::nn::NormGradientKernels&
neuma::kernels_for<neuma::nn::NormGradientKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::NormGradientKernels table = {batch_norm_sums, batch_norm_backward,
                                                    layer_norm_backward};
  return table;
}
