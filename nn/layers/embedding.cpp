#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/layers/rows.h>

namespace neuma::nn {

void check_symbols(const Values& x, std::size_t symbols) {
  for (const float symbol : std::span(x.data, x.size())) {
    if (!(symbol >= -1 && symbol < static_cast<float>(symbols)))
      fail("expected a symbol from 0 to ", symbols - 1, ", found ", symbol);
  }
}

void look_up(Matrix y, ConstMatrix x, ConstMatrix table) {
  const std::size_t grain = 4 * task_floats / ((x.columns + 1) * y.columns) + 1;
  parallel_ranges(y.rows, grain, [&](std::size_t begin, std::size_t end) {
    kernels<LookUpKernels>().look_up(y.some_rows(begin, end - begin),
                                     x.some_rows(begin, end - begin), table);
  });
}

void look_up_backward(Matrix table, const Pass& pass, const Backward& gradients) {
  const Matrix x = pass.input().matrix();
  const Matrix dy = gradients.output.matrix();
  // Each thread takes some of the columns, so that no two add to one place.
  const std::size_t shares =
      x.columns * dy.rows * dy.columns < 4 * task_floats ? 1 : available_threads();
  parallel_ranges(dy.columns, round_up(divide_up(dy.columns, shares)),
                  [&](std::size_t begin, std::size_t end) {
                    kernels<RowGradientKernels>().look_up(table.some_columns(begin, end - begin), x,
                                                          dy.some_columns(begin, end - begin));
                  });
  if (gradients.input().data != nullptr) clear(gradients.input().data, pass.input().size());
}

void Embedding::fields(Fields& fields) {
  fields.count("symbols", settings.symbols);
  fields.count("units", settings.units);
}

Shape Embedding::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  check_size("symbols", settings.symbols);
  check_size("units", settings.units);
  // Each output starts with a variance of 1.
  parameters.push_back({"weight",
                        {settings.symbols, settings.units},
                        Parameter::Kind::plain,
                        1.7320508F * spread_for(one_input(inputs).back())});
  return inputs[0].with_back(settings.units);
}

void Embedding::run(const Pass& pass, const Settings& s) {
  look_up(pass.output.matrix(), pass.input().matrix(),
          row_major(pass.weights[0], s.symbols, s.units));
}

void Embedding::forward(const Pass& pass) const {
  check_symbols(pass.input(), settings.symbols);
  run(pass, settings);
}

void Embedding::backward(const Pass& pass, Backward& gradients) const {
  look_up_backward(row_major(gradients.gradient(0), settings.symbols, settings.units), pass,
                   gradients);
}

}  // namespace neuma::nn
