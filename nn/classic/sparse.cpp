#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/sparse.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {

std::vector<SparseRow> sparse_rows(const Tensor& x) {
  std::vector<SparseRow> rows(x.rows());
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::uint32_t column = 0; column < x.columns(); ++column) {
      if (x(i, column) != 0) rows[i].push_back({column, x(i, column)});
    }
  }
  return rows;
}

void check_rows(std::span<const SparseRow> rows, std::size_t columns) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const auto [column, value] : rows[i]) {
      if (column < columns && std::isfinite(value)) continue;
      fail("row ", i + 1, ": expected a finite value in a column below ", columns, ", found ",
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

Part SparseClassifier::new_part(std::string kind) const {
  return {std::move(kind), Json::object({{"columns", columns_}, {"classes", classes_}})};
}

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

void check_weight_count(std::size_t classes, std::size_t planes, std::size_t columns) {
  constexpr std::size_t most_weights = std::size_t{1} << 30;
  if (planes * columns > most_weights) {
    fail(classes, " classes of ", columns, " columns need over ", most_weights, " weights");
  }
}

float quantise(std::span<const float> w, std::vector<std::int8_t>& multiples) {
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

std::vector<std::int8_t> quantised_weights(const Arrays& arrays, const Shape& shape) {
  const Array* weights = arrays.find("weights");
  if (weights == nullptr || weights->type != "I8" || weights->bytes.size() != shape.elements()) {
    fail("tensor weights: expected I8 of the shape ", shape.text());
  }
  return {weights->bytes.begin(), weights->bytes.end()};
}

}  // namespace neuma::nn
