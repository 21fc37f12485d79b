// The cells' equations. Each gate has a part from the input, p = x W + b, and one from the state,
// q = h U + c.
#include <neuma/base/simd_math.h>
#include <neuma/nn/layers/cells.h>

namespace neuma::simd {
namespace {

using nn::CellStep;
using nn::StepRows;
using std::size_t;

/// Up to sixteen units of one sequence. A row holds its blocks (gates or saved activations) one
/// after another.
struct Units {
  size_t sequence, first, count, units;

  NEUMA_INLINE float* in(const StepRows& rows, size_t block) const {
    return rows.data + sequence * rows.sequence_step + block * units + first;
  }
  // Sequences lie too far apart for the CPU to foresee them all, so each access fetches the next.
  NEUMA_INLINE Vec get(const StepRows& rows, size_t block = 0) const {
    __builtin_prefetch(in(rows, block) + rows.next);
    return load(in(rows, block), count);
  }
  NEUMA_INLINE void put(const StepRows& rows, size_t block, Vec value) const {
    __builtin_prefetch(in(rows, block) + rows.next);
    store(in(rows, block), value, count);
  }
  // For padded rows, which stay in the cache. Lanes past `count` mean nothing.
  NEUMA_INLINE Vec state(const StepRows& rows, size_t block = 0) const {
    return load(in(rows, block));
  }
  NEUMA_INLINE void set(const StepRows& rows, Vec value) const { store(in(rows, 0), value); }
};

NEUMA_INLINE Vec sigmoid_slope(Vec y) { return y * (1.0F - y); }
NEUMA_INLINE Vec tanh_slope(Vec y) { return fma(-y, y, 1.0F); }

// Each cell's `forward` returns the new h. Its `backward` takes the gradient of that, and returns
// the gradient of the old h, as far as it does not pass through q. Where one activation waits
// for another, `begin` takes the first in a pass of its own: a CPU overlaps only short chains.

/// h' = tanh(p + q)
struct Elman {
  static constexpr size_t gates = 1;

  NEUMA_INLINE static Vec forward(const CellStep& s, Units u) {
    const Vec h = tanh(u.get(s.p) + u.state(s.q));
    if (s.gates.data != nullptr) u.put(s.gates, 0, h);
    return h;
  }

  NEUMA_INLINE static Vec backward(const CellStep& s, Units u, Vec dh) {
    u.put(s.p, 0, dh * tanh_slope(u.get(s.gates)));
    return 0.0F;
  }
};

/// i, f, o = sigmoid(p + q)    g = tanh(p + q)    c' = f c + i g    h' = o tanh(c')
struct Lstm {
  static constexpr size_t gates = 4;

  NEUMA_INLINE static void begin(const CellStep& s, Units u) {
    const Vec i = sigmoid(u.get(s.p, 0) + u.state(s.q, 0));
    const Vec f = sigmoid(u.get(s.p, 1) + u.state(s.q, 1));
    const Vec g = tanh(u.get(s.p, 2) + u.state(s.q, 2));
    const Vec c = u.state(s.c);
    u.set(s.c, fma(f, c, i * g));
    if (s.gates.data != nullptr) {
      u.put(s.gates, 0, i);
      u.put(s.gates, 1, f);
      u.put(s.gates, 2, g);
      u.put(s.saved, 0, c);
    }
  }

  NEUMA_INLINE static Vec forward(const CellStep& s, Units u) {
    const Vec o = sigmoid(u.get(s.p, 3) + u.state(s.q, 3));
    const Vec tanh_c = tanh(u.state(s.c));
    if (s.gates.data != nullptr) {
      u.put(s.gates, 3, o);
      u.put(s.saved, 1, tanh_c);
    }
    return o * tanh_c;
  }

  NEUMA_INLINE static Vec backward(const CellStep& s, Units u, Vec dh) {
    const Vec i = u.get(s.gates, 0);
    const Vec f = u.get(s.gates, 1);
    const Vec g = u.get(s.gates, 2);
    const Vec o = u.get(s.gates, 3);
    const Vec c = u.get(s.saved, 0);
    const Vec tanh_c = u.get(s.saved, 1);
    const Vec dc = fma(dh * o, tanh_slope(tanh_c), u.state(s.c));
    u.put(s.p, 0, dc * g * sigmoid_slope(i));
    u.put(s.p, 1, dc * c * sigmoid_slope(f));
    u.put(s.p, 2, dc * i * tanh_slope(g));
    u.put(s.p, 3, dh * tanh_c * sigmoid_slope(o));
    u.set(s.c, dc * f);
    return 0.0F;
  }
};

/// r, z = sigmoid(p + q)    n = tanh(p + r q)    h' = n + z (h - n)
struct Gru {
  static constexpr size_t gates = 3;

  /// Leaves p + r q where an LSTM has its memory.
  NEUMA_INLINE static void begin(const CellStep& s, Units u) {
    const Vec r = sigmoid(u.get(s.p, 0) + u.state(s.q, 0));
    const Vec q = u.state(s.q, 2);
    u.set(s.c, fma(r, q, u.get(s.p, 2)));
    if (s.gates.data != nullptr) {
      u.put(s.gates, 0, r);
      u.put(s.saved, 2, q);
    }
  }

  NEUMA_INLINE static Vec forward(const CellStep& s, Units u) {
    const Vec z = sigmoid(u.get(s.p, 1) + u.state(s.q, 1));
    const Vec n = tanh(u.state(s.c));
    const Vec gap = u.state(s.h) - n;
    if (s.gates.data != nullptr) {
      u.put(s.gates, 1, z);
      u.put(s.gates, 2, n);
      u.put(s.saved, 1, gap);
    }
    return fma(z, gap, n);
  }

  NEUMA_INLINE static Vec backward(const CellStep& s, Units u, Vec dh) {
    const Vec r = u.get(s.gates, 0);
    const Vec z = u.get(s.gates, 1);
    const Vec dn = dh * (1.0F - z) * tanh_slope(u.get(s.gates, 2));
    const Vec dr = dn * u.get(s.saved, 2) * sigmoid_slope(r);
    const Vec dz = dh * u.get(s.saved, 1) * sigmoid_slope(z);
    u.put(s.p, 0, dr);
    u.put(s.p, 1, dz);
    u.put(s.p, 2, dn);
    u.put(s.q, 0, dr);
    u.put(s.q, 1, dz);
    u.put(s.q, 2, dn * r);
    return dh * z;
  }
};

/// Calls `body(units, is_active)` for all units of all sequences.
template <class Body>
NEUMA_INLINE void for_units(const CellStep& s, const Body& body) {
  for (size_t b = 0; b < s.sequences; ++b) {
    const bool is_active = s.lengths == nullptr || s.t < s.lengths[b];
    for_runs(s.units, [&](size_t first, size_t count) NEUMA_INLINE_LAMBDA {
      body(Units{b, first, count, s.units}, is_active);
    });
  }
}

template <class Cell>
void forward(const CellStep& step) {
  const CellStep s = step;  // A copy, which no store can change.
  if constexpr (Cell::gates > 1) {
    for_units(s, [&](Units u, bool is_active) NEUMA_INLINE_LAMBDA {
      if (is_active) Cell::begin(s, u);
    });
  }
  for_units(s, [&](Units u, bool is_active) NEUMA_INLINE_LAMBDA {
    if (s.previous_h.data != nullptr) u.put(s.previous_h, 0, u.state(s.masked_h));
    const Vec h = is_active ? Cell::forward(s, u) : u.state(s.h);
    u.set(s.h, h);
    if (s.y.data != nullptr) u.put(s.y, 0, h);
  });
}

template <class Cell>
void backward(const CellStep& step) {
  const CellStep s = step;
  for_units(s, [&](Units u, bool is_active) NEUMA_INLINE_LAMBDA {
    if (is_active) {
      const Vec dh = s.y.data != nullptr ? u.state(s.h) + u.get(s.y) : u.state(s.h);
      return u.set(s.h, Cell::backward(s, u, dh));
    }
    for (size_t gate = 0; gate < Cell::gates; ++gate) {
      u.put(s.p, gate, 0.0F);
      u.put(s.q, gate, 0.0F);
    }
  });
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::CellKernels& neuma::kernels_for<neuma::nn::CellKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::CellKernels table = {{forward<Elman>, forward<Lstm>, forward<Gru>}};
  return table;
}

template <>
const neuma::nn::CellGradientKernels&
neuma::kernels_for<neuma::nn::CellGradientKernels, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::CellGradientKernels table = {
      {backward<Elman>, backward<Lstm>, backward<Gru>}};
  return table;
}
