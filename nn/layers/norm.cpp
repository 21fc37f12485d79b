#include <neuma/base/error.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/layers/norm_forward.h>

namespace neuma::nn {
namespace {

Shape declare_norm(std::span<const Shape> inputs, std::vector<Parameter>& parameters,
                   float epsilon) {
  if (!(epsilon > 0)) fail("epsilon must be above 0, not ", epsilon);
  const Shape channels = {one_input(inputs).back()};
  parameters.push_back({.name = "weight", .shape = channels, .centre = 1});
  parameters.push_back({.name = "bias", .shape = channels});
  return inputs[0];
}

}  // namespace

void BatchNorm::fields(Fields& fields) {
  fields.real("epsilon", epsilon_);
  fields.real("momentum", momentum_);
}

Shape BatchNorm::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  if (!(momentum_ >= 0 && momentum_ <= 1)) fail("momentum must be from 0 to 1, not ", momentum_);
  const Shape shape = declare_norm(inputs, parameters, epsilon_);
  parameters.push_back({"running_mean", {shape.back()}, Parameter::Kind::measured});
  parameters.push_back({"running_var", {shape.back()}, Parameter::Kind::measured, 0, 1});
  return shape;
}

void BatchNorm::forward(const Pass& pass) const { batch_norm_forward(pass, epsilon_); }

void BatchNorm::backward(const Pass& pass, Backward& gradients) const {
  const Norm norm = batch_norm_of(pass, epsilon_);
  const auto rows = static_cast<float>(real_rows(norm.x));
  const NormGradients d = {gradients.output.data, gradients.input().data, gradients.gradient(0),
                           gradients.gradient(1), rows > 1};
  parallel_ranges(norm.x.channels, channels_per_task(norm.x),
                  [&](std::size_t begin, std::size_t end) {
                    pass.kernels->norms->batch_norm_backward(norm, d, begin, end);
                  });

  float* const mean = gradients.measured(2);
  float* const variance = gradients.measured(3);
  if (mean == nullptr || !d.measured) return;
  // The running variance is the unbiased one: rows / (rows - 1) times the batch's.
  add(norm.variance, norm.variance, norm.variance, norm.x.channels, 1 / (rows - 1));
  kernels<VectorKernels>().move_towards(mean, norm.mean, momentum_, norm.x.channels);
  kernels<VectorKernels>().move_towards(variance, norm.variance, momentum_, norm.x.channels);
}

Shape LayerNorm::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  return declare_norm(inputs, parameters, epsilon_);
}

Needs LayerNorm::needs(const Pass& pass) const {
  const Values& x = pass.input();
  return {.saved = 2 * x.rows(), .scratch = divide_up(x.rows(), rows_per_task(x)) * 2 * x.channels};
}

void LayerNorm::forward(const Pass& pass) const { layer_norm_forward(pass, epsilon_); }

void LayerNorm::backward(const Pass& pass, Backward& gradients) const {
  const Norm norm = layer_norm_of(pass, epsilon_);
  const std::size_t channels = norm.x.channels;
  const std::size_t grain = rows_per_task(norm.x);
  // Each task sums its rows' weight and bias gradients in a row of its own.
  const Matrix sums = row_major(gradients.scratch, divide_up(norm.x.rows(), grain), 2 * channels);
  clear(sums.data, sums.rows * sums.columns);
  parallel_ranges(norm.x.rows(), grain, [&](std::size_t begin, std::size_t end) {
    float* const own = sums.row(begin / grain);
    pass.kernels->norms->layer_norm_backward(
        norm, {gradients.output.data, gradients.input().data, own, own + channels}, begin, end);
  });
  add_column_sums(gradients.gradient(0), sums.some_columns(0, channels));
  add_column_sums(gradients.gradient(1), sums.some_columns(channels, channels));
}

}  // namespace neuma::nn
