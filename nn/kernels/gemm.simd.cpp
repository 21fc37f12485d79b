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
  __builtin_prefetch(reinterpret_cast<const void*>(address));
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

/// Blocks of b are cut at multiples of this many panels.
constexpr size_t band = 3;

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
  // Of the widest tiles, a taller and narrower one reads less of b, unless it leaves a sliver.
  const bool taller = parts == 1 && c.rows > most_rows(4) && all_panels != 4;
  const size_t widest = next_piece(all_panels, taller ? band : most_panels(c.rows));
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
  constexpr size_t tile_floats = parts == 1 ? most_rows(band) * band * lanes : most_rows(1) * lanes;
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
  one.ahead_step = most_rows(band) * band * sizeof(Vec) / (o.b.rows + 1) + 1;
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

/// Writes the transpose of a square of 16 x 16.
NEUMA_INLINE void transpose_square(float* to, const float* from, size_t row_step) {
  for (size_t n = 0; n < size_t{parts} * parts; ++n) {
    const size_t i = n / parts * width;
    const size_t j = n % parts * width;
    Register square[width];
    NEUMA_UNROLL for (size_t r = 0; r < width; ++r) {
      square[r] = *reinterpret_cast<const Unaligned*>(from + (i + r) * row_step + j);
    }
    transpose(square);
    NEUMA_UNROLL for (size_t r = 0; r < width; ++r) {
      *reinterpret_cast<Unaligned*>(to + (j + r) * lanes + i) = square[r];
    }
  }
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
      // A square at an edge goes by way of padded copies.
      const bool whole = columns == lanes && i + lanes <= from.rows;
      alignas(64) float edge[2][lanes * lanes];
      for (size_t r = 0; !whole && r < lanes; ++r) {
        store(edge[0] + r * lanes, i + r < from.rows ? load(from.at(i + r, j), columns) : 0.0F);
      }
      transpose_square(whole ? target.at(j, i) : edge[1], whole ? from.at(i, j) : edge[0],
                       whole ? from.row_step : lanes);
      if (!whole) __builtin_memcpy(target.at(j, i), edge[1], columns * lanes * sizeof(float));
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
  const size_t widest = all_panels * lanes * deepest <= floats
                            ? all_panels
                            : floats / deepest / (band * lanes) * band;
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

/// The most floats of b that are packed at a time, on the stack.
constexpr size_t block_floats = block_depth * 192;

/// c = start + a b, where b must be packed first.
[[gnu::noinline]] void multiply_packing(const Product& p) {
  alignas(64) float b_block[block_floats];
  for_blocks(p, block_depth, block_floats,
             [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
               pack_block(b_block,
                          p.b_transposed ? p.b.some_rows(j, columns).some_columns(k, depth)
                                         : p.b.some_rows(k, depth).some_columns(j, columns),
                          p.b_transposed);
               run_tiles(p.c.some_columns(j, columns), p.a.some_columns(k, depth),
                         packed(b_block, depth, columns), start);
             });
}

/// Runs the tiles of a^T b, for one block of b.
void run_transposed(Operands o, const Update* update) {
  const auto run = [&] { update != nullptr ? update_tiles(o, *update) : run_tiles(o); };
  if (o.b.rows <= 64 || o.a_depth < 128) return run();

  // Columns of a are copied side by side: far-apart rows would compete for a few cache sets.
  constexpr size_t strip = 3 * lanes;
  alignas(64) float a_block[block_depth * strip];
  const Operands all = o;
  o.a = a_block;
  o.a_depth = strip;
  for (size_t i = 0; i < all.c.rows; i += strip) {
    o.c = all.c.some_rows(i, smaller(strip, all.c.rows - i));
    if (all.start.data != nullptr) o.start = all.start.some_rows(i, o.c.rows);
    for (size_t k = 0; k < o.b.rows; ++k) {
      for_lanes(o.c.rows, [&](size_t r, size_t count) {
        store(a_block + k * strip + r, load(all.a + k * all.a_depth + i + r, count));
      });
    }
    run();
  }
}

/// Has the tiles of a^T b, from row k of both on, fetch the next rows of a, and those of b if they
/// are no longer and all needed.
void fetch_next_rows(Operands& o, const Product& p, size_t k, bool all_of_b) {
  const size_t depth = o.b.rows;
  o.ahead[0] = address_of(p.a.row(k), depth * p.a.row_step);
  o.ahead[1] = all_of_b && p.b.row_step <= p.a.row_step
                   ? address_of(p.b.row(k), depth * p.b.row_step)
                   : o.ahead[0];
  if (k + depth < p.a.rows) o.ahead_step = pace_of_fetching(depth * p.a.row_step, o.c, depth);
}

void add_b_sums(const Product& p, size_t j, const ConstMatrix& b) {
  if (p.b_sums != nullptr) kernels_for<VectorKernels, isa>().add_column_sums(p.b_sums + j, b);
}

/// The widest a and b, and the most columns beyond b's whole panels, that `multiply_slim` takes.
constexpr size_t slim_columns = 128, sliver_columns = 6;

/// c = start + a^T b, where a few columns of b would take a whole panel. Those are computed as
/// (b^T a)^T, whose lanes run along a. Nothing is packed, so the last rows of a and b, past which a
/// vector must not read, are left out. Returns how many rows it took.
size_t multiply_slim(const Product& p) {
  const size_t whole = p.c.columns / lanes * lanes;
  alignas(64) float memory[sliver_columns * slim_columns];
  const Matrix sliver = row_major(memory, p.c.columns - whole, p.c.rows, slim_columns);
  const auto for_sliver = [&](const auto& visit) {
    for (size_t j = 0; j < sliver.rows; ++j) {
      for (size_t i = 0; i < sliver.columns; ++i) visit(sliver.row(j)[i], i, whole + j);
    }
  };
  for_sliver([&](float& sum, size_t i, size_t j) {
    sum = p.start.data != nullptr ? *p.start.at(i, j) : 0;
  });
  size_t k = 0;
  for (; k + block_depth < p.a.rows; k += block_depth) {
    const ConstMatrix a = p.a.some_rows(k, block_depth);
    const ConstMatrix b = p.b.some_rows(k, block_depth);
    Operands o{p.c.some_columns(0, whole), a.data, 1, a.row_step, b, k == 0 ? p.start : p.c};
    fetch_next_rows(o, p, k, true);
    run_tiles(o);
    add_b_sums(p, 0, b);
    o = {sliver, b.data + whole, 1, b.row_step, a, sliver};
    run_tiles(o);
  }
  for_sliver([&](float sum, size_t i, size_t j) { *p.c.at(i, j) = sum; });
  return k;
}

/// c = start + a^T b, or the update of c by that gradient.
void multiply_transposed_blocks(const Product& product) {
  Product p = product;
  if (p.update != nullptr && p.a.rows == 1) return update_by_outer_product(p);
  const size_t sliver = p.c.columns % lanes;
  if (p.a.rows > 2 * block_depth && !p.b.is_packed && sliver > 0 && sliver <= sliver_columns &&
      p.a.columns >= lanes && p.a.row_step < slim_columns && p.b.row_step < slim_columns) {
    const size_t done = multiply_slim(p);
    p.a = p.a.some_rows(done, p.a.rows - done);
    p.b = p.b.some_rows(done, p.b.rows - done);
    p.start = p.c;
  }

  alignas(64) float b_block[block_floats];
  // An update takes one band of panels at a time, to sweep through their weights in order.
  const size_t floats = p.update != nullptr ? (p.a.rows + 1) * band * lanes : block_floats;
  for_blocks(p, block_depth, floats,
             [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
               pack_block(b_block, p.b.some_rows(k, depth).some_columns(j, columns), false);
               const ConstMatrix b = packed(b_block, depth, columns);
               add_b_sums(p, j, b);
               Operands o{p.c.some_columns(j, columns), p.a.row(k), 1, p.a.row_step, b, start};
               fetch_next_rows(o, p, k, columns == p.b.columns);
               run_transposed(o, p.update);
             });
}

void multiply_blocks(const Product& p) {
  // Packing b pays only if many rows then use it, or if its own rows lie far apart.
  const bool b_ready =
      p.b.is_packed || (p.b.columns % lanes == 0 && (p.c.rows <= 8 || p.b.row_step <= 128));
  if (p.b_transposed || !b_ready) return multiply_packing(p);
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
  static constexpr nn::GemmKernels table = {nn::multiply_blocks, nn::pack_block};
  return table;
}

template <>
const neuma::nn::WeightKernels& neuma::kernels_for<neuma::nn::WeightKernels, neuma::simd::isa>() {
  static constexpr nn::WeightKernels table = {nn::multiply_transposed_blocks, nn::update};
  return table;
}
