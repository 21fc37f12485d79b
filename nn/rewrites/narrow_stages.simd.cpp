// Each output is one chain of FMAs from its bias, in order of depth, whatever the tile. So the bits
// are the plain layers', but for a fused tanh.
#include <neuma/nn/rewrites/narrow_stages.h>
#include <neuma/nn/rewrites/rational_tanh.h>

namespace neuma::simd {
namespace {

using nn::ChannelRows;
using nn::Function;
using nn::piece_steps;
using nn::Stage;
using nn::StagePiece;
using nn::tile_outputs;
using std::size_t;

NEUMA_INLINE float* start_of(const ChannelRows& rows, const StagePiece& piece) {
  return piece.memory + rows.offset + piece.starts[rows.ring];
}

/// The tile of `outputs` rows from row o on, by `span` vectors from step t on.
template <int outputs, int span>
[[gnu::noinline]] void multiply_tile(const Stage& s, const StagePiece& piece, size_t o, size_t t) {
  Vec sums[outputs][span];
  // Calls `visit(sum, output, step)`, and moves `row` on after each output.
  const auto each = [&](auto*& row, size_t pitch, const auto& visit) NEUMA_INLINE_LAMBDA {
    NEUMA_UNROLL for (int r = 0; r < outputs; ++r, row += pitch) {
      NEUMA_UNROLL for (int v = 0; v < span; ++v) visit(sums[r][v], r, v);
    }
  };
  const size_t tile_size = tile_outputs * s.tile_rows();
  const float* w = s.weights + o / tile_outputs * tile_size + o % tile_outputs;
  const auto weight = [&](int r, size_t ahead = 0) NEUMA_INLINE_LAMBDA {
    return w[r / tile_outputs * tile_size + r % tile_outputs + ahead];
  };
  each(w, 0, [&](Vec& sum, int r, int /*v*/) NEUMA_INLINE_LAMBDA { sum = weight(r); });
  w += tile_outputs;

  const size_t pitch = s.x.pitch, ring = pitch - piece_steps;
  size_t place = piece.starts[s.x.ring] + ring - size_t{s.taps - 1} * s.dilation;
  for (size_t tap = s.taps; tap > 0; --tap, place += s.dilation) {
    place = place < ring ? place : place - ring;
    const float* x = piece.memory + s.x.offset + place + t;
    const float* const end = w + size_t{s.inputs} * tile_outputs;
    do {
      Vec steps[span];
      NEUMA_UNROLL for (int v = 0; v < span; ++v) steps[v] = load(x + v * lanes);
      each(w, 0, [&](Vec& sum, int r, int v) NEUMA_INLINE_LAMBDA {
        sum = fma(steps[v], weight(r), sum);
      });
      x += pitch;
    } while ((w += tile_outputs) != end);
  }

  const float* other = start_of(s.other, piece) + o * s.other.pitch + t;
  if (s.kind == Stage::Kind::product_plus) {
    each(other, s.other.pitch,
         [&](Vec& sum, int /*r*/, int v) NEUMA_INLINE_LAMBDA { sum += load(other + v * lanes); });
  } else if (s.kind == Stage::Kind::product_scaled) {
    each(other, 0, [&](Vec& sum, int r, int v) NEUMA_INLINE_LAMBDA {
      sum += fma(load(other + v * lanes), weight(r, tile_outputs), weight(r));
    });
  }
  float* y = start_of(s.y, piece) + o * s.y.pitch + t;
  each(y, s.y.pitch,
       [&](Vec& sum, int /*r*/, int v) NEUMA_INLINE_LAMBDA { store(y + v * lanes, sum); });
}

/// Such tiles for the whole piece. Returns their number of rows.
template <int outputs, int span>
NEUMA_INLINE size_t multiply_rows(const Stage& s, const StagePiece& piece, size_t o) {
  for (size_t t = 0; t < piece.steps; t += span * lanes)
    multiply_tile<outputs, span>(s, piece, o, t);
  return outputs;
}

/// A tile needs eight registers of sums to keep the multipliers busy, and gains from sixteen.
NEUMA_INLINE size_t multiply_from(const Stage& s, const StagePiece& piece, size_t o) {
  const size_t left = s.outputs - o;
  if constexpr (isa == Isa::avx512) {
    if (piece.steps > 2 * lanes)
      return left > 2 ? multiply_rows<4, 4>(s, piece, o) : multiply_rows<2, 4>(s, piece, o);
    if (left > 4) return multiply_rows<8, 1>(s, piece, o);
  } else if constexpr (isa != Isa::baseline) {
    if (piece.steps > lanes && left <= 2) return multiply_rows<2, 2>(s, piece, o);
  }
  return multiply_rows < isa == Isa::baseline ? 2 : 4, 1 > (s, piece, o);
}

template <class F>
NEUMA_INLINE void finish(const Stage& s, const StagePiece& piece, const F& f) {
  const size_t steps = piece.steps, y_step = s.y.pitch;
  const size_t so_far_step = s.so_far.pitch, total_step = s.total.pitch;
  const bool accumulates = s.accumulates;
  float *y = start_of(s.y, piece), *total = start_of(s.total, piece);
  const float* so_far = start_of(s.so_far, piece);
  for (size_t o = s.outputs; o > 0; --o, y += y_step, so_far += so_far_step, total += total_step) {
    for (size_t t = 0; t < steps; t += width) {
      const Register value = f(load_register(y + t));
      store_register(y + t, value);
      if (accumulates) store_register(total + t, load_register(so_far + t) + value);
    }
  }
}

/// Row by row, through the layers' kernels.
void map_rows(const Stage& s, const StagePiece& piece) {
  for (size_t o = 0; o < s.outputs; ++o) {
    float* const y = start_of(s.y, piece) + o * s.y.pitch;
    const float* const x = start_of(s.x, piece) + o * s.x.pitch;
    const bool sloped = s.op == nn::Operator::prelu;
    const float* const other =
        sloped ? s.weights + o : start_of(s.other, piece) + o * s.other.pitch;
    if (s.kind == Stage::Kind::activate) {
      nn::activate(s.f, y, x, piece.steps, s.alpha);
    } else {
      kernels_for<nn::ArithmeticKernels, isa>().combine(s.op, y,
                                                        {{x, other}, {false, sloped}, piece.steps});
    }
  }
}

/// Keeps a ring's first piece and its copy alike, after a write to either.
[[gnu::noinline]] void mirror(const ChannelRows& rows, size_t count, const StagePiece& piece) {
  const size_t start = piece.starts[rows.ring], pitch = rows.pitch, ring = pitch - piece_steps;
  if (start >= piece_steps && start + piece.steps <= ring) return;
  const size_t from = start < piece_steps ? 0 : ring, to = ring - from;
  for (float* row = piece.memory + rows.offset; count > 0; --count, row += pitch) {
    NEUMA_UNROLL for (size_t t = 0; t < piece_steps; t += lanes)
        store(row + to + t, load(row + from + t));
  }
}

void run(const Stage* stages, size_t count, const StagePiece& piece) {
  for (size_t n = 0; n < count; ++n) {
    const Stage& s = stages[n];
    if (s.kind >= Stage::Kind::combine) {
      map_rows(s, piece);
    } else if (s.kind != Stage::Kind::input) {
      for (size_t o = 0; o < s.outputs;) o += multiply_from(s, piece, o);
    }
    if (s.activates && s.f == Function::tanh) {
      finish(s, piece, [](Register x) NEUMA_INLINE_LAMBDA { return rational_tanh(x); });
    } else if (s.activates) {
      const bool leaks = s.f == Function::leaky_relu;
      const float alpha = s.alpha;
      finish(s, piece, [&](Register x) NEUMA_INLINE_LAMBDA {
        return leaks ? (x > 0.0F ? x : alpha * x) : (x < 0.0F ? Register{} : x);
      });
    }
    if (s.y.ring > 0) mirror(s.y, s.outputs, piece);
    if (s.total.ring > 0) mirror(s.total, s.outputs, piece);
  }
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::NarrowKernels& neuma::kernels_for<neuma::nn::NarrowKernels, neuma::simd::isa>() {
  static constexpr nn::NarrowKernels table = {simd::run};
  return table;
}
