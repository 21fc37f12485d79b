#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/layers/norm_kernels.h>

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

/// The rows that are not padding.
std::size_t real_rows(const Values& x) {
  std::size_t count = 0;
  for (std::size_t b = 0; b < x.batch; ++b) count += x.length(b) * x.spatial;
  return count;
}

std::size_t channels_per_task(const Values& x) {
  return round_up(task_floats / (x.rows() + 1) + 1, 2 * panel_width);
}

/// The weights are: weight, bias, running mean, running variance.
Norm batch_norm_of(const Pass& pass, float epsilon) {
  return {pass.input(),
          pass.weights[0],
          pass.weights[1],
          pass.saved,
          pass.saved + pass.input().channels,
          epsilon};
}

std::size_t rows_per_task(const Values& x) { return 2 * task_floats / x.channels + 1; }

Norm layer_norm_of(const Pass& pass, float epsilon) {
  return {
      pass.input(), pass.weights[0], pass.weights[1], pass.saved, pass.saved + pass.input().rows(),
      epsilon};
}

}  // namespace

void BatchNorm::fields(Fields& fields) {
  fields.real("epsilon", settings.epsilon);
  fields.real("momentum", settings.momentum);
}

Shape BatchNorm::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  if (!(settings.momentum >= 0 && settings.momentum <= 1))
    fail("momentum must be from 0 to 1, not ", settings.momentum);
  const Shape shape = declare_norm(inputs, parameters, settings.epsilon);
  parameters.push_back({"running_mean", {shape.back()}, Parameter::Kind::buffer});
  parameters.push_back({"running_var", {shape.back()}, Parameter::Kind::buffer, 0, 1});
  return shape;
}

void BatchNorm::run(const Pass& pass, const Settings& s) {
  const Norm norm = batch_norm_of(pass, s.epsilon);
  const NormKernels& kernel = kernels<NormKernels>();
  // One row has no variance, so it is normalised as in inference.
  const bool measure = pass.training && real_rows(norm.x) > 1;
  if (!measure) {
    copy(norm.mean, pass.weights[2], norm.x.channels);
    copy(norm.variance, pass.weights[3], norm.x.channels);
  }
  parallel_ranges(norm.x.channels, channels_per_task(norm.x),
                  [&](std::size_t begin, std::size_t end) {
                    if (measure) kernels<NormTrainingKernels>().measure_batch(norm, begin, end);
                    kernel.batch_norm(norm, pass.output.data, begin, end);
                  });
}

void BatchNorm::backward(const Pass& pass, Backward& gradients) const {
  const Norm norm = batch_norm_of(pass, settings.epsilon);
  const auto rows = static_cast<float>(real_rows(norm.x));
  const NormGradients d = {gradients.output.data, gradients.input().data, gradients.gradient(0),
                           gradients.gradient(1), rows > 1};
  parallel_ranges(norm.x.channels, channels_per_task(norm.x),
                  [&](std::size_t begin, std::size_t end) {
                    kernels<NormTrainingKernels>().batch_norm_backward(norm, d, begin, end);
                  });

  float* const mean = gradients.buffer(2);
  float* const variance = gradients.buffer(3);
  if (mean == nullptr || !d.batch_statistics) return;
  // The running variance is the unbiased one: rows / (rows - 1) times the batch's.
  add(norm.variance, norm.variance, norm.variance, norm.x.channels, 1 / (rows - 1));
  kernels<VectorKernels>().move_towards(mean, norm.mean, settings.momentum, norm.x.channels);
  kernels<VectorKernels>().move_towards(variance, norm.variance, settings.momentum,
                                        norm.x.channels);
}

Shape LayerNorm::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  return declare_norm(inputs, parameters, settings.epsilon);
}

Needs LayerNorm::needs(const Pass& pass) const {
  const Values& x = pass.input();
  return {.saved = 2 * x.rows(), .scratch = divide_up(x.rows(), rows_per_task(x)) * 2 * x.channels};
}

void LayerNorm::run(const Pass& pass, const Settings& s) {
  const Norm norm = layer_norm_of(pass, s.epsilon);
  parallel_ranges(norm.x.rows(), rows_per_task(norm.x), [&](std::size_t begin, std::size_t end) {
    kernels<NormKernels>().layer_norm(norm, pass.output.data, begin, end);
  });
}

void LayerNorm::backward(const Pass& pass, Backward& gradients) const {
  const Norm norm = layer_norm_of(pass, settings.epsilon);
  const std::size_t channels = norm.x.channels;
  const std::size_t grain = rows_per_task(norm.x);
  // Each task sums its rows' weight and bias gradients in a row of its own.
  const Matrix sums = row_major(gradients.scratch, divide_up(norm.x.rows(), grain), 2 * channels);
  clear(sums.data, sums.rows * sums.columns);
  parallel_ranges(norm.x.rows(), grain, [&](std::size_t begin, std::size_t end) {
    float* const own = sums.row(begin / grain);
    kernels<NormTrainingKernels>().layer_norm_backward(
        norm, {gradients.output.data, gradients.input().data, own, own + channels}, begin, end);
  });
  add_column_sums(gradients.gradient(0), sums.some_columns(0, channels));
  add_column_sums(gradients.gradient(1), sums.some_columns(channels, channels));
}

}  // namespace neuma::nn
