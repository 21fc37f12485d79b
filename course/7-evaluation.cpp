// Assignment 7: folds that do not leak, and the figures of a test.
// Read docs/course/7-evaluation.md, and check your work with `make check LESSON=7`.
//
// There are N files and K classes. Groups, folds and classes are numbered from 0. `Integers` is
// like a Vector, of ints.
#include "course.h"

namespace course {

/// For each file, the fold that tests it, from 0 to count - 1. groups [N] has each file's group,
/// such as its piece or artist. The groups come in any order, and there are at least `count`.
///
/// Any answer is right in which no group is split, no fold is empty, and the folds' sizes differ by
/// at most the size of the largest group. One way: give each group in turn, whole, to the fold that
/// has the fewest files so far.
Integers grouped_folds(const Integers& groups, int count) {
  // Your code goes here.
  throw NotWritten();
}

/// confusion(a, b) counts the files whose true class is a, and for which the model answered b.
///
/// truth and answers are [N], and confusion is [K, K], where K is `classes`.
Matrix confusion_matrix(const Integers& truth, const Integers& answers, int classes) {
  // Your code goes here.
  throw NotWritten();
}

/// The share of all the files that were answered rightly, from 0 to 1.
float accuracy(const Matrix& confusion) {
  // Your code goes here.
  throw NotWritten();
}

/// For each class k, F[k] = 2 P R / (P + R), where
///
///     the precision P is the share of the answers "k" that were right, and
///     the recall R is the share of the files of class k that were found.
///
/// F is [K]. A class with no right answer has F = 0, even if the model never named it.
Vector f1_scores(const Matrix& confusion) {
  // Your code goes here.
  throw NotWritten();
}

/// The mean of the K classes' F, in which a rare class counts as much as a common one. Each class
/// has at least one file.
float macro_f1(const Matrix& confusion) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
