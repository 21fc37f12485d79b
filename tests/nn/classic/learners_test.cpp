#include <neuma/base/random.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/load.h>
#include <neuma/nn/classic/pairwise.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tests/nn/classic/expected.h>

#include <cmath>
#include <cstring>

using namespace neuma;
using namespace neuma::nn;
using namespace neuma::test;

namespace {

std::vector<SparseRow> positive_parts(const Tensor& x) {
  std::vector<SparseRow> rows(x.rows());
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::uint32_t d = 0; d < x.columns(); ++d) {
      if (x(i, d) > 0) rows[i].push_back({d, x(i, d)});
    }
  }
  return rows;
}

/// Calls `visit` with each classifier, trained on `x`.
void for_each_classifier(const Tensor& x, std::span<const int> labels, std::size_t classes,
                         FunctionRef<void(const Predictor&)> visit) {
  visit(Svm::classifier(x, labels, classes));
  visit(Svm::classifier(x, labels, classes, {.kernel = SvmKernel::linear}));
  visit(SparseSvm::classifier(positive_parts(x), x.columns(), labels, classes));
  visit(Lda::classifier(x, labels, classes));
  visit(Trees::forest_classifier(x, labels, classes, {.trees = 9}));
  visit(Trees::boosted_classifier(x, labels, classes, {.rounds = 9, .row_share = 0.8F}));
}

/// Two Gaussian classes, for which the log odds of class 1 are 2 x[0]; the rest is noise.
struct TwoGaussians {
  TwoGaussians(std::size_t rows, std::size_t features) : x({rows, features}), labels(rows) {
    Random random(rows);
    for (float& value : x) value = random.normal();
    for (std::size_t i = 0; i < rows; ++i) {
      labels[i] = i % 2;
      x(i, 0) += 2 * labels[i] - 1;
    }
  }
  Tensor x;
  std::vector<int> labels;
};

}  // namespace

TEST_CASE_FIXTURE(ClassicData, "the SVM equals libsvm") {
  for (const std::string name : {"rbf", "linear"}) {
    SvmOptions options{.kernel = name == "rbf" ? SvmKernel::rbf : SvmKernel::linear,
                       .cost = 2,
                       .class_weights = balanced_class_weights(labels, 3),
                       .tolerance = 1e-4F};
    for_each_isa([&] {
      const Svm svm = Svm::classifier(x, labels, 3, options);
      CHECK(largest_difference(svm.decisions(unseen), expected("svm_" + name)) < 3e-3);
      const Tensor scores = svm.predict(unseen);
      const Tensor votes = expected("votes_" + name);
      for (std::size_t i = 0; i < unseen.rows(); ++i) CHECK(argmax(scores.row(i)) == votes[i]);
      const Tensor values = Svm::regressor(x, targets, options).predict(unseen);
      CHECK(largest_difference(values, expected("svr_" + name)) < 0.02);
    });
  }
}

TEST_CASE_FIXTURE(ClassicData, "the size of the kernel cache changes no bit") {
  const Tensor roomy = Svm::classifier(x, labels, 3, {.cost = 30}).predict(unseen);
  for (const std::size_t bytes : {0, 20'000}) {
    const Svm tight = Svm::classifier(x, labels, 3, {.cost = 30, .cache_bytes = bytes});
    CHECK(largest_difference(tight.predict(unseen), roomy) == 0);
  }
}

TEST_CASE("an SVM's probabilities are honest where it knows its training rows by heart") {
  const TwoGaussians training(400, 30);
  const TwoGaussians test(2000, 30);
  const Tensor scores =
      Svm::classifier(training.x, training.labels, 2, {.cost = 100}).predict(test.x);
  double confidence = 0;
  double accuracy = 0;
  for (std::size_t i = 0; i < scores.rows(); ++i) {
    confidence += std::fmax(scores(i, 0), scores(i, 1)) / scores.rows();
    accuracy += (scores(i, test.labels[i]) > 0.5 ? 1.0 : 0.0) / scores.rows();
  }
  CHECK(std::abs(confidence - accuracy) < 0.04);
}

TEST_CASE("coupling recovers consistent probabilities, and follows the vote") {
  const std::vector<float> ones(3, 1);
  const Tensor odds({1, 3}, {std::log(5 / 3.F), std::log(5 / 2.F), std::log(3 / 2.F)});
  CHECK(largest_difference(couple(odds, ones, 3), std::vector{0.5F, 0.3F, 0.2F}) < 1e-6);
  const Tensor scores = couple(Tensor({1, 3}, {0.01F, 0.01F, 9}), ones, 3);
  CHECK(argmax(scores) == 0);
  CHECK(scores[0] + scores[1] + scores[2] == doctest::Approx(1));
}

TEST_CASE_FIXTURE(ClassicData, "the sparse SVM equals liblinear, and saves only columns in use") {
  const auto svm = SparseSvm::classifier(positive_parts(x), 300'000, labels, 3,
                                         {.cost = 0.5F, .tolerance = 1e-3F});
  CHECK(largest_difference(svm.decisions(positive_parts(unseen)), expected("sparse_svm")) < 0.04);
  CHECK(svm.to_part().arrays.find("weights")->bytes.size() == 5 * 3);
  const SparseRow outside = {{300'000, 1}};
  CHECK(fails_with("in column 300000", [&] { svm.predict({&outside, 1}); }));
}

TEST_CASE_FIXTURE(ClassicData, "LDA equals scikit-learn's, whatever columns are added") {
  const Lda lda = Lda::classifier(x, labels, 3);
  CHECK(largest_difference(lda.coefficients(), expected("lda_coefficients")) < 1e-5);
  CHECK(largest_difference(lda.intercepts(), expected("lda_intercepts")) < 1e-5);
  CHECK(largest_difference(lda.predict(unseen), expected("lda")) < 1e-5);

  const auto widen = [](const Tensor& narrow) {
    Tensor wide({narrow.rows(), 7});
    for (std::size_t i = 0; i < wide.rows(); ++i) {
      for (std::size_t d = 0; d < 6; ++d) wide(i, d) = narrow(i, d % 5) * (d == 1 ? 1e6F : 1);
      wide(i, 6) = 0.1F;
    }
    return wide;
  };
  const Tensor scores = Lda::classifier(widen(x), labels, 3).predict(widen(unseen));
  CHECK(largest_difference(scores, expected("lda")) < 1e-5);
}

TEST_CASE_FIXTURE(ClassicData, "a large forest is close to scikit-learn's") {
  const Trees forest = Trees::forest_classifier(x, labels, 3, {.trees = 1000});
  CHECK(largest_difference(forest.predict(unseen), expected("forest")) < 0.06);
  CHECK(largest_difference(forest.importance(), expected("forest_importance")) < 0.015);
  const Tensor values = Trees::forest_regressor(x, targets, {.trees = 500}).predict(unseen);
  CHECK(largest_difference(values, expected("forest_values")) < 0.7);  // They span over 30.
}

TEST_CASE_FIXTURE(ClassicData, "boosted trees equal scikit-learn's") {
  const Tensor seen({40, 5}, {x.data(), 200});
  const BoostingOptions options{.rounds = 8, .most_leaves = 3, .l2 = 1};
  const Trees three = Trees::boosted_classifier(x, labels, 3, options);
  CHECK(largest_difference(three.predict(seen), expected("boosted_3")) < 1e-5);
  for (int& label : labels) label = label == 1 ? 1 : 0;
  const Trees two = Trees::boosted_classifier(x, labels, 2, options);
  CHECK(largest_difference(two.predict(seen), expected("boosted_2")) < 1e-5);
  const Trees regressor = Trees::boosted_regressor(x, targets, {.rounds = 8, .most_leaves = 4});
  CHECK(largest_difference(regressor.predict(unseen), expected("boosted_values")) < 1e-4);
}

TEST_CASE_FIXTURE(ClassicData, "boosting gives the same for a weight of 16 as for 16 copies") {
  // The copies fill leaves that are large enough for histograms by subtraction.
  std::vector<std::size_t> copies;
  std::vector<float> weights;
  for (std::size_t i = 0; i < x.rows(); ++i) {
    weights.push_back(i % 2 == 0 ? 16 : 4);
    copies.insert(copies.end(), static_cast<std::size_t>(weights[i]), i);
  }
  BoostingOptions options{.rounds = 5, .most_leaves = 6, .least_leaf_rows = 1};
  const Trees copied = Trees::boosted_regressor(x.select(copies), targets.select(copies), options);
  options.row_weights = weights;
  CHECK(largest_difference(Trees::boosted_regressor(x, targets, options).predict(x),
                           copied.predict(x)) < 1e-4);
}

TEST_CASE_FIXTURE(ClassicData, "classifiers keep their bits across threads, files and batches") {
  std::vector<Tensor> alone;
  with_threads(1, [&] {
    for_each_classifier(x, labels, 3,
                        [&](const Predictor& model) { alone.push_back(model.predict(x)); });
  });
  with_threads(3, [&] {
    const Tensor* scores = alone.data();
    for_each_classifier(x, labels, 3, [&](const Predictor& model) {
      const auto loaded = load_classic(model.to_part());
      CHECK(largest_difference(loaded->predict(x), *scores) == 0);
      CHECK(largest_difference(loaded->predict(Tensor({1, 5}, x.row(7))), scores->row(7)) == 0);
      ++scores;
    });
  });
  CHECK(load_classic({"network"}) == nullptr);
}

TEST_CASE("classifiers cope with an absent class, a class of one and equal rows") {
  const Tensor x({6, 2}, {0, 1, 0, 1, 0, 1, 0.5F, 1, 0, 1, 4, 1});
  for_each_classifier(x, std::vector{1, 1, 1, 1, 1, 3}, 4, [&](const Predictor& model) {
    const Tensor scores = load_classic(model.to_part())->predict(x);
    CHECK(argmax(scores.row(0)) == 1);
    CHECK(scores(0, 1) + scores(0, 3) == doctest::Approx(1));
  });
  const std::vector<float> constant(6, 7);
  CHECK(largest_difference(Svm(Svm::regressor(x, constant).to_part()).predict(x), constant) == 0);
  CHECK(largest_difference(Trees::forest_regressor(x, constant).predict(x), constant) == 0);
}

TEST_CASE_FIXTURE(ClassicData, "bad training data is named") {
  CHECK(fails_with("label below 2, found 2", [&] { Lda::classifier(x, labels, 2); }));
  CHECK(fails_with("expected 40 labels", [&] { Svm::classifier(unseen, labels, 3); }));
  CHECK(fails_with("two classes", [&] { Trees::forest_classifier(x, std::vector(240, 1), 3); }));
  CHECK(fails_with("the cost must be above 0", [&] { Svm::regressor(x, targets, {.cost = 0}); }));
  x(2, 1) = NAN;
  CHECK(fails_with("row 3, feature 2", [&] { Trees::boosted_regressor(x, targets); }));
}

TEST_CASE_FIXTURE(ClassicData, "damaged parts are refused") {
  for_each_classifier(x, labels, 3, [&](const Predictor& model) {
    for (std::size_t i = 0; i < model.to_part().arrays.all().size(); ++i) {
      Part part = model.to_part();
      part.arrays.all()[i].shape = {1, 1, 1};
      part.arrays.all()[i].bytes = "four";
      CHECK(fails_with("tensor", [&] { load_classic(part); }));
    }
  });
  const auto root_with = [&](std::string_view name, std::int32_t value) {
    Part part = Trees::forest_regressor(x, targets, {.trees = 1}).to_part();
    for (Array& array : part.arrays.all()) {
      if (array.name == name) std::memcpy(array.bytes.data(), &value, sizeof value);
    }
    load_classic(part);
  };
  CHECK(fails_with("child", [&] { root_with("next", 0); }));
  CHECK(fails_with("child", [&] { root_with("next", 100'000); }));
  CHECK(fails_with("feature", [&] { root_with("features", 5); }));
  CHECK(fails_with("level", [&] { root_with("features", -1); }));
}

TEST_CASE("LDA with full shrinkage weighs each feature as if it stood alone") {
  // Within a class, the variances are 1 and 4, and the two features rise together.
  const Tensor x({4, 2}, {-1, -2, 1, 2, 2, 0, 4, 4});
  const Lda lda = Lda::classifier(x, std::vector{0, 0, 1, 1}, 2, {.shrinkage = 1});
  CHECK(lda.coefficients()(1, 0) - lda.coefficients()(0, 0) == doctest::Approx(3));
  CHECK(lda.coefficients()(1, 1) - lda.coefficients()(0, 1) == doctest::Approx(0.5));
}
