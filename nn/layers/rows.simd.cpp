#include <neuma/base/simd.h>
#include <neuma/nn/layers/rows.h>

namespace neuma::simd {
namespace {

using nn::ConstMatrix;
using nn::Matrix;
using std::size_t;

/// Calls `body(i, j, n)` for each run of n columns from j on, in each row i.
template <class Body>
NEUMA_INLINE void for_elements(const Matrix& y, const Body& body) {
  for (size_t i = 0; i < y.rows; ++i)
    for_lanes(y.columns, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA { body(i, j, n); });
}

// Each kernel copies its matrices' sizes, which a store could change for all the compiler knows.

void copy_rows(const Matrix& to, const ConstMatrix& from) {
  const Matrix y = to;
  const ConstMatrix x = from;
  if (y.columns == 1 && x.data != nullptr) {  // As in the first layer on a spectrogram.
    for (size_t i = 0; i < y.rows; ++i) *y.row(i) = *x.row(i);
    return;
  }
  for_elements(y, [&](size_t i, size_t j, size_t n) NEUMA_INLINE_LAMBDA {
    store(y.at(i, j), x.data != nullptr ? load(x.at(i, j), n) : 0.0F, n);
  });
}

void move_towards(const Matrix& to, const ConstMatrix& from, float share) {
  const Matrix y = to;
  const ConstMatrix x = from;
  for_elements(y, [&](size_t i, size_t j, size_t n) NEUMA_INLINE_LAMBDA {
    const Vec old = load(y.row(i) + j, n);
    store(y.row(i) + j, fma(share, load(x.row(i) + j, n) - old, old), n);
  });
}

void keep_larger(const Matrix& to, float* source, const ConstMatrix& from, float number) {
  const Matrix y = to;
  const ConstMatrix x = from;
  for_elements(y, [&](size_t i, size_t j, size_t n) NEUMA_INLINE_LAMBDA {
    const size_t at = i * y.row_step + j;
    const Vec a = load(x.row(i) + j, n), b = load(y.data + at, n);
    const Bits is_larger = (a > b) | ~(a == a);  // NOLINT: NaN counts.
    store(y.data + at, select(is_larger, a, b), n);
    if (source != nullptr) store(source + at, select(is_larger, number, load(source + at, n)), n);
  });
}

void add_rows(const Matrix& to, const ConstMatrix& from, float factor, const float* source,
              float number) {
  const Matrix dx = to;
  const ConstMatrix dy = from;
  for_elements(dx, [&](size_t i, size_t j, size_t n) NEUMA_INLINE_LAMBDA {
    const size_t at = i * dy.row_step + j;
    Vec term = load(dy.data + at, n);
    if (source != nullptr) term = select(load(source + at, n) == number, term, 0.0F);
    store(dx.row(i) + j, fma(factor, term, load(dx.row(i) + j, n)), n);
  });
}

/// Lists the rows that a run of symbols names, and calls
/// `visit(rows, count, is_first)` with as many at a time as fit.
template <class Float, class Visit>
NEUMA_INLINE void for_named_rows(const nn::MatrixOf<Float>& table, const float* symbols,
                                 size_t size, const Visit& visit) {
  constexpr size_t most = 32;
  const auto end = static_cast<float>(table.rows);
  for (size_t done = 0; done < size; done += most) {
    Float* rows[most];
    size_t count = 0;
    for (size_t k = done; k < smaller(done + most, size); ++k) {
      const float symbol = symbols[k];
      const size_t counts = (symbol >= 0 ? 1 : 0) & (symbol < end ? 1 : 0);
      rows[count] = table.row(static_cast<std::uint32_t>(counts != 0 ? symbol : 0));
      count += counts;
    }
    visit(rows, count, done == 0);
  }
}

/// Vectors that stay in registers while rows pass by.
constexpr size_t strip = smaller(4, (registers - 1) / parts);

void look_up(const Matrix& to, const ConstMatrix& x, const ConstMatrix& table) {
  const size_t columns = to.columns;
  for (size_t i = 0; i < to.rows; ++i) {
    float* const y = to.row(i);
    const auto add_up = [&](const float* const* rows, size_t count, bool fresh) {
      // The narrow sums below would wait for few cache lines at a time, and WebAssembly has no
      // prefetch. Reading a byte of each line has them all come at once.
      for (size_t k = 0; isa == Isa::wasm && k < count; ++k) {
        const auto* const bytes = reinterpret_cast<const volatile char*>(rows[k]);
        for (size_t j = 0; j < columns; j += lanes) static_cast<void>(+bytes[j * sizeof(float)]);
      }
      size_t j = 0;
      for (; isa != Isa::baseline && j + strip * lanes <= columns; j += strip * lanes) {
        Vec sums[strip];
        NEUMA_UNROLL for (size_t v = 0; v < strip; ++v) sums[v] =
            fresh ? 0.0F : load(y + j + v * lanes);
        for (size_t k = 0; k < count; ++k) {
          NEUMA_UNROLL for (size_t v = 0; v < strip; ++v) sums[v] += load(rows[k] + j + v * lanes);
        }
        NEUMA_UNROLL for (size_t v = 0; v < strip; ++v) store(y + j + v * lanes, sums[v]);
      }
      for (; j < columns; j += lanes) {
        Vec sum = fresh ? 0.0F : load(y + j, columns - j);
        for (size_t k = 0; k < count; ++k) sum += load(rows[k] + j, columns - j);
        store(y + j, sum, columns - j);
      }
    };
    for_named_rows(table, x.row(i), x.columns, add_up);
  }
}

void look_up_backward(const Matrix& table, const ConstMatrix& x, const ConstMatrix& gradient) {
  const size_t columns = table.columns;
  for (size_t i = 0; i < x.rows; ++i) {
    const float* const dy = gradient.row(i);
    const auto spread = [&](float* const* rows, size_t count, bool /*fresh*/) {
      for (size_t k = 0; k < count; ++k) {
        float* const sum = rows[k];
        const float* const soon = k + 2 < count ? rows[k + 2] : gradient.row(i + 1);
        for_lanes(columns, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
          __builtin_prefetch(soon + j);
          store(sum + j, load(sum + j, n) + load(dy + j, n), n);
        });
      }
    };
    for_named_rows(table, x.row(i), x.columns, spread);
  }
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::RowKernels& neuma::kernels_for<neuma::nn::RowKernels, neuma::simd::isa>() {
  static constexpr nn::RowKernels table = {simd::copy_rows, simd::move_towards, simd::keep_larger};
  return table;
}

template <>
const neuma::nn::RowGradientKernels&
neuma::kernels_for<neuma::nn::RowGradientKernels, neuma::simd::isa>() {
  static constexpr nn::RowGradientKernels table = {simd::add_rows, simd::look_up_backward};
  return table;
}

template <>
const neuma::nn::LookUpKernels& neuma::kernels_for<neuma::nn::LookUpKernels, neuma::simd::isa>() {
  static constexpr nn::LookUpKernels table = {simd::look_up};
  return table;
}
