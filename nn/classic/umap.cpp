#include <neuma/base/host.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/kernels.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/umap.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

struct Link {
  std::uint32_t from, to;
  float weight;
};

/// Row i's links to its neighbours weigh exp(-(distance - nearest) / scale), with the scale at
/// which they sum to log2 of the neighbours. So sparse and dense regions are tied equally well.
void weigh_links(std::uint32_t i, std::span<const Neighbour> neighbours, std::span<Link> links) {
  double nearest = 0;
  double mean = 0;
  std::vector<double> distances;
  for (const auto [index, distance] : neighbours) {
    if (index == i || distances.size() == links.size()) continue;
    links[distances.size()] = {i, index, 1};
    distances.push_back(distance);
    mean += distance / links.size();
    if (nearest == 0) nearest = distance;
  }
  if (mean == 0) return;
  const double wanted = math::log(neighbours.size()) / math::ln2;
  double low = mean / 1000;
  double high = mean * 10;
  for (int round = 0; round < 14; ++round) {
    const double scale = std::sqrt(low * high);
    double total = 0;
    for (std::size_t k = 0; k < links.size(); ++k) {
      total += links[k].weight = math::exp(-std::max(distances[k] - nearest, 0.0) / scale);
    }
    (total > wanted ? high : low) = scale;
  }
}

/// Each link in both directions, weighing a + b - a b: the chance that either end chose the other.
std::vector<Link> link_neighbours(const Tensor& x, std::size_t count) {
  const std::vector<Neighbour> neighbours = nearest_neighbours(x, x, count);
  const std::size_t each = count - 1;
  std::vector<Link> chosen(x.rows() * each);
  for_blocks(x.rows(), 256, [&](std::size_t begin, std::size_t end) {
    for (auto i = begin; i < end; ++i)
      weigh_links(i, {&neighbours[i * count], count}, {&chosen[i * each], each});
  });
  std::vector<Link> links;
  for (const auto [from, to, weight] : chosen) {
    float back = -1;
    for (const Link& other : std::span(&chosen[to * each], each)) {
      if (other.to == from) back = other.weight;
    }
    links.push_back({from, to, back < 0 ? weight : weight + back - weight * back});
    if (back < 0) links.push_back({to, from, weight});
  }
  return links;
}

/// One principal component, from 0 to 10, with a little noise to part equal rows.
Floats starting_places(const Tensor& plane, std::size_t axis, Random& random) {
  Floats places(plane.rows());
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = plane(i, axis);
  const auto [least, most] = std::minmax_element(places.begin(), places.end());
  const double origin = *least;
  const double scale = *most > *least ? 10 / (*most - origin) : 0;
  for (float& place : places) place = (place - origin) * scale + random.uniform(0, 1e-3);
  return places;
}

}  // namespace

Tensor umap(const Tensor& x, const UmapOptions& options) {
  check_features(x);
  check_range("the number of neighbours", options.neighbours, 2, 200);
  const std::size_t rows = x.rows();
  Tensor plane = Pca(x, 2).project(x);
  if (rows < 4) return plane;  // A plane holds three points exactly.

  Random random(options.seed);
  std::vector<Link> links = link_neighbours(x, std::min(options.neighbours, rows));
  random.shuffle(links);  // Links that are handled together then seldom share a point.
  Floats across = starting_places(plane, 0, random);
  Floats up = starting_places(plane, 1, random);
  across.resize(rows + 16);
  up.resize(rows + 16);

  const int epochs = rows <= 10'000 ? 500 : 200;
  std::vector<std::uint32_t> from(links.size() + 1);
  std::vector<std::uint32_t> to(links.size() + 1);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    check_stop();
    // A link of weight w acts in a share w of the epochs.
    std::size_t due = 0;
    for (const Link& link : links) {
      from[due] = link.from;
      to[due] = link.to;
      due += static_cast<int>((epoch + 1) * link.weight) > static_cast<int>(epoch * link.weight);
    }
    for (std::size_t i = rows; i < rows + 16; ++i) {
      across[i] = across[i - rows];
      up[i] = up[i - rows];
    }
    const float rate = 1 - static_cast<float>(epoch) / epochs;
    kernels<FittingKernels>().umap_epoch({across.data(), up.data(), rows}, from.data(), to.data(),
                                         due, rate, random.bits());
  }
  for (std::size_t i = 0; i < rows; ++i) {
    plane(i, 0) = across[i];
    plane(i, 1) = up[i];
  }
  return plane;
}

}  // namespace neuma::nn
