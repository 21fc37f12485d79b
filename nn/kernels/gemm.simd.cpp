// Cuts each form of the matrix product into blocks for the tiles. The gemm_*.h headers are parts of
// this file, and only it includes them.
#include <neuma/base/isa_extensions.h>
#include <neuma/nn/kernels/gemm_bf16.h>
#include <neuma/nn/kernels/gemm_packing.h>
#include <neuma/nn/kernels/gemm_updates.h>

namespace neuma::nn {
namespace {

/// c = start + a b, where b must be packed first.
[[gnu::noinline]] void multiply_packing(const Product& p) {
  alignas(64) float b_block[block_floats];
  for_blocks(p, block_depth, block_floats,
             [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
               pack_block(b_block, block_of_b(p, k, depth, j, columns), p.b_transposed);
               run_tiles(tiles_for<Singles>(), p.c.some_columns(j, columns),
                         p.a.some_columns(k, depth), packed(b_block, depth, columns), start);
             });
}

using UpdateTiles = void (*)(const Operands&, const Update&);

/// Runs the tiles of a^T b, for one block of b.
void run_transposed(Operands o, const Update* update, UpdateTiles use) {
  const auto run = [&] { use != nullptr ? use(o, *update) : run_tiles(o); };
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
    Operands o{tiles_for<Singles>(),  p.c.some_columns(0, whole), a.data, 1, a.row_step, b,
               k == 0 ? p.start : p.c};
    fetch_next_rows(o, p, k, true);
    run_tiles(o);
    add_b_sums(p, 0, b);
    o = {o.tiles, sliver, b.data + whole, 1, b.row_step, a, sliver};
    run_tiles(o);
  }
  for_sliver([&](float sum, size_t i, size_t j) { *p.c.at(i, j) = sum; });
  return k;
}

/// c = start + a^T b, or with `use`, the update of c by that gradient.
[[gnu::noinline]] void multiply_transposed_blocks(Product p, UpdateTiles use) {
  const size_t sliver = p.c.columns % lanes;
  if (p.a.rows > 2 * block_depth && !p.b.is_packed && sliver > 0 && sliver <= sliver_columns &&
      p.a.columns >= lanes && p.a.columns < slim_columns && p.a.row_step < slim_columns &&
      p.b.row_step < slim_columns) {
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
               pack_block(b_block, block_of_b(p, k, depth, j, columns), false);
               const ConstMatrix b = packed(b_block, depth, columns);
               add_b_sums(p, j, b);
               Operands o{tiles_for<Singles>(),
                          p.c.some_columns(j, columns),
                          p.a.row(k),
                          1,
                          p.a.row_step,
                          b,
                          start};
               fetch_next_rows(o, p, k, columns == p.b.columns);
               run_transposed(o, p.update, use);
             });
}

void transposed_product(const Product& p) { multiply_transposed_blocks(p, nullptr); }

void update_blocks(const Product& p) {
  p.a.rows == 1 ? update_by_outer_product(p) : multiply_transposed_blocks(p, update_tiles);
}

void multiply_blocks(const Product& p) {
  // Packing b pays only if many rows then use it, or if its own rows lie far apart.
  const bool b_ready =
      p.b.is_packed || (p.b.columns % lanes == 0 && (p.c.rows <= 8 || p.b.row_step <= 128));
  if (p.b_transposed || !b_ready) return multiply_packing(p);
  const Tile* const tiles = p.b_halves ? tiles_for<Halves>() : tiles_for<Singles>();
  if (p.c.rows <= most_rows(4)) return run_tiles(tiles, p.c, p.a, p.b, p.start);
  for_blocks(
      p, 1024, 1024 * 64, [&](size_t k, size_t depth, size_t j, size_t columns, ConstMatrix start) {
        const size_t next_columns =
            p.b.is_packed && depth == p.b.rows ? smaller(columns, p.b.columns - j - columns) : 0;
        run_tiles(tiles, p.c.some_columns(j, columns), p.a.some_columns(k, depth),
                  block_of_b(p, k, depth, j, columns), start,
                  divide_up(next_columns, lanes) * p.b.panel_step);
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
  static constexpr nn::WeightKernels table = {nn::transposed_product};
  return table;
}

template <>
const neuma::nn::UpdateKernels& neuma::kernels_for<neuma::nn::UpdateKernels, neuma::simd::isa>() {
  static constexpr nn::UpdateKernels table = {nn::update_blocks, nn::update};
  return table;
}

template <>
const neuma::nn::Bf16Kernels& neuma::kernels_for<neuma::nn::Bf16Kernels, neuma::simd::isa>() {
  return simd::isa == Isa::avx512 && has_extension(Extension::bf16)
             ? nn::bf16_kernels<nn::Bf16Pairs>
             : nn::bf16_kernels<nn::Singles>;
}
