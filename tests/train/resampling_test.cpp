#include <neuma/base/random.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/paired_test.h>

#include <cmath>

using namespace neuma;
using namespace neuma::train;

namespace {

/// Synthetic answers for `groups` groups of 1 to `2 size - 1` files. Each model has a skill of its
/// own for each group, which is `skill` on average. `truth_seed` decides the files.
Predictions simulated(std::size_t groups, std::size_t size, double skill, std::uint64_t truth_seed,
                      Random& random) {
  Predictions all{.outputs = {"a", "b"}};
  Random files(truth_seed);
  for (std::uint32_t group = 0; group < groups; ++group) {
    const double own = skill + random.uniform(-0.3, 0.3);
    for (std::size_t n = 1 + files.below(2 * size - 1); n > 0; --n) {
      const double truth = files.below(2);
      all.groups.push_back(group);
      all.truths.push_back(truth);
      all.answers.push_back(random.uniform() < own ? truth : 1 - truth);
    }
  }
  all.cases = {all.size(), [](std::size_t i) { return Predictions::Case{cat(i)}; }};
  return all;
}

/// Of so many simulated trials, those in which the accuracies differ at the 5% level.
int rejections(int trials, std::size_t groups, std::size_t size, double lead,
               bool knows_groups = true) {
  int count = 0;
  Random random(groups);
  for (int trial = 0; trial < trials; ++trial) {
    Predictions a = simulated(groups, size, 0.6, trial, random),
                b = simulated(groups, size, 0.6 + lead, trial, random);
    for (std::size_t i = 0; i < a.size() && !knows_groups; ++i) a.groups[i] = b.groups[i] = i;
    count += paired_test(a, b, {.resamples = 200}).figures[0].p < 0.05;
  }
  return count;
}

/// Random cases of any task, each its own group, with the figures that `evaluate` gives them.
std::pair<Predictions, Json> random_cases(Task task, std::size_t copies_of_first,
                                          std::size_t times) {
  constexpr std::size_t count = 40, width = 3;
  Predictions all{.task = task, .outputs = {"a", "b", "c"}};
  std::vector<float> scores, targets;
  std::vector<int> classes;
  for (std::size_t n = 0; n < count * times + copies_of_first; ++n) {
    const std::size_t own = n < count * times ? n % count : 0;
    Random random(own);
    all.groups.push_back(own);
    classes.push_back(static_cast<int>(random.below(width)));
    for (std::size_t k = 0; k < width; ++k) {
      targets.push_back(static_cast<int>(k) == classes.back() ? 1 : 0);
      scores.push_back(0.25F * targets.back() + 0.125F * static_cast<float>(random.below(6)));
      if (task == Task::classes) continue;
      all.truths.push_back(targets.back());
      all.answers.push_back(task == Task::tags ? scores.back() > tag_threshold : scores.back());
    }
    if (task != Task::classes) continue;
    all.truths.push_back(classes.back());
    all.answers.push_back(nn::argmax(std::span(scores).last(width)));
  }
  all.scores = {all.size(), [=](std::size_t i) {
                  return std::vector(&scores[i * width], &scores[i * width] + width);
                }};
  const nn::Tensor x({all.size(), width}, scores), y({all.size(), width}, targets);
  Dataset data =
      task == Task::classes ? Dataset::of_classes(x, classes) : Dataset::of_targets(x, y);
  if (task != Task::classes) record_task(data.features, task, all.outputs);
  return {all, evaluate(data, x).figures};
}

TEST_CASE("on models of equal merit, the paired test rejects in 3% to 7% of 1,000 trials") {
  for (const auto& [groups, size] : {std::pair(60, 1), {12, 8}}) {
    const int count = rejections(1000, groups, size, 0);
    CHECK(count >= 30);
    CHECK(count <= 70);
  }
}

TEST_CASE("the same test rejects too often if it is not told the groups, and finds a real lead") {
  CHECK(rejections(100, 8, 16, 0, false) > 12);
  CHECK(rejections(20, 200, 1, 0.25) >= 18);
}

TEST_CASE("with one file a group, the test is McNemar's mid-p test") {
  // The second is right in 8 of the 10 cases where they differ: 2 (1 + 10 + 45 / 2) / 1024.
  Predictions a{.outputs = {"a", "b"}};
  for (std::uint32_t i = 0; i < 30; ++i) {
    a.cases.push_back({cat(i)});
    a.groups.push_back(i);
  }
  a.truths = a.answers = std::vector<double>(30);
  Predictions b = a;
  for (std::size_t i = 0; i < 10; ++i) (i < 8 ? a : b).answers[i] = 1;
  CHECK(paired_test(a, b).figures[0].p == doctest::Approx(67.0 / 1024));
  CHECK(paired_test(b, a).figures[0].p == doctest::Approx(67.0 / 1024));
  CHECK(paired_test(a, a).figures[0].p == 1);
}

TEST_CASE("estimates are the figures of evaluate, and influences are their numeric derivatives") {
  constexpr std::size_t times = 100;  // One more copy is then a small step.
  for (const Task task : {Task::classes, Task::tags, Task::numbers}) {
    const auto [cases, before] = random_cases(task, 0, times);
    const Json after = random_cases(task, 1, times).second;
    const Estimates estimates = estimates_of(cases);
    CHECK(estimates.figures.size() >= 2);
    for (const Estimate& estimate : estimates.figures) {
      INFO(estimate.figure);
      const double step = after[estimate.figure].number() - before[estimate.figure].number();
      CHECK(estimate.value == doctest::Approx(before[estimate.figure].number()));
      CHECK(std::abs(estimate.influence[0] - step * times) < 0.02 * std::abs(step * times));
    }
  }
}

TEST_CASE("the interval holds the true accuracy about 95 times in 100, also with few groups") {
  Random random(1);
  int held = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Estimates estimates = estimates_of(simulated(10, 10, 0.6, trial, random));
    const auto [low, high] = interval_of(estimates.figures[0], estimates.sizes);
    held += low < 0.6 && 0.6 < high;
  }
  CHECK_MESSAGE((held >= 273 && held <= 294), held);

  const Estimates perfect = estimates_of(simulated(20, 1, 2, 1, random));
  CHECK(interval_of(perfect.figures[0], perfect.sizes).low == doctest::Approx(0.839).epsilon(1e-3));

  // Past 1,000 groups they are bundled, and the width is still the binomial one.
  const Estimates many = estimates_of(simulated(10'000, 1, 0.5, 1, random));
  const auto [low, high] = interval_of(many.figures[0], many.sizes);
  CHECK(std::abs((high - low) / (2 * 1.96 * 0.005) - 1) < 0.1);
}

}  // namespace
