#include <neuma/base/error.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/layers/embedding_forward.h>

#include <algorithm>

namespace neuma::nn {
namespace {

/// Each output starts with a variance of 1.
void declare_table(std::vector<Parameter>& parameters, std::size_t symbols, std::size_t width,
                   std::size_t per_step) {
  check_size("symbols", symbols);
  parameters.push_back(
      {"weight", {symbols, width}, Parameter::Kind::plain, 1.7320508F * spread_for(per_step)});
}

void check_symbols(const Values& x, float least, std::size_t symbols) {
  for (const float symbol : std::span(x.data, x.size())) {
    if (!(symbol >= least && symbol < static_cast<float>(symbols)))
      fail("expected a symbol from 0 to ", symbols - 1, ", found ", symbol);
  }
}

/// Adds each row of dy to its symbols' rows of `table`. Symbols have no gradient themselves.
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

}  // namespace

void Embedding::fields(Fields& fields) {
  fields.count("symbols", symbols_);
  fields.count("units", units_);
}

Shape Embedding::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  declare_table(parameters, symbols_, units_, one_input(inputs).back());
  check_size("units", units_);
  return inputs[0].with_back(units_);
}

void Embedding::forward(const Pass& pass) const {
  check_symbols(pass.input(), -1, symbols_);
  embedding_forward(pass, symbols_);
}

void Embedding::backward(const Pass& pass, Backward& gradients) const {
  look_up_backward(row_major(gradients.gradient(0), symbols_, units_), pass, gradients);
}

void ProjectedEmbedding::fields(Fields& fields) {
  fields.count("symbols", symbols_);
  fields.count("width", width_);
  fields.count("units", units_);
}

Shape ProjectedEmbedding::build(std::span<const Shape> inputs,
                                std::vector<Parameter>& parameters) const {
  if (one_input(inputs).back() != 1) fail("expected one symbol a step, found ", inputs[0].text());
  declare_table(parameters, symbols_, width_, 1);
  check_size("width", width_);
  check_size("units", units_);
  declare_affine(parameters, "projection.", {units_, width_});
  return inputs[0].with_back(units_);
}

Needs ProjectedEmbedding::needs(const Pass& pass) const {
  const std::size_t rows = pass.output.rows();
  return {.saved = rows > symbols_ ? symbols_ * std::max(units_, width_) : rows * width_,
          .scratch = symbols_ * (units_ + width_)};
}

void ProjectedEmbedding::forward(const Pass& pass) const {
  check_symbols(pass.input(), 0, symbols_);
  projected_embedding_forward(pass, symbols_, width_);
}

void ProjectedEmbedding::backward(const Pass& pass, Backward& gradients) const {
  const Matrix d_projected = row_major(gradients.scratch, symbols_, units_);
  float* const d_table = d_projected.row(symbols_);
  clear(d_projected.data, symbols_ * units_);
  look_up_backward(d_projected, pass, gradients);
  affine_backward(pass, gradients, 1, row_major(pass.weights[0], symbols_, width_), d_projected,
                  d_table);
  add(gradients.gradient(0), gradients.gradient(0), d_table, symbols_ * width_);
}

}  // namespace neuma::nn
