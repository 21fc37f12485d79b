#include <neuma/base/error.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/rewrites/projected_embedding.h>

#include <algorithm>

namespace neuma::nn {

void ProjectedEmbedding::fields(Fields& fields) {
  fields.count("symbols", settings.symbols);
  fields.count("width", settings.width);
  fields.count("units", settings.units);
}

Shape ProjectedEmbedding::build(std::span<const Shape> inputs,
                                std::vector<Parameter>& parameters) const {
  if (one_input(inputs).back() != 1) fail("expected one symbol a step, found ", inputs[0].text());
  check_size("width", settings.width);
  check_size("units", settings.units);
  Embedding(settings.symbols, settings.width).build(inputs, parameters);
  declare_affine(parameters, "projection.", {settings.units, settings.width});
  return inputs[0].with_back(settings.units);
}

Needs ProjectedEmbedding::needs(const Pass& pass) const {
  const auto [symbols, width, units] = settings;
  const std::size_t rows = pass.output.rows();
  return {.saved = rows > symbols ? symbols * std::max(units, width) : rows * width,
          .scratch = symbols * (units + width)};
}

// The weights are: E, W, b. Both orders of work give the same bits.
void ProjectedEmbedding::run(const Pass& pass, const Settings& s) {
  const Matrix x = pass.input().matrix(), y = pass.output.matrix();
  const ConstMatrix table = row_major(pass.weights[0], s.symbols, s.width);
  if (y.rows <= s.symbols) {
    const Matrix vectors = row_major(pass.saved, y.rows, s.width);
    look_up(vectors, x, table);
    return affine(y, vectors, pass.weights + 1);
  }
  const Matrix projected = row_major(pass.saved, s.symbols, y.columns);
  affine(projected, table, pass.weights + 1);
  look_up(y, x, projected);
  for (std::size_t i = 0; i < y.rows; ++i) {
    if (x.data[i] < 0) copy(y.row(i), pass.weights[2], y.columns);
  }
}

void ProjectedEmbedding::forward(const Pass& pass) const {
  check_symbols(pass.input(), settings.symbols);
  run(pass, settings);
}

void ProjectedEmbedding::backward(const Pass& pass, Backward& gradients) const {
  const auto [symbols, width, units] = settings;
  const Matrix d_projected = row_major(gradients.scratch, symbols, units);
  const Matrix dy = gradients.output.matrix();
  float* const d_table = d_projected.row(symbols);
  clear(d_projected.data, symbols * units);
  look_up_backward(d_projected, pass, gradients);
  for (std::size_t i = 0; i < dy.rows; ++i) {
    if (pass.input().data[i] < 0) add_column_sums(gradients.gradient(2), dy.some_rows(i, 1));
  }
  affine_backward(pass, gradients, 1, row_major(pass.weights[0], symbols, width), d_projected,
                  d_table);
  add(gradients.gradient(0), gradients.gradient(0), d_table, symbols * width);
}

}  // namespace neuma::nn
