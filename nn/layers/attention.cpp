// Attention runs a block of queries at a time, against just the keys that the block can see.
#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers/attention.h>
#include <neuma/nn/layers/dense.h>

#include <algorithm>

namespace neuma::nn {
namespace {

constexpr std::size_t query_block = 48;

/// The sizes of an attention layer, and the layout of its `Pass::saved`.
struct Heads {
  std::size_t count, window;
  std::size_t channels, width;  // Of all heads, and of one.
  std::size_t time, block_step;
  std::size_t kept_rows;  // Rows of probabilities per head: all in training, else one block.
  float* memory;
  std::size_t rows, tasks;

  Heads(const Pass& pass, std::size_t heads, std::size_t reach)
      : count(heads),
        window(reach),
        channels(pass.output.channels),
        width(channels / heads),
        time(pass.output.time),
        block_step(round_up(window + (time < query_block ? time : query_block))),
        kept_rows(pass.training || time < query_block ? time : query_block),
        memory(pass.saved),
        rows(pass.output.rows()),
        tasks(pass.output.batch * heads) {}

  float scale() const { return 1 / __builtin_sqrtf(static_cast<float>(width)); }
  std::size_t size() const {
    return round_up(rows * 4 * channels) + tasks * kept_rows * block_step;
  }
  /// q, k and v side by side, and the heads' outputs.
  Matrix qkv() const { return row_major(memory, rows, 3 * channels); }
  Matrix attended() const { return row_major(memory + rows * 3 * channels, rows, channels); }
  /// One sample's and head's part of one of those. A task is a sample's head; `third` picks q, k or
  /// v.
  Matrix part(Matrix all, std::size_t task, std::size_t third = 0) const {
    return all.some_rows(task / count * time, time)
        .some_columns(third * channels + task % count * width, width);
  }
};

/// A block of queries, and the keys that they see between them.
struct QueryBlock {
  std::size_t count, first_key, keys;
  Matrix p;  // [count, keys]

  /// Takes queries from `begin` on, short of `end`, which is also where the `all_keys` end.
  QueryBlock(const Heads& heads, std::size_t task, std::size_t begin, std::size_t end,
             std::size_t all_keys)
      : count(std::min(end - begin, query_block)),
        first_key(std::max(all_keys - (end - begin) + 1, heads.window) - heads.window),
        keys(all_keys - (end - begin) + count - first_key),
        p(row_major(heads.memory + round_up(heads.rows * 4 * heads.channels) +
                        (task * heads.kept_rows + begin % heads.kept_rows) * heads.block_step,
                    count, keys, heads.block_step)) {}

  /// Query i sees the keys of the block from `end(i) - seen(i)` to `end(i)`.
  std::size_t end(std::size_t i) const { return keys - count + i + 1; }
  std::size_t seen(std::size_t i, std::size_t window) const {
    return end(i) < window ? end(i) : window;
  }
};

/// For the steps from `first` to `end`, whose own keys and values are the last of k and v.
void attend(const Heads& heads, std::size_t task, const float* positions, ConstMatrix k,
            ConstMatrix v, std::size_t first, std::size_t end) {
  const VectorKernels& kernel = kernels<VectorKernels>();
  const Matrix q = heads.part(heads.qkv(), task);
  const float* const positions_end = positions + (task % heads.count + 1) * heads.window;
  for (std::size_t begin = first; begin < end; begin += query_block) {
    const QueryBlock block(heads, task, begin, end, k.rows);
    multiply_by_transposed(block.p, q.some_rows(begin, block.count),
                           k.some_rows(block.first_key, block.keys));
    for (std::size_t i = 0; i < block.count; ++i) {
      const std::size_t seen = block.seen(i, heads.window);
      float* const scores = block.p.row(i) + block.end(i) - seen;
      kernel.add(scores, positions_end - seen, scores, seen, heads.scale());
      kernel.softmax(scores, scores, seen);
      clear(block.p.row(i), block.end(i) - seen);
      clear(scores + seen, block.keys - block.end(i));
    }
    multiply(heads.part(heads.attended(), task).some_rows(begin, block.count), block.p,
             v.some_rows(block.first_key, block.keys));
  }
}

/// A stream's key-value cache has room for two windows. Each step is written twice, a window apart,
/// so that the newest window always lies in order. Adds step t, and returns that window.
Matrix remember_keys(const Pass& pass, const Heads& heads, std::size_t t) {
  const Matrix cache = row_major(pass.state, 2 * heads.window, 2 * heads.channels);
  const std::size_t slot = (pass.position + t) % heads.window;
  const std::size_t known = pass.position + t < heads.window ? slot + 1 : heads.window;
  for (const std::size_t row : {slot, slot + heads.window})
    copy(cache.row(row), heads.qkv().row(t) + heads.channels, cache.columns);
  return cache.some_rows(slot + heads.window + 1 - known, known);
}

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
  Matrix qkv, attended;
  Matrix positions;  // A row for each sample.
  float* scores;     // One block for each task.

  HeadGradients(const Heads& heads, float* memory)
      : qkv(row_major(memory, heads.rows, 3 * heads.channels)),
        attended(row_major(qkv.row(heads.rows), heads.rows, heads.channels)),
        positions(row_major(attended.row(heads.rows), heads.tasks / heads.count,
                            heads.count * heads.window)),
        scores(positions.row(positions.rows)) {}

  static std::size_t size(const Heads& heads) {
    return heads.rows * 4 * heads.channels +
           heads.tasks * (heads.window + query_block * heads.block_step);
  }
};

void attend_backward(const Heads& heads, const HeadGradients& d, std::size_t task) {
  const VectorKernels& kernel = kernels<VectorKernels>();
  const Matrix q = heads.part(heads.qkv(), task, 0);
  const Matrix k = heads.part(heads.qkv(), task, 1);
  const Matrix v = heads.part(heads.qkv(), task, 2);
  const Matrix dq = heads.part(d.qkv, task, 0);
  const Matrix dk = heads.part(d.qkv, task, 1);
  const Matrix dv = heads.part(d.qkv, task, 2);
  float* const positions_end = d.positions.data + (task + 1) * heads.window;
  clear(positions_end - heads.window, heads.window);
  for (std::size_t t = 0; t < heads.time; ++t) {
    clear(dk.row(t), heads.width);
    clear(dv.row(t), heads.width);
  }

  for (std::size_t begin = 0; begin < heads.time; begin += query_block) {
    const QueryBlock block(heads, task, begin, heads.time, heads.time);
    const auto queries = [&](Matrix all) { return all.some_rows(begin, block.count); };
    const auto keys = [&](Matrix all) { return all.some_rows(block.first_key, block.keys); };
    const Matrix dy = queries(heads.part(d.attended, task));
    const Matrix ds = row_major(d.scores + task * query_block * heads.block_step, block.count,
                                block.keys, heads.block_step);
    multiply_transposed(keys(dv), block.p, dy, keys(dv));
    multiply_by_transposed(ds, dy, keys(v));
    for (std::size_t i = 0; i < block.count; ++i) {
      const std::size_t seen = block.seen(i, heads.window);
      kernels<GradientKernels>().softmax_backward(ds.row(i), ds.row(i), block.p.row(i), block.keys);
      kernel.add(positions_end - seen, positions_end - seen, ds.row(i) + block.end(i) - seen, seen,
                 1);
      kernel.scale(ds.row(i), ds.row(i), heads.scale(), block.keys);
    }
    multiply(queries(dq), ds, keys(k));
    multiply_transposed(keys(dk), ds, queries(q), keys(dk));
  }
}

}  // namespace

void Attention::fields(Fields& fields) {
  fields.count("heads", settings.heads);
  fields.count("window", settings.window);
}

Shape Attention::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  const std::size_t channels = one_sequence(inputs).back();
  check_size("heads", settings.heads);
  check_size("window", settings.window);
  if (channels % settings.heads != 0)
    fail(settings.heads, " heads do not divide the channels of ", inputs[0].text());
  declare_affine(parameters, "in_proj_", {3 * channels, channels});
  declare_affine(parameters, "out_proj.", {channels, channels});
  parameters.push_back({.name = "position",
                        .shape = {settings.heads, settings.window},
                        .pattern = initial_position});
  return inputs[0];
}

Needs Attention::needs(const Pass& pass) const {
  const Heads heads(pass, settings.heads, settings.window);
  return {.saved = heads.size(),
          .scratch = HeadGradients::size(heads),
          .state = 4 * settings.window * heads.channels};
}

// The weights are: W, b, W', b', position.
void Attention::forward(const Pass& pass) const {
  const Heads heads(pass, settings.heads, settings.window);
  affine(heads.qkv(), pass.input().matrix(), pass.weights);
  if (pass.state == nullptr) {
    parallel_for(heads.tasks, [&](std::size_t task) {
      attend(heads, task, pass.weights[4], heads.part(heads.qkv(), task, 1),
             heads.part(heads.qkv(), task, 2), 0, heads.time);
    });
  }
  for (std::size_t t = 0; pass.state != nullptr && t < heads.time; ++t) {
    const Matrix cache = remember_keys(pass, heads, t);
    parallel_for(heads.count, [&](std::size_t head) {
      attend(heads, head, pass.weights[4], cache.some_columns(head * heads.width, heads.width),
             cache.some_columns(heads.channels + head * heads.width, heads.width), t, t + 1);
    });
  }
  affine(pass.output.matrix(), heads.attended(), pass.weights + 2);
}

void Attention::backward(const Pass& pass, Backward& gradients) const {
  const Heads heads(pass, settings.heads, settings.window);
  const HeadGradients d(heads, gradients.scratch);
  affine_backward(pass, gradients, 2, heads.attended(), gradients.output.matrix(), d.attended.data);
  parallel_for(heads.tasks, [&](std::size_t task) { attend_backward(heads, d, task); });
  add_column_sums(gradients.gradient(4), d.positions);
  affine_backward(pass, gradients, 0, pass.input().matrix(), d.qkv, gradients.input().data);
}

}  // namespace neuma::nn
