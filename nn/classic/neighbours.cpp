#include <neuma/base/isa.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/kernels.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

/// Keeps the smallest of `squares` in order. Few are below the worst one kept, and a kernel skips
/// the others.
void keep_nearest(const FittingKernels& loops, std::span<const float> squares,
                  std::span<Neighbour> kept) {
  for (std::size_t i = 0; i < squares.size(); ++i) {
    if (i >= kept.size()) {
      i += loops.first_below(&squares[i], squares.size() - i, kept.back().distance);
      if (i >= squares.size()) break;
    }
    std::size_t place = std::min(i, kept.size() - 1);
    for (; place > 0 && kept[place - 1].distance > squares[i]; --place)
      kept[place] = kept[place - 1];
    kept[place] = {static_cast<std::uint32_t>(i), squares[i]};
  }
  for (Neighbour& neighbour : kept) neighbour.distance = std::sqrt(neighbour.distance);
}

}  // namespace

std::vector<Neighbour> nearest_neighbours(const Tensor& points, const Tensor& queries,
                                          std::size_t count) {
  check_width(queries, points.columns());
  count = std::min(count, points.rows());
  std::vector<Neighbour> found(queries.rows() * count);
  if (found.empty()) return found;
  constexpr std::size_t together = 8;
  const FittingKernels& loops = kernels<FittingKernels>();
  const Points packed(points);
  for_blocks(queries.rows(), 256, [&](std::size_t begin, std::size_t end) {
    Floats squares(together * packed.stride());
    for (std::size_t first = begin; first < end; first += together) {
      const std::size_t rows = std::min(together, end - first);
      packed.compare(Measure::squared_distance, queries.row(first).data(), rows, squares.data());
      for (std::size_t i = 0; i < rows; ++i) {
        keep_nearest(loops, {&squares[i * packed.stride()], packed.size()},
                     {&found[(first + i) * count], count});
      }
    }
  });
  return found;
}

}  // namespace neuma::nn
