#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/sparse.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {

std::vector<SparseRow> sparse_rows(const RowSource& x) {
  std::vector<SparseRow> rows(x.rows);
  std::vector<float> values(x.columns);
  for (std::size_t i = 0; i < x.rows; ++i) {
    x.write(i, values.data());
    rows[i].reserve(x.columns - std::ranges::count(values, 0.0F));
    for (std::uint32_t column = 0; column < x.columns; ++column) {
      if (values[column] != 0) rows[i].push_back({column, values[column]});
    }
  }
  return rows;
}

float add_squares(float start, const SparseRow& row) {
  for (const SparseValue& entry : row) start += entry.value * entry.value;
  return start;
}

void SparseClassifier::check_rows(std::span<const SparseRow> rows) const {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const auto [column, value] : rows[i]) {
      if (column < columns_ && std::isfinite(value)) continue;
      fail("row ", i + 1, ": expected a finite value in a column below ", columns_, ", found ",
           value, " in column ", column);
    }
  }
}

SparseClassifier::SparseClassifier(std::size_t columns, std::size_t classes)
    : columns_(columns), classes_(classes) {
  check_range("the number of columns", columns, 1, most_columns);
  check_range("the number of classes", classes, 2, most_classes);
}

SparseClassifier::SparseClassifier(const Part& part)
    : SparseClassifier(part.settings["columns"].count(), part.settings["classes"].count()) {}

Tensor SparseClassifier::compute(const Tensor& x) const { return predict(sparse_rows(x)); }

// The row has a length of about 1, in a thousand columns. A dense one would saturate every
// probability.
Tensor SparseClassifier::self_test() const {
  Random random(1);
  SparseRow row;
  for (std::uint32_t column = 0; column < columns_; column += columns_ / 1024 + 1)
    row.push_back({column, static_cast<float>(random.uniform(-0.05, 0.05))});
  return predict({&row, 1});
}

void SparseClassifier::begin_training(std::span<const SparseRow> rows, std::size_t planes) {
  constexpr std::size_t most_weights = std::size_t{1} << 30;
  if (planes * columns_ > most_weights)
    fail(classes_, " classes of ", columns_, " columns need over ", most_weights, " weights");
  check_rows(rows);
  steps_ = biases_ = std::vector<float>(planes, 1);
}

float SparseClassifier::quantize(std::span<const float> w, std::vector<std::int8_t>& multiples) {
  float largest = 1e-30F;
  for (const float value : w) largest = std::max(largest, std::abs(value));
  if (!std::isfinite(largest)) fail("training does not converge: scale the rows to length 1");
  const float step = largest / 127;
  multiples.resize(w.size());
  for (std::size_t i = 0; i < w.size(); ++i) {
    multiples[i] = static_cast<std::int8_t>(w[i] / step + std::copysign(0.5F, w[i]));
  }
  return step;
}

[[gnu::cold]] Part SparseClassifier::save_planes(std::string kind) const {
  Part part{std::move(kind), Json::object({{"columns", columns_}, {"classes", classes_}})};
  const std::size_t planes = biases_.size();
  part.arrays.add(
      {"weights", "I8", {weights_.size() / planes, planes}, std::string(bytes_of(weights_))});
  part.arrays.add("steps", {planes}, steps_);
  part.arrays.add("biases", {planes}, biases_);
  return part;
}

[[gnu::cold]] void SparseClassifier::load_planes(const Part& part, std::size_t columns_in_use,
                                                 std::size_t planes) {
  const Shape shape = {columns_in_use, planes};
  const Array* weights = part.arrays.find("weights");
  if (weights == nullptr || weights->type != "I8" || weights->bytes.size() != shape.elements())
    fail("tensor weights: expected I8 of the shape ", shape.text());
  weights_.assign(weights->bytes.begin(), weights->bytes.end());
  steps_ = vector_in(part, "steps", planes);
  biases_ = vector_in(part, "biases", planes);
}

}  // namespace neuma::nn
