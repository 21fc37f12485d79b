// The matrix product, from the inside out: a tile of c in registers, a grid of tiles, and blocks of
// b that fit the second-level cache.
#include <neuma/base/simd.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::nn {
namespace {

using namespace simd;
using std::size_t;

/// c = start + a b, where element (i, k) of a is at `a[i * a_row + k * a_depth]`, and all 16
/// columns of each panel of b can be read.
struct Operands {
  Matrix c;
  const float* a;
  size_t a_row, a_depth;
  ConstMatrix b, start;
  /// Two runs of memory that are needed next. A tile fetches `ahead_step` bytes of each per step of
  /// depth, so that they arrive while it computes.
  std::uintptr_t ahead[2] = {};
  size_t ahead_step = 0;
};

NEUMA_INLINE std::uintptr_t address_of(const float* array, size_t i) {
  return reinterpret_cast<std::uintptr_t>(array) + i * sizeof(float);
}

[[maybe_unused]] NEUMA_INLINE void fetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

/// Keeps `rows` x `panels` Vecs of c, from row i and column j on, in registers along the whole
/// depth.
template <int rows, int panels>
[[gnu::noinline]] void tile(const Operands& o, size_t i, size_t j) {
  const size_t last_columns = o.c.columns - j - (panels - 1) * lanes;
  Vec sums[rows][panels];
  if (o.start.data == nullptr) {
    NEUMA_UNROLL for (int n = 0; n < rows * panels; ++n) sums[n / panels][n % panels] = 0.0F;
  } else {
    const float* start = o.start.at(i, j);
    NEUMA_UNROLL for (int r = 0; r < rows; ++r, start += o.start.row_step) {
      NEUMA_UNROLL for (int p = 0; p < panels; ++p) {
        const float* const from = start + p * o.start.panel_step;
        sums[r][p] = p + 1 < panels ? load(from) : load(from, last_columns);
      }
    }
  }

  // A deep tile has time to fetch its own place in c.
  for (int r = 0; rows >= 4 && o.b.rows >= 48 && r < rows; ++r) {
    NEUMA_UNROLL for (int p = 0; p < panels; ++p)
        __builtin_prefetch(o.c.at(i + r, j) + p * o.c.panel_step);
  }
  const float* a = o.a + i * o.a_row;
  const float* b = o.b.at(0, j);
  std::uintptr_t ahead = o.ahead[0];
  const std::uintptr_t apart = o.ahead[1] - ahead;
  for (size_t k = o.b.rows; k > 0; --k, a += o.a_depth, b += o.b.row_step, ahead += o.ahead_step) {
    if constexpr (rows >= 4) {
      fetch(ahead);
      fetch(ahead + apart);
    }
    Vec b_row[panels];
    NEUMA_UNROLL for (int p = 0; p < panels; ++p) b_row[p] = load(b + p * o.b.panel_step);
    NEUMA_UNROLL for (int r = 0; r < rows; ++r) {
      const Vec factor = a[r * o.a_row];
      NEUMA_UNROLL for (int p = 0; p < panels; ++p) sums[r][p] = fma(factor, b_row[p], sums[r][p]);
    }
  }

  const Matrix c = o.c;
  float* to = c.at(i, j);
  NEUMA_UNROLL for (int r = 0; r < rows; ++r, to += c.row_step) {
    NEUMA_UNROLL for (int p = 0; p < panels; ++p) {
      float* const place = to + p * c.panel_step;
      p + 1 < panels ? store(place, sums[r][p]) : store(place, sums[r][p], last_columns);
    }
  }
}

/// The rows that fit in the registers beside one row of b and one factor.
constexpr size_t most_rows(size_t panels) {
  const size_t fit = (registers - 1) / (parts * panels);
  return fit < 2 || panels > 4 ? 1 : smaller<size_t>(fit - 1, 8);
}

/// A single row needs more panels to hide the latency of its sums.
constexpr size_t most_panels(size_t rows) {
  if (rows == 1) return smaller(8, registers / parts / 2);
  return parts == 1 ? 4 : rows <= most_rows(2) ? 2 : 1;
}

using Tile = void (*)(const Operands&, size_t, size_t);

template <int rows, int panels>
consteval Tile tile_if_used() {
  if constexpr (rows <= most_rows(panels) && panels <= most_panels(rows)) {
    return tile<rows, panels>;
  } else {
    return nullptr;
  }
}

template <int... n>
NEUMA_INLINE Tile tile_of(size_t rows, size_t panels, std::integer_sequence<int, n...> /*all*/) {
  static constexpr Tile tiles[] = {tile_if_used<n / 8 + 1, n % 8 + 1>()...};
  return tiles[(rows - 1) * 8 + panels - 1];
}

/// The size of the next piece, if `left` is to be cut into pieces of at most `most`: the last two
/// are evened out, since a small one would run slowly.
NEUMA_INLINE size_t next_piece(size_t left, size_t most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

/// Calls `visit(i, rows, j, panels)` for each tile of c. Rows of a stay in the first-level cache.
template <class Visit>
NEUMA_INLINE void for_tiles(const Matrix& c, const Visit& visit) {
  const size_t all_panels = divide_up(c.columns, lanes);
  const size_t widest = next_piece(all_panels, most_panels(c.rows));
  if (widest == 0) return;
  const size_t tallest = most_rows(widest);
  for (size_t i = 0, rows = 0; i < c.rows; i += rows) {
    rows = next_piece(c.rows - i, tallest);
    for (size_t p = 0, panels = 0; p < all_panels; p += panels) {
      panels = next_piece(all_panels - p, widest);
      visit(i, rows, p * lanes, panels);
    }
  }
}

NEUMA_INLINE void run_tile(const Operands& o, size_t i, size_t rows, size_t j, size_t panels) {
  tile_of(rows, panels, std::make_integer_sequence<int, 64>())(o, i, j);
}

void run_tiles(Operands& o) {
  for_tiles(o.c, [&](size_t i, size_t rows, size_t j, size_t panels) {
    run_tile(o, i, rows, j, panels);
    for (std::uintptr_t& address : o.ahead) address += o.ahead_step * o.b.rows;
  });
}

/// The bytes per step of depth at which all the tiles of c between them fetch `floats`. Zero if
/// that would take more than a cache line a step, or crowd the cache.
NEUMA_INLINE size_t pace_of_fetching(size_t floats, const Matrix& c, size_t depth) {
  constexpr size_t tile_floats = parts == 1 ? most_rows(4) * 4 * lanes : most_rows(1) * lanes;
  const size_t pace =
      divide_up(floats * sizeof(float), c.rows * round_up(c.columns) / tile_floats * depth + 1);
  return pace <= 64 && floats <= 65536 ? pace : 0;
}

/// `next_floats` after the end of b are fetched meanwhile.
void run_tiles(Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start, size_t next_floats = 0) {
  Operands o{c, a.data, a.row_step, 1, b, start, {address_of(a.data, 0), address_of(a.data, 0)}};
  if (next_floats > 0) {
    o.ahead[0] = address_of(b.data, packed_size(b.rows, b.columns));
    o.ahead[1] = o.ahead[0] + next_floats / 2 * sizeof(float);
    o.ahead_step = pace_of_fetching(next_floats / 2, c, b.rows);
  }
  run_tiles(o);
}

/// Near the smallest floats, CPUs differ in what they flush to zero. State never gets there.
NEUMA_INLINE Vec zero_if_tiny(Vec x) { return select(abs(x) < 1e-30F, Vec(0.0F), x); }

/// Calls `body(apply)`, where `apply(i, g)` updates the 16 weights from i on by their gradient g.
template <class Body>
NEUMA_INLINE void with_update(const Update u, const Body& body) {
  if (u.v == nullptr && u.gradient_scale == 1 && u.l2 == 0 && u.keep == 1) {
    // Plain SGD has so little arithmetic that the terms it does without would be most of it.
    return body([&](size_t i, Vec g) NEUMA_INLINE_LAMBDA {
      const Vec m = zero_if_tiny(fma(u.beta1, load(u.m + i), g));
      store(u.m + i, m);
      store(u.w + i, fma(-u.rate, m, load(u.w + i)));
    });
  }
  body([&](size_t i, Vec g) NEUMA_INLINE_LAMBDA {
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
  });
}

/// `count` is a multiple of 16.
void update(const Update& u, const float* gradient, size_t first, size_t count) {
  with_update(u, [&](const auto& apply) NEUMA_INLINE_LAMBDA {
    for (size_t i = 0; i < count; i += lanes) apply(first + i, load(gradient + i));
  });
}

/// As `run_tiles`, but each tile is the gradient of the weights in c, and is used up at once.
void update_tiles(const Operands& o, const Update& u) {
  alignas(64) float gradient[8 * 8 * lanes];
  const Matrix c = o.c;
  Operands one = o;
  one.c = packed(gradient, 8, 0);
  one.ahead_step = most_rows(4) * 4 * sizeof(Vec) / (o.b.rows + 1) + 1;
  size_t turn = 0;
  with_update(u, [&](const auto& apply) NEUMA_INLINE_LAMBDA {
    for_tiles(c, [&](size_t i, size_t rows, size_t j, size_t panels) NEUMA_INLINE_LAMBDA {
      const size_t first = c.at(i, j) - u.w;
      // Tiles take turns to fetch the coming rows of each panel.
      turn = turn + 1 < panels ? turn + 1 : 0;
      one.ahead[0] = address_of(u.w, first + turn * c.panel_step + rows * lanes);
      one.ahead[1] = address_of(u.m, first + turn * c.panel_step + rows * lanes);
      one.a = o.a + i * o.a_row;
      one.b.data = o.b.at(0, j);
      one.c.columns = panels * lanes;
      run_tile(one, 0, rows, 0, panels);
      for (size_t p = 0; p < panels; ++p) {
        for (size_t r = 0; r < rows; ++r)
          apply(first + p * c.panel_step + r * lanes, load(gradient + (p * 8 + r) * lanes));
      }
    });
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

void pack_block(float* to, const ConstMatrix& source, bool transposed) {
  const ConstMatrix from = source;
  if (!transposed) {
    const Matrix target = packed(to, from.rows, from.columns);
    for (size_t i = 0; i < from.rows; ++i) {
      for_lanes(from.columns,
                [&](size_t j, size_t n) { store(target.at(i, j), load(from.at(i, j), n)); });
    }
    return;
  }
  const Matrix target = packed(to, from.columns, from.rows);
  for (size_t j = 0; j < from.columns; j += lanes) {
    const size_t columns = smaller(from.columns - j, lanes);
    for (size_t i = 0; i < from.rows; i += lanes) {
      Vec square[lanes];
      const bool whole = columns == lanes && i + lanes <= from.rows;
      alignas(64) float edge[lanes * lanes];
      for (size_t r = 0; !whole && r < lanes; ++r) {
        store(edge + r * lanes, i + r < from.rows ? load(from.at(i + r, j), columns) : 0.0F);
      }
      const ConstMatrix in = whole ? row_major(from.at(i, j), lanes, lanes, from.row_step)
                                   : row_major<const float>(edge, lanes, lanes);
      float* out = whole ? target.at(j, i) : edge;
      NEUMA_UNROLL for (size_t r = 0; r < lanes; ++r) square[r] = load(in.row(r));
      transpose(square);
      NEUMA_UNROLL for (size_t r = 0; r < lanes; ++r) store(out + r * lanes, square[r]);
      if (!whole) __builtin_memcpy(target.at(j, i), edge, columns * lanes * sizeof(float));
    }
  }
}

/// Calls `visit(k, depth, j, columns, start)` for blocks of b of at most `floats` elements. After
/// the first block of depth, the sums go on from what c holds.
template <class Visit>
NEUMA_INLINE void for_blocks(const Product& p, size_t most_depth, size_t floats,
                             const Visit& visit) {
  const size_t all_depth = p.a_transposed ? p.a.rows : p.a.columns;
  const size_t deepest =
      all_depth <= most_depth
          ? all_depth
          : divide_up(all_depth, divide_up(all_depth, most_depth) * lanes) * lanes;
  const size_t all_panels = divide_up(p.c.columns, lanes);
  const size_t widest =
      all_panels * lanes * deepest <= floats ? all_panels : floats / deepest / 64 * 4;
  for (size_t done = 0, panels = 0; done < all_panels; done += panels) {
    panels = next_piece(all_panels - done, widest);
    // An update goes from the last weights to the first. It then starts on those that the forward
    // pass left in the cache, and leaves there those that the next one starts on.
    const size_t j = lanes * (p.update != nullptr ? all_panels - done - panels : done);
    const size_t columns = smaller(panels * lanes, p.c.columns - j);
    ConstMatrix start = p.start.data == nullptr ? p.start : p.start.some_columns(j, columns);
    size_t k = 0;
    do {
      visit(k, smaller(deepest, all_depth - k), j, columns, start);
      start = p.c.some_columns(j, columns);
      k += deepest;
    } while (k < all_depth);
  }
}

/// Where b must be packed first, or a read down its columns. Only this path has large stack
/// buffers.
[[gnu::noinline]] void multiply_with_copies(const Product& p) {
  constexpr size_t block_floats = block_depth * 192;
  alignas(64) float b_block[block_floats];
  alignas(64) float a_block[block_depth * 3 * lanes];
  // A fused update takes four panels at a time, to sweep through their weights in order.
  const size_t floats = p.update != nullptr ? (p.a.rows + 1) * 4 * lanes : block_floats;
  for_blocks(p, block_depth, floats,
             [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
               pack_block(b_block,
                          p.b_transposed ? p.b.some_rows(j, columns).some_columns(k, depth)
                                         : p.b.some_rows(k, depth).some_columns(j, columns),
                          p.b_transposed);
               const ConstMatrix b = packed(b_block, depth, columns);
               const Matrix c = p.c.some_columns(j, columns);
               if (!p.a_transposed) return run_tiles(c, p.a.some_columns(k, depth), b, start);

               if (p.b_sums != nullptr)
                 kernels_for<VectorKernels, isa>().add_column_sums(p.b_sums + j, b);
               Operands o{c, p.a.row(k), 1, p.a.row_step, b, start};
               // The next rows of a are fetched meanwhile, and those of b if they are no longer and
               // all needed.
               o.ahead[0] = address_of(p.a.row(k), depth * p.a.row_step);
               const bool fetch_b = columns == p.b.columns && p.b.row_step <= p.a.row_step;
               o.ahead[1] = fetch_b ? address_of(p.b.row(k), depth * p.b.row_step) : o.ahead[0];
               if (k + depth < p.a.rows)
                 o.ahead_step = pace_of_fetching(depth * p.a.row_step, c, depth);
               const auto run = [&] {
                 p.update != nullptr ? update_tiles(o, *p.update) : run_tiles(o);
               };
               if (depth <= 64 || p.a.row_step < 128) return run();

               // Columns of a are copied side by side: far-apart rows would compete for a few cache
               // sets.
               constexpr size_t strip = 3 * lanes;
               for (size_t i = 0; i < c.rows; i += strip) {
                 const size_t rows = smaller(strip, c.rows - i);
                 for (size_t n = 0; n < depth; ++n) {
                   const float* from = p.a.row(k + n) + i;
                   for_lanes(rows, [&](size_t r, size_t count) {
                     store(a_block + n * strip + r, load(from + r, count));
                   });
                 }
                 o.c = c.some_rows(i, rows);
                 o.a = a_block;
                 o.a_depth = strip;
                 if (start.data != nullptr) o.start = start.some_rows(i, rows);
                 run();
               }
             });
}

void multiply_blocks(const Product& p) {
  if (p.update != nullptr && p.a.rows == 1) return update_by_outer_product(p);
  // Packing b pays only if many rows then use it, or if its own rows lie far apart.
  const bool b_ready =
      p.b.is_packed || (p.b.columns % lanes == 0 && (p.c.rows <= 8 || p.b.row_step <= 128));
  if (p.a_transposed || p.b_transposed || !b_ready) return multiply_with_copies(p);
  if (p.c.rows <= most_rows(4)) return run_tiles(p.c, p.a, p.b, p.start);
  for_blocks(
      p, 1024, 1024 * 64, [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
        const size_t next_columns =
            p.b.is_packed && depth == p.b.rows ? smaller(columns, p.b.columns - j - columns) : 0;
        run_tiles(p.c.some_columns(j, columns), p.a.some_columns(k, depth),
                  p.b.some_rows(k, depth).some_columns(j, columns), start,
                  packed_size(depth, next_columns));
      });
}

}  // namespace
}  // namespace neuma::nn

template <>
const neuma::nn::GemmKernels& neuma::kernels_for<neuma::nn::GemmKernels, neuma::simd::isa>() {
  static constexpr nn::GemmKernels table = {nn::multiply_blocks, nn::pack_block, nn::update};
  return table;
}
