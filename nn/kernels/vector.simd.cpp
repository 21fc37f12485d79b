#include <neuma/base/simd_math.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::simd {
namespace {

using nn::Function;
using std::size_t;

/// out[i] = f(in[i]...)
template <class F, class... Inputs>
NEUMA_INLINE void map(float* out, size_t count, const F& f, const Inputs*... in) {
  for_lanes(count, [&](size_t i, size_t n)
                       NEUMA_INLINE_LAMBDA { store(out + i, f(load(in + i, n)...), n); });
}

/// The sum of f(in[i]...), where f(0...) is zero.
template <class F, class... Inputs>
NEUMA_INLINE float sum_of(size_t count, const F& f, const Inputs*... in) {
  Vec total = 0.0F;
  for_lanes(count, [&](size_t i, size_t n) NEUMA_INLINE_LAMBDA { total += f(load(in + i, n)...); });
  return sum(total);
}

/// The normal distribution's density and its integral, the latter to 1e-7 by formula 26.2.17 of
/// Abramowitz and Stegun, "Handbook of Mathematical Functions".
struct Gaussian {
  Vec density, integral;

  NEUMA_INLINE explicit Gaussian(Vec x) : density(0.398942280F * exp(max(-0.5F * x * x, -60.0F))) {
    const Vec t = 1.0F / fma(0.2316419F, abs(x), 1.0F);
    const Vec tail =
        density * t *
        polynomial(t, 0.319381530F, -0.356563782F, 1.781477937F, -1.821255978F, 1.330274429F);
    integral = select(x < 0.0F, tail, 1.0F - tail);
  }
};

/// The functions that few networks spend their time in.
void activate_other(Function f, float* y, const float* in, size_t count, float alpha) {
  const auto of = [&](Vec x) NEUMA_INLINE_LAMBDA -> Vec {
    switch (f) {
      case Function::silu: return x * sigmoid(x);
      case Function::leaky_relu: return select(x > 0.0F, x, alpha * x);
      case Function::elu: return select(x > 0.0F, x, alpha * (exp(x) - 1.0F));
      case Function::exp: return exp(x);
      case Function::log: return select(x < 0.0F, __builtin_nanf(""), log(max(x, 0x1p-126F)));
      case Function::sqrt: return sqrt(x);
      case Function::abs: return abs(x);
      default: return -x;
    }
  };
  for_runs(count, [&](size_t i, size_t n) { store(y + i, of(load(in + i, n)), n); });
}

void activate(Function f, float* y, const float* in, size_t count) {
  if (f == Function::relu) {
    return map(
        y, count, [](Vec x) { return max(x, 0.0F); }, in);
  }
  for_runs(count, [&](size_t i, size_t n) {
    const Vec x = load(in + i, n);
    store(y + i,
          f == Function::sigmoid ? sigmoid(x)
          : f == Function::tanh  ? tanh(x)
                                 : x * Gaussian(x).integral,
          n);
  });
}

/// f'(x), for the functions of `activate_other`. Where it has no finite value, it is zero.
NEUMA_INLINE Vec other_slope(Function f, Vec x, Vec y, float alpha) {
  switch (f) {
    case Function::silu: return fma(sigmoid(x), 1.0F - y, y);
    case Function::leaky_relu: return select(x > 0.0F, Vec(1.0F), alpha);
    case Function::elu: return select(x > 0.0F, 1.0F, y + alpha);
    case Function::exp: return y;
    case Function::log: return select(x > 0.0F, 1.0F / x, 0.0F);
    case Function::sqrt: return select(x > 0.0F, 0.5F / y, 0.0F);
    case Function::abs: return select(x > 0.0F, 1.0F, select(x < 0.0F, Vec(-1.0F), 0.0F));
    default: return -1.0F;
  }
}

void activate_backward(Function f, float* dx, const float* dy, const float* in, const float* out,
                       size_t count, float alpha) {
  const auto by_sigmoid = [](Vec d, Vec y) { return d * y * (1.0F - y); };
  const auto by_tanh = [](Vec d, Vec y) { return d * fma(-y, y, 1.0F); };
  const auto by_relu = [](Vec d, Vec y) { return select(y > 0.0F, d, 0.0F); };
  const auto by_gelu = [](Vec d, Vec x) {
    const Gaussian gaussian(x);
    return d * fma(x, gaussian.density, gaussian.integral);
  };
  switch (f) {
    case Function::sigmoid: return map(dx, count, by_sigmoid, dy, out);
    case Function::tanh: return map(dx, count, by_tanh, dy, out);
    case Function::relu: return map(dx, count, by_relu, dy, out);
    case Function::gelu: return map(dx, count, by_gelu, dy, in);
    default:
      for_runs(count, [&](size_t i, size_t n) {
        store(dx + i, load(dy + i, n) * other_slope(f, load(in + i, n), load(out + i, n), alpha),
              n);
      });
  }
}

/// Writes y = e^(x - top), where `top` is the largest x, and returns the sum of y.
float exponentials(float* y, const float* x, size_t count, float& top) {
  if constexpr (width == 1) {  // The same sums in the same order, with a tenth of the code.
    top = x[0];
    for (size_t i = 0; i < count; ++i) top = x[i] > top ? x[i] : top;
    for (size_t i = 0; i < count; ++i) y[i] = x[i] - top < -60 ? -60 : x[i] - top;
    for (size_t i = 0; i < count; i += lanes) store(y + i, exp(load(y + i, count - i)), count - i);
    float totals[lanes] = {};
    for (size_t i = 0; i < count; ++i) totals[i % lanes] += y[i];
    for (size_t half = lanes / 2; half > 0; half /= 2) {
      for (size_t i = 0; i < half; ++i) totals[i] += totals[i + half];
    }
    return totals[0];
  }
  Vec tops = x[0];
  for_lanes(count, [&](size_t i, size_t n) {
    tops = max(tops, select(first_lanes(n), load(x + i, n), tops));
  });
  const float shift = top = largest(tops);
  Vec total = 0.0F;
  for_runs(count, [&](size_t i, size_t n) NEUMA_INLINE_LAMBDA {
    const Vec e = select(first_lanes(n), exp(max(load(x + i, n) - shift, -60.0F)), 0.0F);
    store(y + i, e, n);
    total += e;
  });
  return sum(total);
}

void scale(float* y, const float* x, float factor, size_t count) {
  map(
      y, count, [&](Vec value) { return value * factor; }, x);
}

void softmax(float* y, const float* x, size_t count) {
  float top = 0;
  scale(y, y, 1 / exponentials(y, x, count, top), count);
}

void softmax_backward(float* dx, const float* dy, const float* y, size_t count) {
  const float mean = sum_of(
      count, [](Vec d, Vec p) { return d * p; }, dy, y);
  map(
      dx, count, [&](Vec d, Vec p) { return p * (d - mean); }, dy, y);
}

void add(float* y, const float* a, const float* b, size_t count, float factor) {
  map(
      y, count, [&](Vec p, Vec q) { return fma(factor, q, p); }, a, b);
}

void multiply(float* y, const float* a, const float* b, size_t count) {
  map(
      y, count, [](Vec p, Vec q) { return p * q; }, a, b);
}

void add_products(const nn::Matrix& y, const nn::ConstMatrix& a, const nn::ConstMatrix& b) {
  for (size_t i = 0; i < a.rows; ++i) {
    for_runs(a.columns, [&](size_t j, size_t n) {
      store(y.at(i, j), fma(load(a.at(i, j), n), load(b.at(i, j), n), load(y.at(i, j), n)), n);
    });
  }
}

void standardize(float* y, const float* x, const float* mean, const float* deviation,
                 size_t count) {
  map(
      y, count, [](Vec value, Vec m, Vec d) { return (value - m) / d; }, x, mean, deviation);
}

void add_column_sums(float* sums, const nn::ConstMatrix& x) {
  constexpr size_t band = 16;  // Rows summed in a register, before the total is touched.
  for (size_t first = 0; first < x.rows; first += band) {
    const nn::ConstMatrix rows = x.some_rows(first, smaller(band, x.rows - first));
    for_lanes(x.columns, [&](size_t j, size_t n) {
      Vec total = 0.0F;
      for (size_t i = 0; i < rows.rows; ++i) total += load(rows.at(i, j), n);
      store(sums + j, load(sums + j, n) + total, n);
    });
  }
}

float sum_of_squares(const float* x, size_t count) {
  return sum_of(
      count, [](Vec value) { return value * value; }, x);
}

void dropout(float* y, const float* x, size_t first, size_t count, float rate, std::uint64_t key) {
  const auto threshold = static_cast<std::uint32_t>(double{rate} * 0x1p32);
  const float factor = 1 / (1 - rate);
  for_runs(count, [&](size_t i, size_t n) {
    // The 32-bit finaliser of MurmurHash3, with one half of the key before each multiplication.
    Bits h = lane_numbers() + static_cast<std::uint32_t>(first + i + key);
    h = (h ^ h >> 16) * 0x85EBCA6BU + static_cast<std::uint32_t>(key >> 32);
    h = (h ^ h >> 13) * 0xC2B2AE35U;
    store(y + i, select((h ^ h >> 16) < threshold, 0.0F, factor * load(x + i, n)), n);
  });
}

/// sum (y - t)^2
float squared_error(float* dy, const float* y, const float* t, size_t count, float weight) {
  map(
      dy, count, [&](Vec a, Vec b) { return 2 * weight * (a - b); }, y, t);
  return sum_of(
      count, [](Vec a, Vec b) { return (a - b) * (a - b); }, y, t);
}

/// -sum (t ln p + (1 - t) ln(1 - p)) for p = sigmoid(z), in a form that cannot overflow.
float binary_cross_entropy(float* dy, const float* logits, const float* target, size_t count,
                           float weight) {
  Vec total = 0.0F;
  for_lanes(count, [&](size_t i, size_t n) {
    const Vec z = load(logits + i, n);
    const Vec t = load(target + i, n);
    total += select(first_lanes(n), max(z, 0.0F) - z * t + log(1.0F + exp(-abs(z))), 0.0F);
    store(dy + i, weight * (sigmoid(z) - t), n);
  });
  return sum(total);
}

/// -ln p[t] for p = softmax(z). The gradient is p, less one at t.
float cross_entropy(float* dy, const float* logits, size_t t, size_t count, float weight) {
  float top = 0;
  const float total = exponentials(dy, logits, count, top);
  scale(dy, dy, weight / total, count);
  dy[t] -= weight;
  return log(Vec(total))[0] + (top - logits[t]);
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::VectorKernels& neuma::kernels_for<neuma::nn::VectorKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::VectorKernels table = {activate,    activate_other,  softmax,
                                              add,         multiply,        add_products,
                                              standardize, add_column_sums, dropout};
  return table;
}

template <>
const neuma::nn::GradientKernels&
neuma::kernels_for<neuma::nn::GradientKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::GradientKernels table = {activate_backward,    softmax_backward,
                                                sum_of_squares,       squared_error,
                                                binary_cross_entropy, cross_entropy};
  return table;
}
