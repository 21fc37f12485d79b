#include <neuma/base/error.h>
#include <neuma/nn/classic/clusters.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/nn/classic/umap.h>
#include <neuma/tasks/map/map.h>

#include <algorithm>
#include <cmath>

namespace neuma::map {
namespace {

/// The components after these hold mostly noise, and cost time in every distance.
constexpr std::size_t most_dimensions = 50;

}  // namespace

Map::Map(Collection collection, const Options& options) : collection_(std::move(collection)) {
  const std::size_t pieces = collection_.files.size();
  check_piece_count(pieces);
  if (options.clusters > pieces)
    fail("cannot part ", counted(pieces, "piece"), " into ", options.clusters, " clusters");
  nn::Tensor points = collection_.weigh(collection_.rows);
  const nn::Pca pca(points, std::clamp<std::size_t>(points.columns(), 2, most_dimensions));
  points = pca.project(points);

  if (options.method == Method::umap) {
    places_ = nn::umap(points, {options.neighbours, options.seed});
    axis_titles_ = {"UMAP 1", "UMAP 2"};
  } else if (options.method == Method::som) {
    places_ = nn::SelfOrganisingMap(points).place(points);
    axis_titles_ = {"column of the self-organising map", "row"};
  } else {
    places_ = nn::Pca(points, 2).project(points);
    const auto percent = [&](std::size_t k) { return fixed(100 * pca.shares[k], 0); };
    axis_titles_ = {cat("component 1 (", percent(0), "% of the variance)"),
                    cat("component 2 (", percent(1), "%)")};
  }

  const std::size_t usual = std::clamp<std::size_t>(std::lround(std::sqrt(pieces / 2.0)), 1, 8);
  nn::Clusters clusters =
      nn::k_means(points, options.clusters > 0 ? options.clusters : usual, options.seed);
  cluster_of_ = std::move(clusters.of_row);
  const std::vector<nn::Neighbour> centres = nn::nearest_neighbours(clusters.centres, points, 1);
  typical_.resize(clusters.centres.rows(), {0, INFINITY});
  for (std::uint32_t i = 0; i < pieces; ++i) {
    nn::Neighbour& typical = typical_[cluster_of_[i]];
    if (centres[i].distance < typical.distance) typical = {i, centres[i].distance};
  }
}

std::vector<nn::Neighbour> Map::nearest(const nn::Tensor& row, std::size_t count) const {
  return nn::nearest_neighbours(collection_.weigh(collection_.rows), collection_.weigh(row), count);
}

}  // namespace neuma::map
