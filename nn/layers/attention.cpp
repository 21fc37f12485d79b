#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/nn/layers/attention.h>
#include <neuma/nn/layers/attention_forward.h>
#include <neuma/nn/layers/dense.h>

namespace neuma::nn {
namespace {

/// Each head starts out preferring near steps, by a slope of its own (Press, Smith and Lewis,
/// "Train Short, Test Long").
float initial_position(const Shape& shape, std::size_t i) {
  const std::size_t head = i / shape[1];
  const auto distance = static_cast<double>(shape[1] - 1 - i % shape[1]);
  return static_cast<float>(-distance * math::pow(2, -8.0 * static_cast<double>(head + 1) /
                                                         static_cast<double>(shape[0])));
}

/// The layout of `Backward::scratch`.
struct HeadGradients {
  Matrix projected, attended;
  Matrix positions;  // A row for each sample.
  float* scores;     // One block for each task.

  HeadGradients(const Heads& heads, float* memory)
      : projected(row_major(memory, heads.rows, 3 * heads.channels)),
        attended(row_major(projected.row(heads.rows), heads.rows, heads.channels)),
        positions(row_major(attended.row(heads.rows), heads.tasks / heads.count,
                            heads.count * heads.window)),
        scores(positions.row(positions.rows)) {}

  static std::size_t size(const Heads& heads) {
    return heads.rows * 4 * heads.channels +
           heads.tasks * (heads.window + query_block * heads.block_step);
  }
};

void attend_backward(const Heads& heads, const HeadGradients& d, const TrainingKernels& training,
                     std::size_t task) {
  const VectorKernels& kernel = kernels<VectorKernels>();
  const Matrix q = heads.part(heads.projected(), task, 0);
  const Matrix k = heads.part(heads.projected(), task, 1);
  const Matrix v = heads.part(heads.projected(), task, 2);
  const Matrix dq = heads.part(d.projected, task, 0);
  const Matrix dk = heads.part(d.projected, task, 1);
  const Matrix dv = heads.part(d.projected, task, 2);
  float* const positions_end = d.positions.data + (task + 1) * heads.window;
  clear(positions_end - heads.window, heads.window);
  for (std::size_t t = 0; t < heads.time; ++t) {
    clear(dk.row(t), heads.width);
    clear(dv.row(t), heads.width);
  }

  for (std::size_t begin = 0; begin < heads.time; begin += query_block) {
    const QueryBlock block(heads, task, begin, 0);
    const auto queries = [&](Matrix all) { return all.some_rows(begin, block.count); };
    const auto keys = [&](Matrix all) { return all.some_rows(block.first_key, block.keys); };
    const Matrix dy = queries(heads.part(d.attended, task));
    const Matrix ds = row_major(d.scores + task * query_block * heads.block_step, block.count,
                                block.keys, heads.block_step);
    multiply_transposed(*training.weights, keys(dv), block.p, dy, keys(dv));
    multiply_by_transposed(ds, dy, keys(v));
    for (std::size_t i = 0; i < block.count; ++i) {
      const std::size_t seen = block.seen(i, heads.window);
      training.vectors->softmax_backward(ds.row(i), ds.row(i), block.p.row(i), block.keys);
      kernel.add(positions_end - seen, positions_end - seen, ds.row(i) + block.end(i) - seen, seen,
                 1);
      kernel.scale(ds.row(i), ds.row(i), heads.scale(), block.keys);
    }
    multiply(queries(dq), ds, keys(k));
    multiply_transposed(*training.weights, keys(dk), ds, queries(q), keys(dk));
  }
}

}  // namespace

void Attention::fields(Fields& fields) {
  fields.count("heads", heads_);
  fields.count("window", window_);
}

Shape Attention::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  const std::size_t channels = one_sequence(inputs).back();
  check_size("heads", heads_);
  check_size("window", window_);
  if (channels % heads_ != 0)
    fail(heads_, " heads do not divide the channels of ", inputs[0].text());
  declare_affine(parameters, "in_proj_", {3 * channels, channels});
  declare_affine(parameters, "out_proj.", {channels, channels});
  parameters.push_back(
      {.name = "position", .shape = {heads_, window_}, .pattern = initial_position});
  return inputs[0];
}

Needs Attention::needs(const Pass& pass) const {
  const Heads heads(pass, heads_, window_);
  return {.saved = heads.size(),
          .scratch = HeadGradients::size(heads),
          .state = 4 * window_ * heads.channels};
}

void Attention::forward(const Pass& pass) const { attention_forward(pass, heads_, window_); }

void Attention::backward(const Pass& pass, Backward& gradients) const {
  const Heads heads(pass, heads_, window_);
  const HeadGradients d(heads, gradients.scratch);
  affine_backward(pass, gradients, 2, heads.attended(), gradients.output.matrix(), d.attended.data);
  parallel_for(heads.tasks,
               [&](std::size_t task) { attend_backward(heads, d, *pass.kernels, task); });
  add_column_sums(gradients.gradient(4), d.positions);
  affine_backward(pass, gradients, 0, pass.input().matrix(), d.projected, gradients.input().data);
}

}  // namespace neuma::nn
