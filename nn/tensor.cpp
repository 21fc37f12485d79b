#include <neuma/base/error.h>
#include <neuma/nn/tensor.h>

#include <algorithm>

namespace neuma::nn {

void Shape::refuse_rank(std::size_t rank) {
  fail("expected at most ", most_dimensions, " dimensions, found ", rank);
}

std::size_t Shape::elements() const {
  std::size_t product = 1;
  for (const std::size_t size : *this) {
    if (__builtin_mul_overflow(product, size, &product) || product > SIZE_MAX / 64) {
      fail("the shape ", text(), " is too large");
    }
  }
  return product;
}

Shape Shape::batched(std::size_t batch) const {
  std::size_t sizes[most_dimensions + 1] = {batch};
  std::copy(begin(), end(), sizes + 1);
  return Shape(std::span(sizes, rank_ + 1));
}

Shape Shape::with_back(std::size_t size) const {
  return rank_ == 0 ? Shape{size} : with(rank_ - 1, size);
}

std::string Shape::text() const {
  std::vector<std::string> words;
  for (const std::size_t size : *this) words.push_back(size == any_length ? "any" : cat(size));
  return cat('[', join(words, ", "), ']');
}

Tensor::Tensor(const Shape& shape) : values_(shape.elements()) { reshape(shape); }

Tensor::Tensor(const Shape& shape, std::span<const float> values) : values_(values.size()) {
  reshape(shape);
  std::copy_n(values.data(), size(), data());
}

Tensor::Tensor(const Tensor& other)
    : shape_(other.shape_), columns_(other.columns_), values_(other.size()) {
  std::copy_n(other.data(), size(), data());
}

Tensor Tensor::select(std::span<const std::size_t> rows) const {
  Tensor result(Shape(std::span(shape_.begin() + 1, shape_.end())).batched(rows.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] >= shape_[0]) fail("row ", rows[i], " is outside the shape ", shape_.text());
    std::copy_n(row(rows[i]).data(), columns_, result.row(i).data());
  }
  return result;
}

void Tensor::reshape(const Shape& shape) {
  if (shape.rank() == 0 || shape.elements() != size()) {
    fail("the shape ", shape.text(), " does not hold ", counted(size(), "value"));
  }
  shape_ = shape;
  columns_ = Shape(std::span(shape.begin() + 1, shape.end())).elements();
}

std::size_t argmax(std::span<const float> values) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] > values[best]) best = i;
  }
  return best;
}

}  // namespace neuma::nn
