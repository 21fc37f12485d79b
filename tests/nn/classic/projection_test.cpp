#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/load.h>
#include <neuma/nn/classic/matrices.h>
#include <neuma/nn/classic/projection.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

TEST_CASE("the inverse factor whitens its matrix") {
  const Tensor x({600, 37}, test::random_floats(std::size_t{600} * 37, 1));
  const Tensor w = inverse_factor(gram(x), 3), white = transposed(dots(x, w));
  const Tensor data = dots(white, white), prior = dots(w, w);
  float worst = 0;
  for (std::size_t n = 0; n < data.size(); ++n)
    worst = std::max(worst, std::abs(data[n] + 3 * prior[n] - (n % 38 == 0 ? 1.0F : 0.0F)));
  CHECK(worst < 1e-5);
}

TEST_CASE("a projection ignores what its variations change, also after saving") {
  // Features 0 and 1 both tell the class, but each sample's variation has feature 1 reversed.
  Tensor rows({80, 6}, test::random_floats(480, 1));
  std::vector<std::span<const float>> spans;
  std::vector<std::size_t> originals;
  std::vector<int> labels;
  for (std::size_t i = 0; i < 80; i += 2) {
    const float side = labels.emplace_back(i / 2 % 2) == 0 ? -1 : 1;
    rows(i, 0) = side;
    rows(i, 1) = 3 * side;
    std::ranges::copy(rows.row(i), &rows(i + 1, 0));
    rows(i + 1, 1) *= -1;
    spans.insert(spans.end(), {rows.row(i), rows.row(i + 1)});
    originals.push_back(i);
  }
  const auto right_with = [&](float weight) {
    const Variation variations[] = {{0, weight}};
    const Projection projection(spans, {}, {variations, std::vector<float>(6, 10)});
    const KernelRidge ridge = KernelRidge::classifier(rows.select(originals), labels, 2,
                                                      {.gamma = 1, .projection = projection});
    const Tensor scores = ridge.predict(rows);
    CHECK(test::largest_difference(load_classic(ridge.to_part())->predict(rows), scores) == 0);
    int right = 0;
    for (std::size_t i = 1; i < 80; i += 2)
      right += static_cast<int>(argmax(scores.row(i))) == labels[i / 2];
    return right;
  };
  CHECK(right_with(0) < 10);
  CHECK(right_with(1) == 40);
}

}  // namespace
