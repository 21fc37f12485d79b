// The optimizer's step, on a stored gradient or on each tile of a product as it is made.
#pragma once

#include <neuma/nn/kernels/gemm_tiles.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::nn {
namespace {

/// Near the smallest floats, CPUs differ in what they flush to zero. State never gets there.
NEUMA_INLINE Vec zero_if_tiny(Vec x) { return select(abs(x) < 1e-30F, Vec(0.0F), x); }

/// Updates the 16 weights from i on by their gradient g.
struct AnyOptimizer {
  Update u;

  NEUMA_INLINE void operator()(size_t i, Vec g) const {
    const Vec w = load(u.w + i);
    g = fma(u.l2, w, u.gradient_scale * g);
    const Vec m = zero_if_tiny(fma(u.beta1, load(u.m + i), u.v == nullptr ? g : (1 - u.beta1) * g));
    store(u.m + i, m);
    Vec direction = m;
    if (u.v != nullptr) {
      const Vec v = zero_if_tiny(fma(u.beta2, load(u.v + i), (1 - u.beta2) * g * g));
      store(u.v + i, v);
      direction = m / (sqrt(v) + u.epsilon);
    }
    store(u.w + i, fma(-u.rate, direction, w * u.keep));
  }
};

/// Plain SGD has so little arithmetic that the terms it does without would be most of it.
struct PlainSgd {
  Update u;

  NEUMA_INLINE void operator()(size_t i, Vec g) const {
    const Vec m = zero_if_tiny(fma(u.beta1, load(u.m + i), g));
    store(u.m + i, m);
    store(u.w + i, fma(-u.rate, m, load(u.w + i)));
  }
};

/// Calls `body` with one of those.
template <class Body>
NEUMA_INLINE void with_update(const Update& u, const Body& body) {
  const bool is_plain = u.v == nullptr && u.gradient_scale == 1 && u.l2 == 0 && u.keep == 1;
  is_plain ? body(PlainSgd{u}) : body(AnyOptimizer{u});
}

/// `count` is a multiple of 16.
void update(const Update& u, const float* gradient, size_t first, size_t count) {
  with_update(u, [&](const auto& apply) NEUMA_INLINE_LAMBDA {
    for (size_t i = 0; i < count; i += lanes) apply(first + i, load(gradient + i));
  });
}

/// A tile of a gradient, which has yet to change the weights from `first` on.
struct TileGradient {
  const float* values = nullptr;  // Packed, with room for 8 rows.
  size_t first = 0, panel_step = 0, rows = 0, panels = 0;

  /// Calls `between()` after each Vec.
  template <class Apply, class Between>
  NEUMA_INLINE void use(const Apply apply, const Between& between) const {
    const TileGradient g = *this;
    for (size_t p = 0; p < g.panels; ++p) {
      for (size_t r = 0; r < g.rows; ++r) {
        apply(g.first + p * g.panel_step + r * lanes, load(g.values + (p * 8 + r) * lanes));
        between();
      }
    }
  }
};

template <int panels, class Apply>
[[gnu::noinline]] void tile_while_updating(const Operands& o, const TileGradient& before,
                                           const Apply& apply) {
  tile<Singles, 8, panels>(o, 0, 0, [&](const auto& step) NEUMA_INLINE_LAMBDA {
    before.use(apply, step);
    return before.rows * before.panels;
  });
}

/// Uses up the tile before, and makes the next. Where registers allow, the first goes on between
/// the steps of the second, whose FMAs leave the stores idle. Adam's division gains nothing by
/// that.
template <class Apply>
NEUMA_INLINE void use_and_run(const TileGradient& before, const Apply& apply, Tile run,
                              const Operands& o) {
  if constexpr (parts == 1 && std::is_same_v<Apply, PlainSgd>) {
    const bool has_time = before.rows * before.panels <= o.b.rows;
    if (has_time && run == Tile(tile<Singles, 8, 3>))
      return tile_while_updating<3>(o, before, apply);
    if (has_time && run == Tile(tile<Singles, 8, 2>))
      return tile_while_updating<2>(o, before, apply);
  }
  before.use(apply, [] {});
  run(o, 0, 0);
}

/// As `run_tiles`, but each tile is the gradient of the weights in c, and is used up at once.
void update_tiles(const Operands& o, const Update& u) {
  alignas(64) float gradient[8 * 8 * lanes];
  const Matrix c = o.c;
  Operands one = o;
  one.c = packed(gradient, 8, 0);
  one.ahead_step = most_rows(band) * band * sizeof(Vec) / (o.b.rows + 1) + 1;
  size_t turn = 0;
  TileGradient before;
  with_update(u, [&](const auto& apply) NEUMA_INLINE_LAMBDA {
    for_tiles(o, [&](Tile run, size_t i, size_t rows, size_t j, size_t panels) NEUMA_INLINE_LAMBDA {
      const size_t first = c.at(i, j) - u.w;
      // Tiles take turns to fetch the coming rows of each panel.
      turn = turn + 1 < panels ? turn + 1 : 0;
      one.ahead[0] = address_of(u.w, first + turn * c.panel_step + rows * lanes);
      one.ahead[1] = address_of(u.m, first + turn * c.panel_step + rows * lanes);
      one.a = o.a + i * o.a_row;
      one.b.data = o.b.at(0, j);
      one.c.columns = panels * lanes;
      use_and_run(before, apply, run, one);
      before = {gradient, first, c.panel_step, rows, panels};
    });
    before.use(apply, [] {});
  });
}

/// For a single sample the gradient of weight (i, j) is just a[i] b[j].
void update_by_outer_product(const Product& p) {
  const Matrix c = p.c;
  with_update(*p.update, [&](const auto& apply) NEUMA_INLINE_LAMBDA {
    const float* const a = p.a.data;
    for (size_t j = round_up(c.columns); j > 0;) {
      j -= lanes;
      const Vec b = load(p.b.data + j, c.columns - j);
      const size_t first = c.at(0, j) - p.update->w;
      for (size_t i = 0; i < c.rows; ++i) apply(first + i * lanes, fma(a[i], b, 0.0F));
    }
  });
}

/// The gradient of a bias: adds up the rows of a block of b, which starts at column j.
void add_b_sums(const Product& p, size_t j, const ConstMatrix& b) {
  if (p.b_sums != nullptr) kernels_for<VectorKernels, isa>().add_column_sums(p.b_sums + j, b);
}

}  // namespace
}  // namespace neuma::nn
