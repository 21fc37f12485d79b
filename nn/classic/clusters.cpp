#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/ranking.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/clusters.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/nn/classic/points.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

Clusters assign(const Tensor& x, Tensor centres) {
  Clusters clusters{std::move(centres)};
  for (const Neighbour nearest : nearest_neighbours(clusters.centres, x, 1)) {
    clusters.of_row.push_back(nearest.index);
    clusters.squared_error += nearest.distance * nearest.distance;
  }
  return clusters;
}

/// For each centre, the sum of its rows and then their number: [centres, features + 1].
std::vector<double> sum_members(const Tensor& x, const Clusters& clusters) {
  const std::size_t features = x.columns();
  std::vector<double> sums(clusters.centres.rows() * (features + 1));
  for (std::size_t i = 0; i < x.rows(); ++i) {
    double* sum = &sums[clusters.of_row[i] * (features + 1)];
    for (std::size_t d = 0; d < features; ++d) sum[d] += x(i, d);
    ++sum[features];
  }
  return sums;
}

/// The means that `sums` stand for. A centre without rows stays where it is.
Tensor moved(Tensor centres, std::span<const double> sums) {
  const std::size_t features = centres.columns();
  for (std::size_t c = 0; c < centres.rows(); ++c) {
    const double* sum = &sums[c * (features + 1)];
    for (std::size_t d = 0; sum[features] > 0 && d < features; ++d)
      centres(c, d) = sum[d] / sum[features];
  }
  return centres;
}

/// Arthur and Vassilvitskii, "k-means++": each centre is a row, drawn in proportion to its squared
/// distance from the centres so far.
Tensor spread_centres(const Tensor& x, const Points& points, std::size_t count, Random& random) {
  std::vector<std::size_t> chosen = {random.below(x.rows())};
  std::vector<float> nearest(x.rows(), INFINITY);
  std::vector<double> running(x.rows());
  Floats squares(points.stride());
  while (chosen.size() < count) {
    points.compare(Measure::squared_distance, x.row(chosen.back()).data(), 1, squares.data());
    double total = 0;
    for (std::size_t i = 0; i < x.rows(); ++i) {
      nearest[i] = std::min(nearest[i], squares[i]);
      running[i] = total += nearest[i];
    }
    const auto drawn = std::upper_bound(running.begin(), running.end(), random.uniform() * total);
    if (drawn == running.end()) break;
    chosen.push_back(drawn - running.begin());
  }
  return x.select(chosen);
}

Clusters numbered_by_size(const Tensor& x, const Clusters& clusters) {
  std::vector<float> sizes(clusters.centres.rows());
  for (const int cluster : clusters.of_row) ++sizes[cluster];
  std::vector<std::size_t> order = largest_first(sizes);
  while (sizes[order.back()] == 0) order.pop_back();
  return assign(x, clusters.centres.select(order));
}

/// Blurs `sums`, which is [side, side, ...], with a Gaussian along the axis whose cells are `step`
/// apart.
std::vector<double> blurred(const std::vector<double>& sums, std::size_t side, std::size_t step,
                            double radius) {
  const std::size_t width = sums.size() / (side * side);
  std::vector<double> weights(side);
  for (std::size_t i = 0; i < side; ++i) weights[i] = math::exp(-0.5 * i * i / (radius * radius));
  std::vector<double> result(sums.size());
  for (std::size_t cell = 0; cell < side * side; ++cell) {
    const std::size_t own = cell / step % side;
    for (std::size_t other = 0; other < side; ++other) {
      const double weight = weights[std::max(own, other) - std::min(own, other)];
      const double* from = &sums[(cell - own * step + other * step) * width];
      for (std::size_t d = 0; d < width; ++d) result[cell * width + d] += weight * from[d];
    }
  }
  return result;
}

/// A grid on the plane of the first two principal components, which is already in order.
Tensor flat_grid(const Tensor& x, std::size_t side) {
  const Pca pca(x, 2);
  const Tensor plane = pca.project(x);
  const double reach[2] = {
      std::sqrt(spread_of(plane, 2).variance),
      std::sqrt(spread_of(std::span<const float>(plane).subspan(1), 2).variance)};
  Tensor centres({side * side, x.columns()});
  for (std::size_t cell = 0; cell < side * side; ++cell) {
    const std::size_t row = cell / side;
    const double across = reach[0] * (4.0 * (cell % side) / (side - 1) - 2);
    const double up = reach[1] * (4.0 * row / (side - 1) - 2);
    for (std::size_t d = 0; d < x.columns(); ++d) {
      centres(cell, d) = pca.mean[d] + across * pca.axes(0, d) + up * pca.axes(1, d);
    }
  }
  return centres;
}

}  // namespace

Clusters k_means(const Tensor& x, std::size_t count, std::uint64_t seed) {
  check_features(x);
  check_range("the number of clusters", count, 1, 1000);
  const Points points(x);
  std::vector<Clusters> runs(10);
  parallel_job(runs.size(), [&](std::size_t run) {
    Random random(seed, run);
    Clusters& clusters = runs[run] = assign(x, spread_centres(x, points, count, random));
    for (double before = INFINITY; clusters.squared_error < before * (1 - 1e-5);) {
      before = clusters.squared_error;
      clusters = assign(x, moved(clusters.centres, sum_members(x, clusters)));
    }
  });
  const auto better = [](const Clusters& a, const Clusters& b) {
    return a.squared_error < b.squared_error;
  };
  return numbered_by_size(x, *std::min_element(runs.begin(), runs.end(), better));
}

SelfOrganisingMap::SelfOrganisingMap(const Tensor& x, std::size_t wanted_side)
    : side(wanted_side > 0 ? wanted_side : std::ceil(std::sqrt(5 * std::sqrt(x.rows())))) {
  check_features(x);
  check_range("the side of the map", side, 2, 100);
  centres = flat_grid(x, side);
  constexpr int rounds = 40;
  constexpr double last_radius = 0.6;
  for (int round = 1; round <= rounds; ++round) {
    // The neighbourhood shrinks from a third of the map to less than a cell.
    const double radius =
        last_radius * math::pow(side / 3.0 / last_radius, 1 - 1.0 * round / rounds);
    const std::vector<double> sums = sum_members(x, assign(x, centres));
    centres = moved(centres, blurred(blurred(sums, side, 1, radius), side, side, radius));
  }
}

Tensor SelfOrganisingMap::place(const Tensor& x) const {
  const std::vector<Neighbour> nearest = nearest_neighbours(centres, x, 1);
  Tensor places({x.rows(), 2});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const std::size_t cell = nearest[i].index;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::size_t step = axis == 0 ? 1 : side;
      const std::size_t own = cell / step % side;
      const std::size_t before = own > 0 ? cell - step : cell;
      const std::size_t after = own + 1 < side ? cell + step : cell;
      // How far the row lies from its centre in the direction in which the grid runs there.
      double along = 0;
      double square = 1e-30;
      for (std::size_t d = 0; d < x.columns(); ++d) {
        const double direction = (centres(after, d) - centres(before, d)) * step / (after - before);
        along += direction * (x(i, d) - centres(cell, d));
        square += direction * direction;
      }
      places(i, axis) = own + 0.49 * math::tanh(2 * along / square);
    }
  }
  return places;
}

}  // namespace neuma::nn
