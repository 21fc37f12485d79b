#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/nn/tensor.h>

#include <algorithm>
#include <optional>

namespace neuma::nn {

/// Rows of features, for a learner that keeps them in a form of its own: a matrix, or a function
/// that writes a row when it is asked for, from many threads at once. Either must outlive this.
class RowSource {
 public:
  using Writer = FunctionRef<void(std::size_t row, float* values)>;

  RowSource(const Tensor& x) : rows(x.rows()), columns(x.columns()), shape(x.shape()), x_(&x) {}
  RowSource(std::size_t row_count, std::size_t column_count, Writer writer)
      : rows(row_count), columns(column_count), shape{rows, columns}, writer_(writer) {}

  void write(std::size_t row, float* values) const {
    writer_ ? (*writer_)(row, values) : void(std::ranges::copy(x_->row(row), values));
  }
  Tensor matrix() const {
    Tensor all(shape);
    for (std::size_t i = 0; i < rows; ++i) write(i, all.row(i).data());
    return all;
  }

  std::size_t rows, columns;
  Shape shape;

 private:
  const Tensor* x_ = nullptr;
  std::optional<Writer> writer_;
};

}  // namespace neuma::nn
