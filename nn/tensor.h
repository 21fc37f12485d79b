#pragma once

#include <neuma/base/floats.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace neuma::nn {

/// In a model's input shape, a sequence of any length: `{any_length, 70}`.
inline constexpr std::size_t any_length = SIZE_MAX;

/// The sizes of up to eight dimensions, the last of which is contiguous in memory.
class Shape {
 public:
  static constexpr std::size_t most_dimensions = 8;

  Shape() = default;
  constexpr Shape(std::initializer_list<std::size_t> sizes)
      : Shape(std::span(sizes.begin(), sizes.size())) {}
  constexpr explicit Shape(std::span<const std::size_t> sizes) : rank_(sizes.size()) {
    if (rank_ > most_dimensions) refuse_rank(rank_);
    for (std::size_t axis = 0; axis < rank_; ++axis) sizes_[axis] = sizes[axis];
  }

  std::size_t rank() const { return rank_; }
  std::size_t operator[](std::size_t axis) const { return sizes_[axis]; }
  std::size_t back() const { return rank_ > 0 ? sizes_[rank_ - 1] : 1; }
  const std::size_t* begin() const { return sizes_; }
  const std::size_t* end() const { return sizes_ + rank_; }
  /// The product of the sizes. Throws if no memory could hold it.
  std::size_t elements() const;
  /// Of a sample: whether its first axis is time, and the values in one step or in a vector.
  bool is_sequence() const { return rank_ > 1; }
  std::size_t step_size() const { return is_sequence() ? with(0, 1).elements() : back(); }
  /// A batch of such samples. If they are sequences, they have `time` steps.
  Shape batched(std::size_t batch, std::size_t time) const {
    return (is_sequence() ? with(0, time) : *this).batched(batch);
  }
  /// This shape with one more dimension in front.
  Shape batched(std::size_t batch) const;
  /// This shape with another size along one axis, or along the last.
  Shape with(std::size_t axis, std::size_t size) const {
    Shape result = *this;
    result.sizes_[axis] = size;
    return result;
  }
  Shape with_back(std::size_t size) const;
  /// "[32, 768]", "[any, 70]"
  std::string text() const;
  bool operator==(const Shape&) const = default;

 private:
  [[noreturn]] static void refuse_rank(std::size_t rank);

  std::size_t sizes_[most_dimensions] = {};
  std::size_t rank_ = 0;
};

/// Floats with a shape, in row-major order. The first dimension counts the samples.
class Tensor {
 public:
  Tensor() = default;
  /// Zeros.
  explicit Tensor(const Shape& shape);
  Tensor(const Shape& shape, std::span<const float> values);
  Tensor(const Shape& shape, std::initializer_list<float> values)
      : Tensor(shape, std::span(values.begin(), values.size())) {}

  // A vector with an allocator of its own would be copied one value at a time.
  Tensor(const Tensor& other);
  Tensor& operator=(const Tensor& other) { return *this = Tensor(other); }
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(Tensor&&) noexcept = default;

  const Shape& shape() const { return shape_; }
  std::size_t size() const { return values_.size(); }
  /// The size of the first dimension, and of all that follows it.
  std::size_t rows() const { return shape_[0]; }
  std::size_t columns() const { return columns_; }

  float* data() { return values_.data(); }
  const float* data() const { return values_.data(); }
  float* begin() { return data(); }
  const float* begin() const { return data(); }
  float* end() { return data() + size(); }
  const float* end() const { return data() + size(); }
  float& operator[](std::size_t i) { return values_[i]; }
  float operator[](std::size_t i) const { return values_[i]; }
  float& operator()(std::size_t i, std::size_t j) { return values_[i * columns_ + j]; }
  float operator()(std::size_t i, std::size_t j) const { return values_[i * columns_ + j]; }
  std::span<float> row(std::size_t i) { return {data() + i * columns_, columns_}; }
  std::span<const float> row(std::size_t i) const { return {data() + i * columns_, columns_}; }

  /// A copy of the given rows, in the given order.
  Tensor select(std::span<const std::size_t> rows) const;
  /// Another shape for the same values.
  void reshape(const Shape& shape);

 private:
  Shape shape_;
  std::size_t columns_ = 0;
  Floats values_;
};

/// The place of the largest value; the first, of equal ones.
std::size_t argmax(std::span<const float> values);

}  // namespace neuma::nn
