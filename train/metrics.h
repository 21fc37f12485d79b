// Scores of predictions. A file with several samples is judged by the mean of their scores.
#pragma once

#include <neuma/nn/predictor.h>
#include <neuma/train/confusion.h>
#include <neuma/train/dataset.h>

#include <iosfwd>

namespace neuma::train {

/// A row of scores for each sample. Outputs at every step are averaged, leaving out the first
/// `skip` share of the steps. One output p for two labels becomes the scores 1 - p and p.
nn::Tensor score(const nn::Predictor& model, const Dataset& data, double skip = 0);

/// The mean scores of one source's samples.
struct Verdict {
  std::size_t source = 0;
  int label = no_label, predicted = no_label;
  std::vector<float> scores;
};

/// With a `threshold`, a class is predicted only if its score alone is above it.
LazyVector<Verdict> verdicts_of(const Dataset& data, const nn::Tensor& scores,
                                double threshold = 0);

struct Evaluation {
  Json figures;      // An object: the numbers at its top level are the headline ones.
  std::string text;  // The same for people.
  // For classes only.
  Confusion confusion;
  LazyVector<Verdict> verdicts;

  double operator[](std::string_view figure) const { return figures[figure].number(); }
};

/// `accuracy` and `macro_f1` if the data has labels; else `rmse`, `mae` and `r2` against its
/// targets.
Evaluation evaluate(const Dataset& data, const nn::Tensor& scores, double threshold = 0);
/// The text also counts the files that could not be read, for a program without a monitor.
Evaluation evaluate(const nn::Predictor& model, const Dataset& data);

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                             const Evaluation& evaluation) {
  return stream << evaluation.text;
}

}  // namespace neuma::train
