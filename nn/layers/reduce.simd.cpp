// The lanes run along the axis if it is the last, and otherwise along what follows it.
#include <neuma/base/simd.h>
#include <neuma/nn/layers/reduce_kernels.h>

namespace neuma::simd {
namespace {

using nn::Reduced;
using nn::Reduction;
using std::size_t;

NEUMA_INLINE Vec combine(Reduction reduction, Vec a, Vec b) {
  return reduction <= Reduction::mean ? a + b : reduction == Reduction::max ? max(a, b) : min(a, b);
}

/// The values of x that make n outputs, or one: `count` vectors, `step` apart.
struct Terms {
  size_t output, outputs, first, step, count;
  bool along;
  size_t size;

  NEUMA_INLINE size_t at(size_t k) const { return first + k * step; }
  NEUMA_INLINE size_t width(size_t k) const { return along ? size - k * lanes : outputs; }
};

template <class Visit>
NEUMA_INLINE void for_terms(const Reduced& r, const Visit& visit) {
  const bool along = r.inner == 1;
  const size_t step = along ? lanes : r.inner,
               count = along ? (r.size + lanes - 1) / lanes : r.size;
  for (size_t o = 0; o < r.outer; ++o) {
    for_runs(r.inner, [&](size_t i, size_t n) NEUMA_INLINE_LAMBDA {
      visit(Terms{o * r.inner + i, n, o * r.size * r.inner + i, step, count, along, r.size});
    });
  }
}

void reduce_axis(const Reduced& reduced) {
  const Reduced r = reduced;
  for_terms(r, [&](const Terms& terms) NEUMA_INLINE_LAMBDA {
    const Vec first = terms.along ? r.x[terms.first] : load(r.x + terms.first, terms.outputs);
    Vec y = r.reduction <= Reduction::mean ? 0.0F : first;
    for (size_t k = 0; k < terms.count; ++k) {
      const size_t n = terms.width(k);
      y = select(first_lanes(n), combine(r.reduction, y, load(r.x + terms.at(k), n)), y);
    }
    if (terms.along) y = reduce(y, [&](Vec a, Vec b) { return combine(r.reduction, a, b); });
    if (r.reduction == Reduction::mean) y /= static_cast<float>(r.size);
    store(r.y + terms.output, y, terms.outputs);
  });
}

// The inputs that make an output share its gradient: all for a mean, the equal ones for an extreme.
void reduce_axis_backward(const Reduced& reduced, float* dx, const float* dy) {
  const Reduced r = reduced;
  const bool is_extreme = r.reduction > Reduction::mean;
  for_terms(r, [&](const Terms& terms) NEUMA_INLINE_LAMBDA {
    const auto of_output = [&](const float* all) NEUMA_INLINE_LAMBDA {
      return terms.along ? all[terms.output] : load(all + terms.output, terms.outputs);
    };
    const Vec y = of_output(r.y);
    const auto counts = [&](size_t k) NEUMA_INLINE_LAMBDA {
      return first_lanes(terms.width(k)) & (load(r.x + terms.at(k), terms.width(k)) == y);
    };
    Vec count = is_extreme ? 0 : r.reduction == Reduction::sum ? 1 : static_cast<float>(r.size);
    for (size_t k = 0; is_extreme && k < terms.count; ++k)
      count += select(counts(k), Vec(1.0F), 0.0F);
    const Vec share = of_output(dy) / (is_extreme && terms.along ? sum(count) : count);
    for (size_t k = 0; k < terms.count; ++k)
      store(dx + terms.at(k), is_extreme ? select(counts(k), share, 0.0F) : share, terms.width(k));
  });
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::ReduceKernels& neuma::kernels_for<neuma::nn::ReduceKernels, neuma::simd::isa>() {
  static constexpr nn::ReduceKernels table = {simd::reduce_axis};
  return table;
}

template <>
const neuma::nn::ReduceGradientKernels&
neuma::kernels_for<neuma::nn::ReduceGradientKernels, neuma::simd::isa>() {
  static constexpr nn::ReduceGradientKernels table = {simd::reduce_axis_backward};
  return table;
}
