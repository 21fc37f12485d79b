// The product with its operands rounded to bfloat16: b a block at a time, and a strip by strip,
// just before the tiles read it. An odd depth gains a step of zeros, on every CPU.
#pragma once

#include <neuma/nn/kernels/gemm_packing.h>
#include <neuma/nn/kernels/gemm_updates.h>

namespace neuma::nn {
namespace {

template <class Elements>
constexpr size_t words_for(size_t depth) {
  return round_up(depth, 2) / Elements::depth;
}

/// For a matrix whose depth runs along its rows. Those of `to` are filled up to 32 steps.
template <class Elements>
[[gnu::noinline]] ConstMatrix round_along(float* to, const ConstMatrix& source) {
  const ConstMatrix from = source;
  const size_t row_step = words_for<Elements>(round_up(from.columns, 2 * lanes));
  for (size_t i = 0; i < from.rows; ++i) {
    const float* x = from.row(i);
    float* place = to + i * row_step;
    size_t left = from.columns;
    for (; left >= 2 * lanes; left -= 2 * lanes) {
      Elements::store_along(place, load(x), load(x + from.panel_step));
      x += 2 * from.panel_step;
      place += words_for<Elements>(2 * lanes);
    }
    if (left > 0)
      Elements::store_along(place, load(x, left),
                            left > lanes ? load(x + from.panel_step, left - lanes) : 0.0F);
  }
  return row_major<const float>(to, from.rows, words_for<Elements>(from.columns), row_step);
}

/// For a matrix whose depth runs down its columns.
template <class Elements>
[[gnu::noinline]] void round_down(const Matrix& target, const ConstMatrix& source) {
  const Matrix to = target;
  const ConstMatrix from = source;
  for (size_t first = 0; first < from.rows; first += lanes) {
    const size_t end = smaller(first + lanes, from.rows);
    for_lanes(from.columns, [&](size_t j, size_t n) NEUMA_INLINE_LAMBDA {
      for (size_t k = first; k < end; k += 2) {
        fetch(address_of(from.at(k, j), lanes * from.row_step));
        fetch(address_of(from.at(k, j), (lanes + 1) * from.row_step));
        Elements::store_down(to.at(k / Elements::depth, j), to.row_step, load(from.at(k, j), n),
                             k + 1 < end ? load(from.at(k + 1, j), n) : 0.0F);
      }
    });
  }
}

/// Rounds b, or its transpose, into panels.
template <class Elements>
ConstMatrix pack_rounded(float* to, const ConstMatrix& b, bool transposed) {
  const Matrix result = transposed ? packed(to, words_for<Elements>(b.columns), b.rows)
                                   : packed(to, words_for<Elements>(b.rows), b.columns);
  if (!transposed) round_down<Elements>(result, b);
  constexpr size_t piece = 8 * lanes;
  alignas(64) float rows[lanes * piece];
  for (size_t j = 0; transposed && j < b.rows; j += lanes) {
    for (size_t k = 0; k < b.columns; k += piece) {
      const ConstMatrix some =
          b.some_rows(j, smaller(lanes, b.rows - j)).some_columns(k, smaller(piece, b.columns - k));
      pack_block(result.at(k / Elements::depth, j), round_along<Elements>(rows, some), true);
    }
  }
  return result;
}

/// Rounding waits for memory, unless the tiles before have fetched its rows. Each takes two of
/// `long_rows` while it computes, and drops them from that. `short_rows` are fetched between tiles.
void run_tiles_fetching(Operands o, ConstMatrix& long_rows, const ConstMatrix& short_rows) {
  const size_t share = short_rows.rows / (count_tiles(o.c) + 1) + 1;
  const size_t pace = long_rows.columns * sizeof(float) / (o.b.rows + 1) + 1;
  size_t fetched = 0;
  for_tiles(o, [&](Tile run, size_t i, size_t /*rows*/, size_t j, size_t /*panels*/) {
    for (const size_t end = smaller(fetched + share, short_rows.rows); fetched < end; ++fetched) {
      for (size_t k = 0; k < short_rows.columns; k += lanes)
        __builtin_prefetch(short_rows.at(fetched, k), 0, 2);
    }
    o.ahead_step = 0;
    if (long_rows.rows >= 2) {
      o.ahead_step = pace;
      for (size_t n = 0; n < 2; ++n)
        o.ahead[n] = address_of(long_rows.data, n * long_rows.row_step);
      long_rows = long_rows.some_rows(2, long_rows.rows - 2);
    }
    run(o, i, j);
  });
}

/// c = start + a b, or the update of c by it, for a block of b that is rounded already.
template <class Elements>
void multiply_strips(const Product& p, ConstMatrix next_b) {
  constexpr size_t wide_strip = 3 * lanes;
  alignas(64) float a_block[block_depth * wide_strip];
  const size_t strip = p.a_transposed ? wide_strip : most_rows(1);
  const auto strip_at = [&](size_t i) {
    const size_t count = smaller(strip, p.c.rows - i);
    return p.a_transposed ? p.a.some_columns(i, count) : p.a.some_rows(i, count);
  };
  Operands o{tiles_for<Elements>(),
             p.c,
             a_block,
             1,
             strip,
             p.b,
             p.start,
             {address_of(a_block, 0), address_of(a_block, 0)}};
  for (size_t i = 0; i < p.c.rows; i += strip) {
    o.c = p.c.some_rows(i, smaller(strip, p.c.rows - i));
    if (p.start.data != nullptr) o.start = p.start.some_rows(i, o.c.rows);
    if (p.a_transposed) {
      round_down<Elements>(row_major(a_block, p.b.rows, strip), strip_at(i));
    } else {
      o.a_row = round_along<Elements>(a_block, strip_at(i)).row_step;
      o.a_depth = 1;
    }
    const bool is_last = i + strip >= p.c.rows;
    ConstMatrix next_a = is_last ? ConstMatrix() : strip_at(i + strip);
    if (p.update != nullptr) {
      update_tiles(o, *p.update);
    } else if (p.a_transposed) {
      run_tiles_fetching(o, next_b, next_a);
    } else {
      const bool adds = !is_last && p.start.data == p.c.data;
      run_tiles_fetching(o, next_a,
                         adds ? p.start.some_rows(i + strip, next_a.rows) : ConstMatrix());
    }
  }
}

template <class Elements>
void multiply_rounded(const Product& p) {
  alignas(64) float b_block[block_floats];
  // A wider block means that a is rounded less often, and a deeper one that c is read less often.
  const size_t whole_width =
      p.b_rounded ? block_depth : block_floats / round_up(p.c.columns + 1) / 8 * 8;
  const size_t words = whole_width < block_depth / Elements::depth
                           ? block_depth / Elements::depth
                           : smaller(whole_width, block_depth);
  for_blocks(p, words * Elements::depth, block_floats * Elements::depth,
             [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
               Product block = p;
               block.c = p.c.some_columns(j, columns);
               block.a = p.a_transposed ? p.a.some_rows(k, depth) : p.a.some_columns(k, depth);
               block.start = start;
               if (p.b_rounded) {
                 block.b = p.b.some_rows(k / Elements::depth, words_for<Elements>(depth))
                               .some_columns(j, columns);
               } else {
                 const ConstMatrix b = block_of_b(p, k, depth, j, columns);
                 block.b = pack_rounded<Elements>(b_block, b, p.b_transposed);
                 add_b_sums(p, j, b);
               }
               const size_t next_depth = p.a_transposed ? smaller(depth, p.a.rows - k - depth) : 0;
               multiply_strips<Elements>(
                   block, next_depth > 0 ? block_of_b(p, k + depth, next_depth, j, columns)
                                         : ConstMatrix());
             });
}

template <class Elements>
constexpr Bf16Kernels bf16_kernels = {multiply_rounded<Elements>, pack_rounded<Elements>};

}  // namespace
}  // namespace neuma::nn
