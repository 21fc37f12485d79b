// The cells' equations. Each gate has a part from the input, p = x W + b, and one from the state,
// q = h U + c.
#include <neuma/base/simd_math.h>
#include <neuma/nn/layers/cells.h>

namespace neuma::simd {
namespace {

using nn::CellStep;
using std::size_t;

/// Sixteen units of each of the blocks (gates or notes) that an array holds one after another.
struct Units {
  size_t first, count, units;

  NEUMA_INLINE Vec get(const float* array, size_t block = 0) const {
    return load(array + block * units + first, count);
  }
  NEUMA_INLINE void put(float* array, size_t block, Vec value) const {
    store(array + block * units + first, value, count);
  }
};

template <class Body>
NEUMA_INLINE void for_units(const CellStep& s, const Body& body) {
  for (size_t first = 0; first < s.units; first += lanes)
    body(Units{first, s.units - first, s.units});
}

NEUMA_INLINE Vec sigmoid_slope(Vec y) { return y * (1.0F - y); }
NEUMA_INLINE Vec tanh_slope(Vec y) { return fma(-y, y, 1.0F); }

/// h' = tanh(p + q)
void elman_forward(CellStep s, const float* q) {
  for_units(s, [&](Units u) {
    const Vec h = tanh(u.get(s.gates) + u.get(q));
    u.put(s.gates, 0, h);
    u.put(s.h, 0, h);
  });
}

void elman_backward(CellStep s) {
  for_units(s, [&](Units u) {
    u.put(s.gates, 0, u.get(s.h) * tanh_slope(u.get(s.gates)));
    u.put(s.h, 0, 0.0F);
  });
}

/// i, f, o = sigmoid(p + q)    g = tanh(p + q)    c' = f c + i g    h' = o tanh(c')
void lstm_forward(CellStep s, const float* q) {
  for_units(s, [&](Units u) {
    const Vec i = sigmoid(u.get(s.gates, 0) + u.get(q, 0));
    const Vec f = sigmoid(u.get(s.gates, 1) + u.get(q, 1));
    const Vec g = tanh(u.get(s.gates, 2) + u.get(q, 2));
    const Vec o = sigmoid(u.get(s.gates, 3) + u.get(q, 3));
    const Vec c = u.get(s.c);
    const Vec next_c = fma(f, c, i * g);
    const Vec tanh_c = tanh(next_c);
    u.put(s.c, 0, next_c);
    u.put(s.h, 0, o * tanh_c);
    if (s.notes == nullptr) return;
    u.put(s.gates, 0, i);
    u.put(s.gates, 1, f);
    u.put(s.gates, 2, g);
    u.put(s.gates, 3, o);
    u.put(s.notes, 0, c);
    u.put(s.notes, 1, tanh_c);
  });
}

void lstm_backward(CellStep s) {
  for_units(s, [&](Units u) {
    const Vec i = u.get(s.gates, 0);
    const Vec f = u.get(s.gates, 1);
    const Vec g = u.get(s.gates, 2);
    const Vec o = u.get(s.gates, 3);
    const Vec c = u.get(s.notes, 0);
    const Vec tanh_c = u.get(s.notes, 1);
    const Vec dh = u.get(s.h);
    const Vec dc = fma(dh * o, tanh_slope(tanh_c), u.get(s.c));
    u.put(s.gates, 0, dc * g * sigmoid_slope(i));
    u.put(s.gates, 1, dc * c * sigmoid_slope(f));
    u.put(s.gates, 2, dc * i * tanh_slope(g));
    u.put(s.gates, 3, dh * tanh_c * sigmoid_slope(o));
    u.put(s.c, 0, dc * f);
    u.put(s.h, 0, 0.0F);
  });
}

/// r, z = sigmoid(p + q)    n = tanh(p + r q)    h' = n + z (h - n)
void gru_forward(CellStep s, const float* q) {
  for_units(s, [&](Units u) {
    const Vec r = sigmoid(u.get(s.gates, 0) + u.get(q, 0));
    const Vec z = sigmoid(u.get(s.gates, 1) + u.get(q, 1));
    const Vec n = tanh(fma(r, u.get(q, 2), u.get(s.gates, 2)));
    const Vec gap = u.get(s.h) - n;
    u.put(s.h, 0, fma(z, gap, n));
    if (s.notes == nullptr) return;
    u.put(s.gates, 0, r);
    u.put(s.gates, 1, z);
    u.put(s.gates, 2, n);
    u.put(s.notes, 1, gap);
    u.put(s.notes, 2, u.get(q, 2));
  });
}

void gru_backward(CellStep s) {
  for_units(s, [&](Units u) {
    const Vec r = u.get(s.gates, 0);
    const Vec z = u.get(s.gates, 1);
    const Vec dh = u.get(s.h);
    const Vec dn = dh * (1.0F - z) * tanh_slope(u.get(s.gates, 2));
    const Vec dr = dn * u.get(s.notes, 2) * sigmoid_slope(r);
    const Vec dz = dh * u.get(s.notes, 1) * sigmoid_slope(z);
    u.put(s.gates, 0, dr);
    u.put(s.gates, 1, dz);
    u.put(s.gates, 2, dn);
    u.put(s.notes, 0, dr);
    u.put(s.notes, 1, dz);
    u.put(s.notes, 2, dn * r);
    u.put(s.h, 0, dh * z);
  });
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::CellKernels& neuma::kernels_for<neuma::nn::CellKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::CellKernels table = {{elman_forward, lstm_forward, gru_forward},
                                            {elman_backward, lstm_backward, gru_backward}};
  return table;
}
