#include <neuma/base/isa.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/splits.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

TEST_CASE("histograms give the split that one column at a time gives") {
  Random random(1);
  Tensor x({400, 7});
  std::vector<Gradient> gradients;
  std::vector<std::uint32_t> rows;
  for (std::uint32_t i = 0; i < x.rows(); ++i) {
    for (std::size_t f = 0; f < 3; ++f) x(i, f) = random.below(f == 0 ? 5 : 1000);
    if (const std::size_t hot = random.below(5); hot < 4) x(i, 3 + hot) = 1;
    const float noise = random.uniform(-1, 1);
    gradients.push_back(
        {noise + (x(i, 1) > 900 ? 2 : 0) + x(i, 5), static_cast<float>(random.uniform())});
    rows.push_back(i);
  }
  const BinnedFeatures binned(x);
  REQUIRE(binned.columns.size() == 4);
  CHECK((binned.columns[3].is_bundle && binned.columns[3].bins == 5));
  const FixedPoint fixed = fixed_point_for(x.rows(), {4, 1});
  const BinnedRows data{binned.table(), 4, gradients.data(), fixed};
  constexpr std::size_t few = 90;
  test::for_each_isa([&] {
    for (const std::vector<std::size_t>& columns : {std::vector<std::size_t>{0, 1, 2}, {3, 2}}) {
      const ColumnGroup group = groups_of(binned, columns).at(0);
      std::vector<BinSums> whole(ColumnGroup::cells), part(ColumnGroup::cells);
      const TreeKernels& loops = kernels<TreeKernels>();
      loops.add_rows(whole.data(), &group, 1, data, rows.data(), rows.size());
      loops.add_rows(part.data(), &group, 1, data, &rows[few], rows.size() - few);
      loops.combine(whole.data(), part.data(), group.bins, true);
      for (const CutRules cut : {CutRules{1, 0.01, 0}, CutRules{30, 0, 3}, CutRules{1, 12, 0}}) {
        const TreeRules rules{.outputs = 1, .cut = cut};
        SplitFinder finder(binned, rules);
        RowSums leaf;
        CHECK(finder.take(std::span(rows).first(few), gradients.data(), leaf));
        Split expected;
        for (const std::size_t column : columns) {
          const Split split = finder.best_split(leaf, column);
          if (split.gain > expected.gain) expected = split;
        }
        BinSums sums{};
        const Split found = best_split_in(whole.data(), group, fixed, cut, sums);
        CHECK(sums_from(sums, fixed).count == few);
        CHECK(sums_from(sums, fixed).h == doctest::Approx(leaf.h));
        CHECK(expected.gain > 0);
        CHECK(found.gain == doctest::Approx(expected.gain));
        CHECK(found.column == expected.column);
        CHECK(found.last_left == expected.last_left);
        CHECK(found.first_right == expected.first_right);
      }
    }
  });
}

TEST_CASE("trees tell one-hot categories apart, and find a value too rare for the sample") {
  Tensor x({200'000, 7});
  std::vector<float> targets;
  for (std::size_t i = 0; i < x.rows(); ++i) {
    if (i % 6 < 5) x(i, i % 6) = 1;
    x(i, 6) = i == 7777 ? 3 : 0;
    targets.push_back(i == 7777 ? 1000 : i % 6 * (i % 6));
  }
  const Trees boosted =
      Trees::boosted_regressor(x, targets, {.rounds = 1, .rate = 1, .least_leaf_rows = 1});
  const std::size_t some[] = {0, 1, 2, 3, 4, 5, 7777};
  const Tensor values = boosted.predict(x.select(some));
  const Tensor means = Trees::forest_regressor(x, targets, {.trees = 1}).predict(x.select(some));
  for (std::size_t i = 0; i < values.size(); ++i) {
    CHECK(values[i] == doctest::Approx(targets[some[i]]).epsilon(1e-3));
    if (i < 6) CHECK(means[i] == doctest::Approx(targets[i]).epsilon(1e-3));
  }
}

TEST_CASE("a forest finds the classes in many one-hot categories, beside columns of noise") {
  constexpr std::size_t rows = 900, kinds = 60, noise = 4;
  const std::vector<float> random = test::random_floats(2 * rows * noise, 1);
  Tensor seen({rows, kinds + noise}), unseen({rows, kinds + noise});
  std::vector<int> labels;
  for (std::size_t i = 0; i < rows; ++i) {
    seen(i, i % kinds) = unseen(i, i % kinds) = 1;
    for (std::size_t f = 0; f < noise; ++f) {
      seen(i, kinds + f) = random[i * noise + f];
      unseen(i, kinds + f) = random[(rows + i) * noise + f];
    }
    labels.push_back(i % 2);
  }
  const Tensor scores = Trees::forest_classifier(seen, labels, 2, {.trees = 20}).predict(unseen);
  double truth = 0;
  for (std::size_t i = 0; i < rows; ++i) truth += scores(i, labels[i]);
  CHECK(truth / rows > 0.85);
}

TEST_CASE("boosting does not diverge on a rare class") {
  constexpr std::size_t rows = 20'000, rarity = 1000;
  Tensor x({rows, 3}, test::random_floats(rows * 3, 1));
  std::vector<int> labels(rows);
  for (std::size_t i = 0; i < rows; i += rarity) {
    labels[i] = 1;
    x(i, 0) = x(i, 0) / 20 + 1;  // Half of them lie among the others.
  }
  const Trees trees = Trees::boosted_classifier(x, labels, 2, {.rounds = 40});
  const Tensor sums = trees.sums(x);
  std::size_t wrong = 0;
  float largest = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    wrong += (sums[i] > 0) != (labels[i] == 1) ? 1 : 0;
    largest = std::max(largest, std::abs(sums[i]));
  }
  CHECK(wrong <= 2);
  CHECK(largest < 30);
}

TEST_CASE("boosting gives the same bits however threads share it, and on every CPU with FMA") {
  for (const std::size_t rows : {2400, 160'000}) {
    const Tensor x({rows, 11}, test::random_floats(rows * 11, 1));
    std::vector<int> labels;
    for (std::size_t i = 0; i < rows; ++i) labels.push_back((x(i, 0) > x(i, 9)) + (x(i, 2) > 0));
    const auto train = [&] {
      const Trees trees = Trees::boosted_classifier(
          x, labels, 3, {.rounds = 2, .row_share = 0.9F, .class_weights = {1, 0.3F, 2}});
      return Safetensors{{}, trees.to_part().arrays}.bytes();
    };
    const std::string first = train();
    for (const int threads : {2, 5})
      test::with_threads(threads, [&] { CHECK((train() == first)); });
    test::for_each_isa([&] {
      if (active_isa() != Isa::baseline) CHECK((train() == first));
    });
  }
}
