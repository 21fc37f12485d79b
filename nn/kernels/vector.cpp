// Shares element-wise and row-wise work among threads.
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::nn {
namespace {

// The table is looked up beside each call, so that a firmware's linker can drop unused kernels.

/// Calls `run(kernels, first, count)` on parts of `count` values.
template <class Run>
void in_parts(std::size_t count, const Run& run) {
  parallel_ranges(count, task_floats, [&](std::size_t begin, std::size_t end) {
    run(kernels<VectorKernels>(), begin, end - begin);
  });
}

/// Calls `run(kernels, row)` on each row.
template <class Run>
void in_rows(const Matrix& y, const Run& run) {
  parallel_ranges(y.rows, task_floats / (y.columns + panel_width) + 1,
                  [&](std::size_t begin, std::size_t end) {
                    for (std::size_t i = begin; i < end; ++i) run(kernels<VectorKernels>(), i);
                  });
}

}  // namespace

void activate_usual(Function f, float* y, const float* x, std::size_t count) {
  in_parts(count, [&](auto& k, auto i, auto n) { k.activate(f, y + i, x + i, n); });
}

void activate_other(Function f, float* y, const float* x, std::size_t count, float alpha) {
  in_parts(count, [&](auto& k, auto i, auto n) { k.activate_other(f, y + i, x + i, n, alpha); });
}

void activate_backward(Function f, float* dx, const float* dy, const float* x, const float* y,
                       std::size_t count, float alpha) {
  in_parts(count, [&](auto&, auto i, auto n) {
    kernels<GradientKernels>().activate_backward(f, dx + i, dy + i, x + i, y + i, n, alpha);
  });
}

void softmax(Matrix y, ConstMatrix x) {
  in_rows(y, [&](auto& k, auto i) { k.softmax(y.row(i), x.row(i), y.columns); });
}

void softmax_backward(Matrix dx, ConstMatrix dy, ConstMatrix y) {
  const GradientKernels& kernel = kernels<GradientKernels>();
  in_rows(dx, [&](auto&, auto i) {
    kernel.softmax_backward(dx.row(i), dy.row(i), y.row(i), y.columns);
  });
}

void add(float* y, const float* a, const float* b, std::size_t count, float scale) {
  in_parts(count, [&](auto& k, auto i, auto n) { k.add(y + i, a + i, b + i, n, scale); });
}

void multiply_elements(float* y, const float* a, const float* b, std::size_t count) {
  in_parts(count, [&](auto& k, auto i, auto n) { k.multiply(y + i, a + i, b + i, n); });
}

void add_products(Matrix y, ConstMatrix a, ConstMatrix b) {
  kernels<VectorKernels>().add_products(y, a, b);
}

void standardize(Matrix y, ConstMatrix x, const float* mean, const float* deviation) {
  in_rows(y,
          [&](auto& k, auto i) { k.standardize(y.row(i), x.row(i), mean, deviation, y.columns); });
}

void copy_rows(Matrix y, ConstMatrix x) {
  if (y.row_step == y.columns && x.row_step == y.columns) {
    return in_parts(y.rows * y.columns,
                    [&](auto&, auto i, auto n) { copy(y.data + i, x.data + i, n); });
  }
  in_rows(y, [&](auto&, auto i) { copy(y.row(i), x.row(i), y.columns); });
}

void add_column_sums(float* sums, ConstMatrix x) {
  const bool small = x.rows * x.columns < 4 * task_floats;
  const std::size_t grain = small ? x.columns : round_up(divide_up(x.columns, available_threads()));
  parallel_ranges(x.columns, grain, [&](std::size_t begin, std::size_t end) {
    kernels<VectorKernels>().add_column_sums(sums + begin, x.some_columns(begin, end - begin));
  });
}

double sum_of_squares(const float* x, std::size_t count) {
  constexpr std::size_t most_parts = 64;
  const std::size_t grain = round_up(count / most_parts + 1, task_floats);
  float parts[most_parts] = {};
  parallel_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
    parts[begin / grain] = kernels<GradientKernels>().sum_of_squares(x + begin, end - begin);
  });
  double sum = 0;
  for (std::size_t i = 0; i * grain < count; ++i) sum += parts[i];
  return sum;
}

void dropout(float* y, const float* x, std::size_t count, float rate, std::uint64_t key) {
  in_parts(count, [&](auto& k, auto i, auto n) { k.dropout(y + i, x + i, i, n, rate, key); });
}

}  // namespace neuma::nn
