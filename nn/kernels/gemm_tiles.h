// A product from the inside out: a tile of c in registers, a grid of tiles, and blocks of b that
// fit the second-level cache.
#pragma once

#include <neuma/nn/kernels/gemm_elements.h>
#include <neuma/nn/kernels/product.h>

#include <type_traits>

namespace neuma::nn {
namespace {

struct Operands;
using Tile = void (*)(const Operands&, size_t i, size_t j);

/// c = start + a b, where element (i, k) of a is at `a[i * a_row + k * a_depth]`, and all 16
/// columns of each panel of b can be read.
struct Operands {
  const Tile* tiles;  // The `tiles_for` the elements of a and b.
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
/// depth. `beside(step)` may take the first steps of depth, with other work between them, and says
/// how many.
template <class Elements, int rows, int panels, class Beside>
NEUMA_INLINE void tile(const Operands& o, size_t i, size_t j, const Beside& beside) {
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
  const auto step = [&]() NEUMA_INLINE_LAMBDA {
    if constexpr (rows >= 4) {
      fetch(ahead);
      fetch(ahead + apart);
    }
    Vec b_row[panels];
    NEUMA_UNROLL for (int p = 0; p < panels; ++p) b_row[p] =
        Elements::load_b(b + p * o.b.panel_step);
    NEUMA_UNROLL for (int r = 0; r < rows; ++r) {
      const Vec factor = a[r * o.a_row];
      NEUMA_UNROLL for (int p = 0; p < panels; ++p) sums[r][p] =
          Elements::multiply_add(factor, b_row[p], sums[r][p]);
    }
    a += o.a_depth;
    b += o.b.row_step;
    ahead += o.ahead_step;
  };
  for (size_t k = o.b.rows - beside(step); k > 0; --k) step();

  const Matrix c = o.c;
  float* to = c.at(i, j);
  NEUMA_UNROLL for (int r = 0; r < rows; ++r, to += c.row_step) {
    NEUMA_UNROLL for (int p = 0; p < panels; ++p) {
      float* const place = to + p * c.panel_step;
      p + 1 < panels ? store(place, sums[r][p]) : store(place, sums[r][p], last_columns);
    }
  }
}

template <class Elements, int rows, int panels>
[[gnu::noinline]] void tile(const Operands& o, size_t i, size_t j) {
  tile<Elements, rows, panels>(o, i, j, [](const auto& /*step*/) { return size_t{0}; });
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

/// Floats have tiles of every height. The other elements make do with a few, to compile faster.
template <class Elements, int rows, int panels>
consteval Tile tile_if_used() {
  constexpr bool is_usual =
      rows == 1 || rows == 2 || rows == 4 || rows == most_rows(1) || rows == most_rows(2);
  if constexpr (rows <= most_rows(panels) && panels <= most_panels(rows) &&
                (is_usual || std::is_same_v<Elements, Singles>)) {
    return tile<Elements, rows, panels>;
  } else {
    return nullptr;
  }
}

constexpr size_t tile_number(size_t rows, size_t panels) { return (rows - 1) * 8 + panels - 1; }

template <class Elements, int... n>
NEUMA_INLINE const Tile* tiles_for(std::integer_sequence<int, n...> /*all*/) {
  static constexpr Tile tiles[] = {tile_if_used<Elements, n / 8 + 1, n % 8 + 1>()...};
  return tiles;
}

template <class Elements>
NEUMA_INLINE const Tile* tiles_for() {
  return tiles_for<Elements>(std::make_integer_sequence<int, 64>());
}

/// The size of the next piece, if `left` is to be cut into pieces of at most `most`: the last two
/// are evened out, since a small one would run slowly.
NEUMA_INLINE size_t next_piece(size_t left, size_t most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

/// Calls `visit(tile, i, rows, j, panels)` for each tile of c. Rows of a stay in the first-level
/// cache.
template <class Visit>
NEUMA_INLINE void for_tiles(const Operands& o, const Visit& visit) {
  const Matrix& c = o.c;
  const size_t all_panels = divide_up(c.columns, lanes);
  // Of the widest tiles, a taller and narrower one reads less of b, unless it leaves a sliver.
  const bool taller = parts == 1 && c.rows > most_rows(4) && all_panels != 4;
  const size_t widest = next_piece(all_panels, taller ? band : most_panels(c.rows));
  if (widest == 0) return;
  const size_t tallest = most_rows(widest);
  for (size_t i = 0, rows = 0; i < c.rows; i += rows) {
    rows = next_piece(c.rows - i, tallest);
    while (o.tiles[tile_number(rows, widest)] == nullptr) --rows;
    for (size_t p = 0, panels = 0; p < all_panels; p += panels) {
      panels = next_piece(all_panels - p, widest);
      visit(o.tiles[tile_number(rows, panels)], i, rows, p * lanes, panels);
    }
  }
}

void run_tiles(Operands& o) {
  for_tiles(o, [&](Tile run, size_t i, size_t /*rows*/, size_t j, size_t /*panels*/) {
    run(o, i, j);
    for (std::uintptr_t& address : o.ahead) address += o.ahead_step * o.b.rows;
  });
}

/// Roughly how many tiles c has.
NEUMA_INLINE size_t count_tiles(const Matrix& c) {
  constexpr size_t tile_floats = parts == 1 ? most_rows(band) * band * lanes : most_rows(1) * lanes;
  return c.rows * round_up(c.columns) / tile_floats;
}

/// The bytes per step of depth at which all the tiles of c between them fetch `floats`. Zero if
/// that would take more than a cache line a step, or crowd the cache.
NEUMA_INLINE size_t pace_of_fetching(size_t floats, const Matrix& c, size_t depth) {
  const size_t pace = divide_up(floats * sizeof(float), count_tiles(c) * depth + 1);
  return pace <= 64 && floats <= 65536 ? pace : 0;
}

/// `next_floats` after the end of b are fetched meanwhile.
void run_tiles(const Tile* tiles, Matrix c, ConstMatrix a, ConstMatrix b, ConstMatrix start,
               size_t next_floats = 0) {
  Operands o{tiles, c, a.data, a.row_step,
             1,     b, start,  {address_of(a.data, 0), address_of(a.data, 0)}};
  if (next_floats > 0) {
    o.ahead[0] = address_of(b.data, divide_up(b.columns, lanes) * b.panel_step);
    o.ahead[1] = o.ahead[0] + next_floats / 2 * sizeof(float);
    o.ahead_step = pace_of_fetching(next_floats / 2, c, b.rows);
  }
  run_tiles(o);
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
  const size_t panel_size = round_up(deepest, 2) * lanes;
  const size_t widest =
      all_panels * panel_size <= floats ? all_panels : floats / panel_size / band * band;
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

NEUMA_INLINE ConstMatrix block_of_b(const Product& p, size_t k, size_t depth, size_t j,
                                    size_t columns) {
  return p.b_transposed ? p.b.some_rows(j, columns).some_columns(k, depth)
                        : p.b.some_rows(k, depth).some_columns(j, columns);
}

/// The most floats of b that are packed at a time, on the stack.
constexpr size_t block_floats = block_depth * 192;

}  // namespace
}  // namespace neuma::nn
