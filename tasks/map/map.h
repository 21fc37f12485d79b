// A collection laid out in a plane and parted into clusters, without any labels.
//
//     const map::Map chart(map::read_collection(files, map::Kind::midi));
//     chart.page().save("map.html");
#pragma once

#include <neuma/nn/classic/neighbours.h>
#include <neuma/tasks/map/collection.h>
#include <neuma/train/report/page.h>

namespace neuma::map {

enum class Method { umap, pca, som };

struct Options {
  Method method = Method::umap;
  std::size_t clusters = 0;  // Zero: sqrt(pieces / 2), but at most 8.
  std::size_t neighbours = 15;
  std::uint64_t seed = 1;
};

class Map {
 public:
  explicit Map(Collection collection, const Options& options = {});

  const Collection& collection() const { return collection_; }
  /// [pieces, 2]
  const nn::Tensor& places() const { return places_; }
  /// From 1, the largest. Clusters are found among the features, whatever the layout.
  int cluster_of(std::size_t piece) const { return cluster_of_[piece] + 1; }
  /// The pieces nearest to a row of features, by the features and not by the layout.
  std::vector<nn::Neighbour> nearest(const nn::Tensor& row, std::size_t count) const;

  /// A few lines on each cluster.
  std::string text() const;
  /// `alike` are pieces to mark, as being nearest to the one named `like`.
  train::Page page(std::string_view like = "", std::span<const nn::Neighbour> alike = {}) const;

 private:
  /// For each cluster: its number, size, most typical piece, commonest labels and traits.
  train::TextRows describe_clusters() const;

  Collection collection_;
  nn::Tensor places_;
  std::vector<std::string> axis_titles_;
  std::vector<int> cluster_of_;
  std::vector<nn::Neighbour> typical_;  // Each cluster's member nearest to its centre.
};

}  // namespace neuma::map
