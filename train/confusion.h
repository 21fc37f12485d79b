#pragma once

#include <string>
#include <vector>

namespace neuma::train {

/// How often each label was taken for each other, and the figures that follow from that.
class Confusion {
 public:
  Confusion() = default;
  explicit Confusion(std::vector<std::string> labels);

  /// `predicted` may be negative, for no answer, which is always wrong.
  void add(int label, int predicted);

  const std::vector<std::string>& labels() const { return labels_; }
  std::size_t count(std::size_t label, std::size_t predicted) const {
    return counts_[label * (labels_.size() + 1) + predicted];
  }
  std::size_t undecided(std::size_t label) const { return count(label, labels_.size()); }
  /// The cases that have this label, and those that were given it.
  std::size_t support(std::size_t label) const;
  std::size_t chosen(std::size_t label) const;
  std::size_t total() const { return total_; }

  // A ratio of nothing is 0.
  double accuracy() const;
  double precision(std::size_t label) const;
  double recall(std::size_t label) const;
  double f1(std::size_t label) const;
  /// The mean over the labels that occur or were predicted.
  double macro_f1() const;

  /// The matrix, with each label's precision, recall and F1 beside it.
  std::string text() const;

 private:
  std::vector<std::string> labels_;
  std::vector<std::size_t> counts_;
  std::size_t total_ = 0;
};

}  // namespace neuma::train
