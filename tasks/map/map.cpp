#include <neuma/base/error.h>
#include <neuma/nn/classic/clusters.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/nn/classic/training_data.h>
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
  cluster_of_.assign(clusters.of_row.begin(), clusters.of_row.end());
  const std::vector<nn::Neighbour> centres = nn::nearest_neighbours(clusters.centres, points, 1);
  typical_.resize(clusters.centres.rows());
  std::vector<float> least(typical_.size(), INFINITY);
  for (std::size_t i = 0; i < pieces; ++i) {
    if (centres[i].distance >= least[cluster_of_[i]]) continue;
    least[cluster_of_[i]] = centres[i].distance;
    typical_[cluster_of_[i]] = static_cast<std::int32_t>(i);
  }
  find_traits();
}

nn::Tensor Map::block(std::size_t n) const {
  const std::size_t first = n * block_pieces, features = collection_.layout.group_ends.back();
  nn::Tensor points({std::min(block_pieces, collection_.files.size() - first), features});
  if (!saved_.path.empty()) {
    read_block(n, points);
    return points;
  }
  std::copy_n(collection_.rows.row(first).data(), points.size(), points.data());
  return collection_.weigh(std::move(points));
}

std::vector<nn::Neighbour> Map::nearest_to_point(const nn::Tensor& point, std::size_t count) const {
  std::vector<nn::Neighbour> all;
  for (std::size_t n = 0; n < blocks(); ++n) {
    for (const nn::Neighbour found : nn::nearest_neighbours(point, block(n), 1))
      all.push_back({static_cast<std::uint32_t>(all.size()), found.distance});
  }
  std::ranges::stable_sort(all, {}, &nn::Neighbour::distance);
  all.resize(std::min(count, all.size()));
  return all;
}

std::vector<nn::Neighbour> Map::nearest(const nn::Tensor& row, std::size_t count) const {
  nn::check_width(row, collection_.layout.group_ends.back());
  return nearest_to_point(collection_.weigh(row), count);
}

std::vector<nn::Neighbour> Map::nearest(std::size_t piece, std::size_t count) const {
  if (piece >= collection_.files.size())
    fail("expected a piece under ", collection_.files.size(), ", found ", piece);
  const std::size_t row = piece % block_pieces;
  return nearest_to_point(block(piece / block_pieces).select({&row, 1}), count);
}

}  // namespace neuma::map
