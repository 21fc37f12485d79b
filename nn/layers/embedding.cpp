#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/embedding.h>

namespace neuma::nn {

void check_symbols(const Values& x, std::size_t symbols) {
  for (const float symbol : std::span(x.data, x.size())) {
    if (!(symbol >= -1 && symbol < static_cast<float>(symbols)))
      fail("expected a symbol from 0 to ", symbols - 1, ", found ", symbol);
  }
}

void look_up(Matrix y, ConstMatrix x, ConstMatrix table) {
  parallel_ranges(y.rows, task_floats / y.columns + 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      clear(y.row(i), y.columns);
      for (const float symbol : std::span(x.row(i), x.columns)) {
        if (!(symbol >= 0 && symbol < static_cast<float>(table.rows))) continue;
        add(y.row(i), y.row(i), table.row(static_cast<std::size_t>(symbol)), y.columns);
      }
    }
  });
}

void look_up_backward(Matrix table, const Pass& pass, const Backward& gradients) {
  const Matrix x = pass.input().matrix();
  const Matrix dy = gradients.output.matrix();
  // Each thread takes some of the symbols, so that no two add to one row.
  const std::size_t shares = dy.rows * dy.columns < 4 * task_floats ? 1 : available_threads();
  parallel_for(shares, [&](std::size_t share) {
    for (std::size_t i = 0; i < x.rows; ++i) {
      for (const float symbol : std::span(x.row(i), x.columns)) {
        if (symbol < 0 || static_cast<std::size_t>(symbol) % shares != share) continue;
        float* const sum = table.row(static_cast<std::size_t>(symbol));
        add(sum, sum, dy.row(i), dy.columns);
      }
    }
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
