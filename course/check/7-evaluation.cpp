#include "check.h"

namespace course::check {
namespace {

void check_folds_of(const Integers& groups, int count) {
  const Integers folds = grouped_folds(groups, count);
  if (folds.size() != groups.size()) {
    wrong(cat("the answer has ", folds.size(), " numbers"),
          "Give a fold for each file, and not for each group.");
  }
  Integers sizes(count);
  int largest = 0;
  for (int n = 0; n < groups.size(); ++n) {
    if (folds[n] < 0 || folds[n] >= count)
      wrong(cat("file ", n, " is in fold ", folds[n]), "Folds run from 0 to count - 1.");
    const int first = std::find(groups.begin(), groups.end(), groups[n]) - groups.begin();
    if (folds[n] != folds[first]) {
      wrong(cat("files ", first, " and ", n, " of group ", groups[n], " are in the folds ",
                folds[first], " and ", folds[n]),
            "That is a leak. Choose a fold once for each group, wherever its files stand.");
    }
    ++sizes[folds[n]];
    largest = std::max<int>(largest, std::count(groups.begin(), groups.end(), groups[n]));
  }
  const auto [fewest, most] = std::minmax_element(sizes.begin(), sizes.end());
  if (*fewest == 0 || *most - *fewest > largest) {
    wrong(cat("one fold has ", *most, " files, and another ", *fewest),
          "The folds are uneven. Count the files that each has so far, and not its groups.");
  }
}

void check_grouped_folds() {
  given("groups = [0, 0, 1, 2, 1, 0, 3, 3, 4, 2], count = 3");
  check_folds_of({0, 0, 1, 2, 1, 0, 3, 3, 4, 2}, 3);
  given("groups = [2, 0, 1, 1, 1, 1, 1], count = 3");
  check_folds_of({2, 0, 1, 1, 1, 1, 1}, 3);
  Integers groups;
  for (int n = 0; n < 24; ++n) groups.push_back(n < 12 ? n : n % 4 * 3);
  for (const int count : {3, 2, 5, 12}) {
    given(cat("12 groups, of which every third has 4 files and the others 1, and count = ", count));
    check_folds_of(groups, count);
  }
}

struct Answers {
  explicit Answers(bool names_every_class = true) {
    if (!names_every_class) std::replace(answers.begin(), answers.end(), 2, 0);
    given(names_every_class ? "the confusion matrix [4, 2, 1; 0, 2, 1; 1, 0, 1]"
                            : "the confusion matrix [5, 2, 0; 1, 2, 0; 2, 0, 0]");
    figures = engine::figures(truth, answers, 3);
  }

  Integers truth = {0, 1, 0, 2, 0, 0, 1, 0, 2, 0, 1, 0};
  Integers answers = {0, 1, 1, 2, 0, 2, 2, 0, 0, 1, 1, 0};
  engine::Figures figures;
};

/// Class 1 is named, but never rightly. With 5 classes, the last has no file and no answer.
engine::Figures with_misses(int classes) {
  given(cat("truth = [0, 0, 1, 2, 3], answers = [0, 1, 0, 2, 3], K = ", classes));
  return engine::figures({0, 0, 1, 2, 3}, {0, 1, 0, 2, 3}, classes);
}

void check_confusion_matrix() {
  const Answers a;
  given("N = 12, K = 3");
  const Matrix& confusion = a.figures.confusion;
  expect(
      "confusion", confusion_matrix(a.truth, a.answers, 3), confusion,
      {{transposed(confusion), "It is transposed: a row is a true class, and a column an answer."},
       {each(confusion, [](float files) { return files > 0 ? 1 : 0; }),
        "No count passes 1. Did you write = for +=?"}});
  const Matrix wider = with_misses(5).confusion;
  expect("confusion", confusion_matrix({0, 0, 1, 2, 3}, {0, 1, 0, 2, 3}, 5), wider,
         {{engine::columns_of(rows_of(wider, 0, 4), 0, 4),
           "K is `classes`, even if a class does not occur."}});
}

void check_accuracy() {
  const engine::Figures figures = Answers().figures;
  expect("the accuracy", accuracy(figures.confusion), figures.accuracy,
         {{100 * figures.accuracy, "This is in percent. Give a share, from 0 to 1."},
          {sum(figures.recall) / 3, "This is the classes' mean. Count every file alike."}});
  const engine::Figures wider = with_misses(5);
  expect("the accuracy", accuracy(wider.confusion), wider.accuracy);
}

void check_f1_scores() {
  for (const bool names_every_class : {true, false}) {
    const engine::Figures f = Answers(names_every_class).figures;
    expect("F", f1_scores(f.confusion), f.f1,
           {{Symptom::not_finite, "A class that was never named gives 0 / 0. Its F is 0."},
            {f.f1 / 2, "The factor of 2 is missing."},
            {(f.precision + f.recall) / 2, "This is the plain mean of P and R, not the harmonic."},
            {f.precision, "This is the precision alone. The recall divides by a row's sum."},
            {f.recall, "This is the recall alone. The precision divides by a column's sum."}});
  }
  const engine::Figures f = with_misses(5);
  expect("F", f1_scores(f.confusion), f.f1,
         {{Symptom::not_finite,
           "With no right answer, P + R is 0, or a class has no files. Its F is 0."}});
}

void check_macro_f1() {
  for (const bool names_every_class : {true, false}) {
    const engine::Figures f = Answers(names_every_class).figures;
    const float precision = sum(f.precision) / 3, recall = sum(f.recall) / 3;
    expect("macro-F1", macro_f1(f.confusion), f.macro_f1,
           {{sum(f.f1), "This is the sum. Divide by the number of classes."},
            {sum(f.f1 * f.support) / sum(f.support), "Large classes weigh more here. None should."},
            {2 * precision * recall / (precision + recall), "Take each class's F before the mean."},
            {sum(f.f1) / 2, "A class with F = 0 counts too."}});
  }
  const engine::Figures f = with_misses(4);
  expect("macro-F1", macro_f1(f.confusion), f.macro_f1);
}

const Assignment assignment_7(7, {{"grouped_folds", check_grouped_folds},
                                  {"confusion_matrix", check_confusion_matrix},
                                  {"accuracy", check_accuracy},
                                  {"f1_scores", check_f1_scores},
                                  {"macro_f1", check_macro_f1, "f1_scores"}});

}  // namespace
}  // namespace course::check
