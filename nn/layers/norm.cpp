#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/layers/norm_kernels.h>
#include <neuma/nn/layers/rows.h>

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

std::size_t rows_per_task(const Values& x) { return 2 * task_floats / x.channels + 1; }

/// Batch norm sums in parts, which depend on the shape alone. Each has a row of two sums for each
/// channel, and a count.
std::size_t rows_per_part(const Values& x) { return round_up(task_floats / 2 / x.channels + 1); }
Matrix parts_of(const Values& x, float* memory) {
  return row_major(memory, divide_up(x.rows(), rows_per_part(x)), 2 * x.channels,
                   round_up(2 * x.channels + 1));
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

Needs BatchNorm::needs(const Pass& pass) const {
  const Matrix parts = parts_of(pass.input(), nullptr);
  return {.saved = parts.row_step * (1 + (pass.training ? parts.rows : 0)),
          .scratch = parts.columns};
}

void BatchNorm::run(const Pass& pass, const Settings& s) {
  const Norm norm = batch_norm_of(pass, s.epsilon);
  const std::size_t rows = norm.x.rows(), grain = rows == 1 ? 1 : rows_per_part(norm.x);
  // One row has no variance, so it is normalised as in inference.
  if (pass.training && real_rows(norm.x) > 1) {
    const NormTrainingKernels& kernel = kernels<NormTrainingKernels>();
    const Matrix parts = parts_of(norm.x, pass.saved + round_up(2 * norm.x.channels + 1));
    parallel_ranges(rows, grain, [&](std::size_t begin, std::size_t end) {
      float* const moments = parts.row(begin / grain);
      moments[parts.columns] = kernel.measure_rows(norm, moments, begin, end);
    });
    kernel.merge_moments(norm, parts);
  } else {
    copy(norm.mean, pass.weights[2], norm.x.channels);
    copy(norm.variance, pass.weights[3], norm.x.channels);
  }
  parallel_ranges(rows, grain, [&](std::size_t begin, std::size_t end) {
    kernels<NormKernels>().batch_norm(norm, pass.output.data, begin, end);
  });
}

void BatchNorm::backward(const Pass& pass, Backward& gradients) const {
  const NormGradientKernels& kernel = kernels<NormGradientKernels>();
  const Norm norm = batch_norm_of(pass, settings.epsilon);
  const std::size_t channels = norm.x.channels, grain = rows_per_part(norm.x);
  const auto rows = static_cast<float>(real_rows(norm.x));
  const auto with_sums = [&](float* sums) {
    return NormGradients{gradients.output.data, gradients.input().data, sums, sums + channels};
  };
  const Matrix parts = parts_of(norm.x, pass.saved + round_up(2 * channels + 1));
  parallel_ranges(norm.x.rows(), grain, [&](std::size_t begin, std::size_t end) {
    clear(parts.row(begin / grain), parts.columns);
    kernel.batch_norm_sums(norm, with_sums(parts.row(begin / grain)), begin, end);
  });
  const NormGradients d = with_sums(gradients.scratch);
  clear(d.weight, parts.columns);
  add_column_sums(d.weight, parts);
  add(gradients.gradient(0), gradients.gradient(0), d.weight, channels);
  add(gradients.gradient(1), gradients.gradient(1), d.bias, channels);
  if (d.x != nullptr) {
    parallel_ranges(norm.x.rows(), grain, [&](std::size_t begin, std::size_t end) {
      kernel.batch_norm_backward(norm, d, rows > 1 ? rows : 0, begin, end);
    });
  }

  if (gradients.buffer(2) == nullptr || rows <= 1) return;
  // The running variance is the unbiased one: rows / (rows - 1) times the batch's.
  add(norm.variance, norm.variance, norm.variance, channels, 1 / (rows - 1));
  for (const std::size_t n : {2, 3}) {
    kernels<RowKernels>().move_towards(row_major(gradients.buffer(n), 1, channels),
                                       every_row(n == 2 ? norm.mean : norm.variance),
                                       settings.momentum);
  }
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
    kernels<NormGradientKernels>().layer_norm_backward(
        norm, {gradients.output.data, gradients.input().data, own, own + channels}, begin, end);
  });
  add_column_sums(gradients.gradient(0), sums.some_columns(0, channels));
  add_column_sums(gradients.gradient(1), sums.some_columns(channels, channels));
}

}  // namespace neuma::nn
