// Classes that form by themselves. Both methods repeat two steps: each row goes to its nearest
// centre, and each centre moves to a mean of rows.
#pragma once

#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

struct Clusters {
  Tensor centres;            // [clusters, features]
  std::vector<int> of_row;   // The nearest centre.
  double squared_error = 0;  // The sum over rows of the squared distance to it.
};

/// k-means: a centre is the mean of its own rows. The best of ten starts is kept, and the largest
/// cluster is number 0. There are fewer than `count` if there are fewer distinct rows.
Clusters k_means(const Tensor& x, std::size_t count, std::uint64_t seed = 1);

/// Kohonen's self-organising map. The centres stand on a square grid, and each also takes in the
/// rows of the centres around it, so that neighbours on the grid come to resemble each other.
struct SelfOrganisingMap {
  /// A `side` of zero gives about 5 sqrt(rows) centres.
  explicit SelfOrganisingMap(const Tensor& x, std::size_t side = 0);
  /// [rows, 2]: the cell of each row's nearest centre, and within it a lean towards the next ones.
  Tensor place(const Tensor& x) const;

  std::size_t side;
  Tensor centres;  // [side * side, features]; centre i is at (i % side, i / side).
};

}  // namespace neuma::nn
