#include <neuma/base/eigen.h>
#include <neuma/base/isa.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/clusters.h>
#include <neuma/nn/classic/moments.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/nn/classic/umap.h>
#include <neuma/tests/nn/classic/expected.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;
using namespace neuma::test;

namespace {

double distance(std::span<const float> a, std::span<const float> b) {
  double sum = 0;
  for (std::size_t d = 0; d < a.size(); ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return std::sqrt(sum);
}

/// Row i lies in blob i % 6. Each blob is far out on an axis of its own, so no plane parts them
/// all.
Tensor blobs() {
  Random random(1);
  Tensor x({300, 9});
  for (float& value : x) value = random.normal();
  for (std::size_t i = 0; i < x.rows(); ++i) x(i, i % 6) += 12;
  return x;
}

/// The rows whose nearest other row on the map is from another blob.
int strays(const Tensor& map) {
  const std::vector<Neighbour> nearest = nearest_neighbours(map, map, 2);
  int count = 0;
  for (std::size_t i = 0; i < map.rows(); ++i)
    count += nearest[2 * i + 1].index % 6 != i % 6 ? 1 : 0;
  return count;
}

}  // namespace

TEST_CASE_FIXTURE(ClassicData, "PCA equals scikit-learn's") {
  const Pca pca(x, 3);
  CHECK(largest_difference(pca.project(unseen), expected("pca")) < 1e-5);
  CHECK(largest_difference(pca.shares, expected("pca_shares")) < 1e-6);
}

TEST_CASE_FIXTURE(ClassicData, "PCA finds the same components in wide rows") {
  // Sixty-four copies of each column, at an eighth of the size, keep all distances.
  const auto widen = [](const Tensor& narrow) {
    Tensor wide({narrow.rows(), 64 * 5});
    for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = narrow[i / 64] / 8;
    return wide;
  };
  Tensor noisy = widen(x);
  const std::vector<float> noise = random_floats(noisy.size(), 1);
  for (std::size_t i = 0; i < noisy.size(); ++i) noisy[i] += noise[i] / 100;
  CHECK(largest_difference(Pca(widen(x), 3).project(widen(unseen)), expected("pca")) < 1e-3);
  CHECK(largest_difference(Pca(noisy, 3).project(widen(unseen)), expected("pca")) < 0.03);
}

TEST_CASE("eigenvectors rebuild a matrix of low rank") {
  constexpr std::size_t size = 37;
  const std::vector<double> matrix =
      second_moments(Tensor({20, size}, random_floats(20 * size, 1)));
  const Eigensystem eigen = decompose_symmetric(matrix, size);
  double worst = 0;
  for (std::size_t i = 0; i < size * size; ++i) {
    double sum = 0;
    for (std::size_t k = 0; k < 20; ++k) {
      sum +=
          eigen.values[k] * eigen.vectors[k * size + i / size] * eigen.vectors[k * size + i % size];
    }
    worst = std::fmax(worst, std::abs(sum - matrix[i]));
  }
  CHECK(worst < 1e-13);
}

TEST_CASE_FIXTURE(ClassicData, "nearest neighbours equal a plain search, far from the origin too") {
  for (float& value : x) value += 10'000;
  for (float& value : unseen) value += 10'000;
  for_each_isa([&] {
    const std::vector<Neighbour> found = nearest_neighbours(x, unseen, 4);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const double own = distance(x.row(found[i].index), unseen.row(i / 4));
      std::size_t nearer = 0;
      for (std::size_t j = 0; j < x.rows(); ++j)
        nearer += distance(x.row(j), unseen.row(i / 4)) < own ? 1 : 0;
      CHECK(nearer == i % 4);
      CHECK(found[i].distance == doctest::Approx(own));
    }
  });
}

TEST_CASE("k-means finds the blobs") {
  const Clusters clusters = k_means(blobs(), 6);
  for (std::size_t i = 6; i < 300; ++i) CHECK(clusters.of_row[i] == clusters.of_row[i % 6]);
  CHECK(clusters.squared_error == doctest::Approx(294 * 9).epsilon(0.1));
  CHECK(k_means(Tensor({4, 1}, {5, 2, 2, 2}), 3).of_row == std::vector{1, 0, 0, 0});
}

TEST_CASE("UMAP and the self-organising map part blobs that PCA cannot") {
  const Tensor x = blobs();
  CHECK(strays(Pca(x, 2).project(x)) > 10);
  CHECK(strays(SelfOrganisingMap(x).place(x)) == 0);
  const Tensor map = umap(x);
  CHECK(strays(map) == 0);
  if (active_isa() == Isa::baseline) return;
  for_each_isa([&] {
    if (active_isa() != Isa::baseline)
      with_threads(3, [&] { CHECK(largest_difference(umap(x), map) == 0); });
  });
}

TEST_CASE("the self-organising map keeps the order of a line") {
  Tensor line({200, 2});
  for (std::size_t i = 0; i < 200; ++i) line(i, 0) = line(i, 1) = i;
  const Tensor places = SelfOrganisingMap(line, 8).place(line);
  for (std::size_t i = 30; i < 200; i += 30) CHECK(places(i, 0) > places(i - 30, 0));
}

TEST_CASE("maps of very few or equal rows are finite") {
  for (const std::size_t rows : {1, 2, 4, 5, 40}) {
    for (const Tensor& x : {Tensor({rows, 3}), Tensor({rows, 1}, random_floats(rows, 1))}) {
      for (const Tensor& map : {umap(x), SelfOrganisingMap(x).place(x)}) {
        CHECK(largest_difference(map, Tensor({rows, 2})) < 1000);
      }
      CHECK(k_means(x, 3).of_row.size() == rows);
    }
  }
}
