#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {

std::vector<float> balanced_class_weights(std::span<const int> labels, std::size_t classes) {
  std::vector<double> counts(classes);
  double present = 0;
  for (const int label : labels) present += counts.at(label)++ == 0 ? 1 : 0;
  std::vector<float> weights(classes, 1);
  for (std::size_t c = 0; c < classes; ++c) {
    if (counts[c] > 0) weights[c] = labels.size() / (present * counts[c]);
  }
  return weights;
}

void check_matrix(const Shape& shape) {
  if (shape.rank() != 2 || shape.elements() == 0)
    fail("expected rows of features, found the shape ", shape.text());
}

void check_feature(float value, std::size_t row, std::size_t feature) {
  if (!std::isfinite(value))
    fail("row ", row + 1, ", feature ", feature + 1, ": expected a finite number, found ", value);
}

void check_features(const Tensor& x) {
  check_matrix(x.shape());
  const float* const stray = std::ranges::find_if_not(x, [](float v) { return std::isfinite(v); });
  const std::size_t i = stray - x.begin();
  if (i < x.size()) check_feature(*stray, i / x.columns(), i % x.columns());
}

void check_width(const Tensor& x, std::size_t columns) {
  if (x.shape().rank() == 2 && x.columns() == columns) return;
  fail("expected rows of ", counted(columns, "feature"), ", found the shape ", x.shape().text());
}

void check_targets(std::span<const float> targets, std::size_t rows) {
  if (targets.size() != rows)
    fail("expected ", counted(rows, "target"), ", found ", targets.size());
  for (std::size_t i = 0; i < rows; ++i) {
    if (std::isfinite(targets[i])) continue;
    fail("row ", i + 1, ": expected a finite target, found ", targets[i]);
  }
}

std::vector<std::vector<std::size_t>> rows_by_class(std::span<const int> labels, std::size_t rows,
                                                    std::size_t classes) {
  if (labels.size() != rows) fail("expected ", counted(rows, "label"), ", found ", labels.size());
  if (classes > most_classes) fail("expected at most ", most_classes, " classes, found ", classes);
  std::vector<std::vector<std::size_t>> groups(classes);
  for (std::size_t i = 0; i < rows; ++i) {
    if (static_cast<std::size_t>(labels[i]) >= classes) {
      fail("row ", i + 1, ": expected a label below ", classes, ", found ", labels[i]);
    }
    groups[labels[i]].push_back(i);
  }
  if (rows == 0 || groups[labels[0]].size() == rows) {
    fail("expected training rows of at least two classes, found ", rows == 0 ? "none" : "one");
  }
  return groups;
}

std::vector<std::vector<std::size_t>> one_group(std::size_t rows) {
  std::vector<std::vector<std::size_t>> groups(1);
  for (std::size_t i = 0; i < rows; ++i) groups[0].push_back(i);
  return groups;
}

std::vector<std::size_t> draw_by_turns(std::vector<std::vector<std::size_t>> by_class,
                                       std::size_t count, std::uint64_t seed) {
  Random random(seed);
  for (auto& rows : by_class) random.shuffle(rows);
  std::vector<std::size_t> chosen;
  for (std::size_t turn = 0; turn < count; ++turn) {
    for (const auto& rows : by_class) {
      if (turn < rows.size() && chosen.size() < count) chosen.push_back(rows[turn]);
    }
  }
  return chosen;
}

std::vector<float> weights_or_ones(std::span<const float> weights, std::size_t count) {
  std::vector<float> result(weights.begin(), weights.end());
  if (result.empty()) result.resize(count, 1);
  if (result.size() != count)
    fail("expected ", counted(count, "weight"), ", found ", result.size());
  for (const float weight : result) check_positive("a weight", weight);
  return result;
}

void check_positive(std::string_view name, double value) {
  if (!(value > 0 && std::isfinite(value))) fail(name, " must be above 0, not ", value);
}

void check_range(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  fail(name, " must be from ", least, " to ", most, ", not ", value);
}

std::vector<float> vector_in(const Part& part, std::string_view name, std::size_t size) {
  const Tensor values = part.arrays.floats(name, {size});
  return {values.begin(), values.end()};
}

Spread spread_of(std::span<const float> values, std::size_t stride) {
  const std::size_t count = (values.size() + stride - 1) / stride;
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); i += stride) sum += values[i];
  const double mean = sum / count;
  double squares = 0;
  for (std::size_t i = 0; i < values.size(); i += stride) {
    squares += (values[i] - mean) * (values[i] - mean);
  }
  return {mean, squares / count};
}

}  // namespace neuma::nn
