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

/// Calls `visit(offset)` for each step that is not padding, and `skip(offset)` for the others.
/// Returns how many were visited.
template <class Visit, class Skip>
NEUMA_INLINE float for_steps(const nn::Values x, const Visit& visit, const Skip& skip) {
  size_t count = 0;
  const size_t runs = x.lengths != nullptr ? x.batch : 1;
  const size_t time = (x.lengths != nullptr ? x.time : x.batch * x.time) * x.spatial;
  for (size_t b = 0; b < runs; ++b) {
    const size_t length = x.lengths != nullptr ? x.lengths[b] * x.spatial : time;
    for (size_t t = 0; t < length; ++t) visit((b * time + t) * x.channels);
    for (size_t t = length; t < time; ++t) skip((b * time + t) * x.channels);
    count += length;
  }
  return static_cast<float>(count);
}

constexpr auto nothing = [](size_t /*offset*/) {};

void measure_batch(const Norm& norm, size_t begin, size_t end) {
  for_lanes(end - begin, [&](size_t i, size_t n) {
    const float* const x = norm.x.data + begin + i;
    Vec total = 0.0F;
    Vec squares = 0.0F;
    const float count = for_steps(
        norm.x, [&](size_t at) { total += load(x + at, n); }, nothing);
    const Vec mean = total / count;
    const auto add_square = [&](size_t at) {
      const Vec offset = load(x + at, n) - mean;
      squares = fma(offset, offset, squares);
    };
    for_steps(norm.x, add_square, nothing);
    store(norm.mean + begin + i, mean, n);
    store(norm.variance + begin + i, squares / count, n);
  });
}

void batch_norm(const Norm& norm, float* out, size_t begin, size_t end) {
  for_lanes(end - begin, [&](size_t i, size_t n) {
    const size_t j = begin + i;
    const float* const x = norm.x.data + j;
    float* const y = out + j;
    const Vec mean = load(norm.mean + j, n);
    const Vec gain = load(norm.weight + j, n) * inverse_deviation(norm, load(norm.variance + j, n));
    const Vec bias = load(norm.bias + j, n);
    for_steps(
        norm.x, [&](size_t at) { store(y + at, fma(load(x + at, n) - mean, gain, bias), n); },
        [&](size_t at) { store(y + at, 0.0F, n); });
  });
}

void batch_norm_backward(const Norm& norm, const NormGradients& d, size_t begin, size_t end) {
  for_lanes(end - begin, [&](size_t i, size_t n) {
    const size_t j = begin + i;
    const float* const x = norm.x.data + j;
    const float* const dy = d.y + j;
    const Vec mean = load(norm.mean + j, n);
    const Vec inverse = inverse_deviation(norm, load(norm.variance + j, n));
    const auto normalised = [&](size_t at) { return (load(x + at, n) - mean) * inverse; };
    Vec d_bias = 0.0F;
    Vec d_weight = 0.0F;
    const auto add_terms = [&](size_t at) {
      d_bias += load(dy + at, n);
      d_weight = fma(load(dy + at, n), normalised(at), d_weight);
    };
    const float count = for_steps(norm.x, add_terms, nothing);
    store(d.bias + j, load(d.bias + j, n) + d_bias, n);
    store(d.weight + j, load(d.weight + j, n) + d_weight, n);
    if (d.x == nullptr) return;

    float* const dx = d.x + j;
    const float share = d.batch_statistics ? 1 / count : 0;
    const Vec gain = load(norm.weight + j, n) * inverse;
    const auto write = [&](size_t at) {
      store(dx + at, gain * (load(dy + at, n) - share * fma(normalised(at), d_weight, d_bias)), n);
    };
    for_steps(norm.x, write, [&](size_t at) { store(dx + at, 0.0F, n); });
  });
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
  static constexpr nn::NormTrainingKernels table = {measure_batch, batch_norm_backward,
                                                    layer_norm_backward};
  return table;
}
