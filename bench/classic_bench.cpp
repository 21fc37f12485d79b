#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/clusters.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/nn/classic/umap.h>
#include <neuma/train/shap.h>

#include <benchmark/benchmark.h>

namespace {

using namespace neuma;

/// Four overlapping Gaussian classes in 26 dimensions.
struct Blobs {
  Blobs(std::size_t rows, std::uint64_t seed) : x({rows, 26}), labels(rows) {
    Random random(0);
    nn::Tensor centres({4, 26});
    for (float& value : centres) value = 0.45 * random.normal();
    random = Random(seed);
    for (std::size_t i = 0; i < rows; ++i) {
      labels[i] = i % 4;
      for (std::size_t d = 0; d < 26; ++d) x(i, d) = centres(i % 4, d) + random.normal();
    }
  }
  nn::Tensor x;
  std::vector<int> labels;
};

nn::Svm svm(const Blobs& data) {
  return nn::Svm::classifier(
      data.x, data.labels, 4,
      {.cost = 10, .gamma = 1 / 26.F, .cache_bytes = std::size_t{2000} << 20});
}
nn::Trees forest(const Blobs& data) { return nn::Trees::forest_classifier(data.x, data.labels, 4); }
nn::Trees boosting(const Blobs& data) {
  return nn::Trees::boosted_classifier(data.x, data.labels, 4);
}

nn::Tensor umap(const Blobs& data) { return nn::umap(data.x); }
nn::Clusters k_means(const Blobs& data) { return nn::k_means(data.x, 8); }
nn::SelfOrganisingMap som(const Blobs& data) { return nn::SelfOrganisingMap(data.x); }

/// 1,600 rows of length 1, with about 5,000 of 300,000 columns each. As with n-grams, the first
/// columns are in most rows and the last in few; each class favours a quarter of them a little.
void sparse_svm_fit(benchmark::State& state) {
  Random random(1);
  std::vector<nn::SparseRow> rows(1600);
  std::vector<int> labels(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    labels[i] = i % 4;
    for (std::uint32_t column = 0; column < 300'000; column += 1 + random.below(column / 500 + 1)) {
      const double size = random.uniform(0, 0.025) * (column % 4 == i % 4 ? 1.05 : 1);
      rows[i].push_back({column, static_cast<float>(size)});
    }
  }
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(nn::SparseSvm::classifier(rows, 300'000, labels, 4, {.cost = 10}));
  }
}

void tree_shap(benchmark::State& state) {
  const nn::Trees model = forest(Blobs(1600, 1));
  const Blobs unseen(100, 2);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(train::tree_shap(model, unseen.x));
}

template <auto train, std::size_t rows>
void fit(benchmark::State& state) {
  const Blobs data(rows, 1);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(train(data));
}

template <auto train, std::size_t rows>
void predict(benchmark::State& state) {
  static const auto model = train(Blobs(rows, 1));
  const Blobs unseen(rows, 2);
  with_workers([&] {
    for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(model.predict(unseen.x));
  });
}

BENCHMARK(fit<svm, 3200>)->Name("svm_fit_3200")->UseRealTime();
BENCHMARK(fit<svm, 20000>)->Name("svm_fit_20000")->UseRealTime();
BENCHMARK(predict<svm, 3200>)->Name("svm_predict_3200")->UseRealTime();
BENCHMARK(predict<svm, 20000>)->Name("svm_predict_20000")->UseRealTime();
BENCHMARK(fit<forest, 3200>)->Name("forest_fit_3200")->UseRealTime();
BENCHMARK(predict<forest, 3200>)->Name("forest_predict_3200")->UseRealTime();
BENCHMARK(fit<boosting, 20000>)->Name("boosting_fit_20000")->UseRealTime();
BENCHMARK(predict<boosting, 20000>)->Name("boosting_predict_20000")->UseRealTime();
BENCHMARK(fit<umap, 1600>)->Name("umap_1600")->UseRealTime();
BENCHMARK(fit<umap, 17000>)->Name("umap_17000")->UseRealTime();
BENCHMARK(fit<k_means, 17000>)->Name("k_means_17000")->UseRealTime();
BENCHMARK(fit<som, 17000>)->Name("som_17000")->UseRealTime();
BENCHMARK(sparse_svm_fit)->Name("sparse_svm_fit_1600")->UseRealTime();
BENCHMARK(tree_shap)->Name("tree_shap_100")->UseRealTime();

}  // namespace
