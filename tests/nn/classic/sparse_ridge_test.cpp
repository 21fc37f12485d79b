#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/nn/model_file.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

TEST_CASE("sparse ridge reaches the minimum that plain gradient descent finds") {
  constexpr std::size_t rows = 30, columns = 7, classes = 6;
  constexpr float penalty = 0.5F;
  Tensor x({rows, columns}, test::random_floats(rows * columns, 1));
  for (float& value : x) value = value > 0 ? value : 0;
  std::vector<int> labels;
  std::vector<float> weights;
  for (std::size_t i = 0; i < rows; ++i) {
    labels.push_back(static_cast<int>(i % classes));
    weights.push_back(0.5F + static_cast<float>(i % 4));
  }

  Tensor expected({rows, classes});
  for (std::size_t c = 0; c < classes; ++c) {
    float w[columns + 1] = {};  // The bias is last.
    for (int step = 0; step < 3000; ++step) {
      float gradient[columns + 1] = {};
      for (std::size_t i = 0; i < rows; ++i) {
        float& f = expected(i, c) = w[columns];
        for (std::size_t j = 0; j < columns; ++j) f += w[j] * x(i, j);
        const float error = weights[i] * (f - (i % classes == c ? 1.0F : 0.0F));
        for (std::size_t j = 0; j <= columns; ++j)
          gradient[j] += error * (j < columns ? x(i, j) : 1);
      }
      for (std::size_t j = 0; j <= columns; ++j) w[j] -= 0.01F * (gradient[j] + penalty * w[j]);
    }
  }

  const std::vector<SparseRow> sparse = sparse_rows(x);
  const auto fit = [&] {
    return SparseRidge::classifier(
        sparse, columns, labels, classes,
        {.penalty = penalty, .row_weights = weights, .tolerance = 1e-4F, .sharpness = 1});
  };
  ModelFile file;
  test::with_threads(1, [&] { file.add("ridge", fit()); });
  const ModelFile loaded = ModelFile::parse(file.bytes());
  const auto& ridge = loaded.part_as<SparseRidge>("ridge");
  CHECK(test::largest_difference(ridge.decisions(sparse), expected) < 0.01);
  test::with_threads(
      3, [&] { CHECK(test::largest_difference(fit().predict(x), ridge.predict(sparse)) == 0); });

  const SparseRow outside = {{columns, 1}};
  CHECK(test::fails_with("in a column below 7", [&] { ridge.predict({&outside, 1}); }));
  Part part = ridge.to_part();
  part.settings.set("columns", columns + 1);
  CHECK(test::fails_with("expected I8 of the shape [8, 6]", [&] { SparseRidge{part}; }));
}
