#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/scatter.h>

namespace neuma::nn {
namespace {

/// Fills `sum` with the runs of `terms`: y from x or, `backward`, dx from dy.
void add_runs(const Pass& pass, Matrix sum, ConstMatrix terms, bool backward) {
  const Matrix runs = pass.inputs[1].matrix();
  const auto x_size = static_cast<float>(pass.input().channels);
  const auto y_size = static_cast<float>(pass.output.channels);
  parallel_ranges(sum.rows, task_floats / sum.columns + 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      clear(sum.row(row), sum.columns);
      for (const float* run = runs.row(row); run < runs.row(row) + runs.columns; run += 3) {
        const float to = run[0], from = run[1], count = run[2];
        if (!(count >= 1 && to >= 0 && from >= 0 && to + count <= y_size && from + count <= x_size))
          break;
        float* const a = sum.row(row) + static_cast<int>(backward ? from : to);
        const float* const b = terms.row(row) + static_cast<int>(backward ? to : from);
        if (count == 1) {
          *a += *b;
        } else {
          add(a, a, b, static_cast<std::size_t>(count));
        }
      }
    }
  });
}

}  // namespace

Shape Scatter::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  check_size("units", settings.units);
  if (inputs.size() != 2) fail("expected two inputs, found ", inputs.size());
  if (inputs[1].back() % 3 != 0 || inputs[1].with_back(inputs[0].back()) != inputs[0])
    fail("expected triples for each step of ", inputs[0].text(), ", found ", inputs[1].text());
  return inputs[0].with_back(settings.units);
}

void Scatter::run(const Pass& pass, const Settings& /*s*/) {
  add_runs(pass, pass.output.matrix(), pass.input().matrix(), false);
}

void Scatter::forward(const Pass& pass) const {
  if (pass.inputs[1].time != pass.input().time)
    fail("its inputs have ", pass.input().time, " and ", pass.inputs[1].time, " steps");
  run(pass, settings);
}

void Scatter::backward(const Pass& pass, Backward& gradients) const {
  if (gradients.input().data != nullptr)
    add_runs(pass, gradients.input().matrix(), gradients.output.matrix(), true);
  if (const Values& runs = gradients.inputs[1]; runs.data != nullptr) clear(runs.data, runs.size());
}

}  // namespace neuma::nn
