// A solution to assignment 7. Its starter, ../7-evaluation.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Integers grouped_folds(const Integers& groups, int count) {
  Integers folds(groups.size()), sizes(count);
  const int last_group = *std::max_element(groups.begin(), groups.end());
  for (int group = 0; group <= last_group; ++group) {
    const int fold = std::min_element(sizes.begin(), sizes.end()) - sizes.begin();
    for (int n = 0; n < groups.size(); ++n) {
      if (groups[n] != group) continue;
      folds[n] = fold;
      ++sizes[fold];
    }
  }
  return folds;
}

Matrix confusion_matrix(const Integers& truth, const Integers& answers, int classes) {
  Matrix confusion(classes, classes);
  for (int n = 0; n < truth.size(); ++n) confusion(truth[n], answers[n]) += 1;
  return confusion;
}

float accuracy(const Matrix& confusion) {
  float right = 0, all = 0;
  for (int k = 0; k < confusion.rows; ++k) right += confusion(k, k);
  for (const float files : confusion) all += files;
  return right / all;
}

Vector f1_scores(const Matrix& confusion) {
  Vector f1(confusion.rows);
  for (int k = 0; k < confusion.rows; ++k) {
    if (confusion(k, k) == 0) continue;
    float named = 0, files = 0;
    for (int other = 0; other < confusion.rows; ++other) {
      named += confusion(other, k);
      files += confusion(k, other);
    }
    const float precision = confusion(k, k) / named, recall = confusion(k, k) / files;
    f1[k] = 2 * precision * recall / (precision + recall);
  }
  return f1;
}

float macro_f1(const Matrix& confusion) {
  float sum = 0;
  for (const float f1 : f1_scores(confusion)) sum += f1;
  return sum / confusion.rows;
}

}  // namespace course
