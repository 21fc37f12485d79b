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

  /// One file holds all that a map needs, so that nothing is analysed again.
  void save(const std::string& path) const;
  /// The features stay in the file, which `nearest` reads; the collection has no `rows`.
  static Map load(const std::string& path);
  static bool is_saved_at(const std::string& path);

  const Collection& collection() const { return collection_; }
  /// [pieces, 2]
  const nn::Tensor& places() const { return places_; }
  /// From 1, the largest. Clusters are found among the features, whatever the layout.
  int cluster_of(std::size_t piece) const { return cluster_of_[piece] + 1; }
  /// The pieces nearest to a row of features, by the features and not by the layout.
  std::vector<nn::Neighbour> nearest(const nn::Tensor& row, std::size_t count) const;
  /// The same for one of the pieces, which is among them.
  std::vector<nn::Neighbour> nearest(std::size_t piece, std::size_t count) const;

  /// A few lines on each cluster.
  std::string text() const;
  /// `alike` are pieces to mark, as being nearest to the one named `like`.
  train::Page page(std::string_view like = "", std::span<const nn::Neighbour> alike = {}) const;

 private:
  static constexpr std::size_t block_pieces = 64;

  Map() = default;
  std::size_t blocks() const {
    return (collection_.files.size() + block_pieces - 1) / block_pieces;
  }
  /// The points, which are the weighed features, of some pieces in a row.
  nn::Tensor block(std::size_t n) const;
  void read_block(std::size_t n, nn::Tensor& block) const;
  std::vector<nn::Neighbour> nearest_to_point(const nn::Tensor& point, std::size_t count) const;
  void find_traits();
  /// For each cluster: its number, size, most typical piece, commonest labels and traits.
  train::TextRows describe_clusters() const;

  Collection collection_;
  nn::Tensor places_;
  std::vector<std::string> axis_titles_;
  std::vector<std::int32_t> cluster_of_;
  std::vector<std::int32_t> typical_;  // Each cluster's member nearest to its centre.
  std::vector<std::string> traits_;    // Of each cluster; empty where the features have no names.
  struct Saved {
    std::string path;  // Empty unless the map was loaded.
    std::uint64_t start;
    std::vector<std::int32_t> checksums;
  } saved_ = {};
};

}  // namespace neuma::map
