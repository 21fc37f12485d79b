// Attention runs a block of queries at a time, against just the keys that the block can see. The
// backward pass computes a block's probabilities again, so memory grows with time and not with its
// square (Dao and others, "FlashAttention").
#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers/attention.h>
#include <neuma/nn/layers/attention_scores.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/rows.h>

#include <algorithm>

namespace neuma::nn {
namespace {

constexpr std::size_t query_block = Scores::most_queries;

/// The sizes of an attention layer, and the layout of its `Pass::saved`. A task is one head of one
/// sample. Tasks are dealt into shares, each with memory of its own for the task at hand.
struct Heads {
  const Pass& pass;
  std::size_t count, window;
  std::size_t channels, width;  // Of all heads, and of one.
  std::size_t time, rows, tasks;

  Heads(const Pass& call, const Attention::Settings& s)
      : pass(call),
        count(s.heads),
        window(s.window),
        channels(pass.output.channels),
        width(channels / count),
        time(pass.output.time),
        rows(pass.output.rows()),
        tasks(pass.output.batch * count) {}

  /// q, k and v side by side, and the heads' outputs.
  Matrix qkv() const { return row_major(pass.saved, rows, 3 * channels); }
  Matrix attended() const { return row_major(pass.saved + rows * 3 * channels, rows, channels); }
  /// A task's part of one of those. `third` picks q, k or v.
  Matrix part(Matrix all, std::size_t task, std::size_t third = 0) const {
    return all.some_rows(task / count * time, time)
        .some_columns(third * channels + task % count * width, width);
  }

  // A share has k^T and v, both packed, and a block of scores.
  std::size_t most_shares() const { return std::min<std::size_t>(tasks, 64); }
  std::size_t keys_size() const { return packed_size(width, time); }
  std::size_t values_size() const { return packed_size(time, width); }
  std::size_t block_size() const {
    return packed_size(std::min(time, query_block),
                       window + std::min(time, query_block) + panel_width);
  }
  std::size_t share_size() const { return keys_size() + values_size() + block_size(); }
  std::size_t share_offset(std::size_t share) const {
    return round_up(rows * 4 * channels) + share * share_size();
  }
  float* memory_of(std::size_t share) const { return pass.saved + share_offset(share); }
  float* block_of(std::size_t share) const { return memory_of(share + 1) - block_size(); }

  /// Calls `run(task, share)` for each task.
  template <class Run>
  void for_tasks(const Run& run) const {
    const auto threads = static_cast<std::size_t>(available_threads());
    const std::size_t shares = std::min(most_shares(), threads > 1 ? 4 * threads : 1);
    parallel_for(shares, [&](std::size_t share) {
      for (std::size_t task = tasks * share / shares; task < tasks * (share + 1) / shares; ++task)
        run(task, share);
    });
  }
};

/// The probabilities of a block of queries, over the keys that they see between them.
struct QueryBlock : Scores {
  std::size_t first_key;  // It starts a panel of k^T.

  /// The last query's own key is the one before `end`, and none before `oldest` counts.
  QueryBlock(const Heads& heads, std::size_t task, float* memory, ConstMatrix q, ConstMatrix keys,
             std::size_t end, std::size_t oldest = 0) {
    const std::size_t reach = std::min(heads.window, end - oldest);
    first_key = (std::max(end - q.rows + 1, reach) - reach) / panel_width * panel_width;
    s = row_major(memory, q.rows, end - first_key, round_up(end - first_key));
    window = reach;
    positions = heads.pass.weights[4] + (task % heads.count + 1) * heads.window - reach;
    scale = 1 / __builtin_sqrtf(static_cast<float>(heads.width));
    multiply(s, q, columns_of(keys));
    kernels<ScoreKernels>().softmax(*this);
  }

  /// Its keys' part of a matrix that has a row, or a column, for each key.
  template <class Float>
  MatrixOf<Float> rows_of(const MatrixOf<Float>& all) const {
    return all.some_rows(first_key, s.columns);
  }
  ConstMatrix columns_of(const ConstMatrix& all) const {
    return all.some_columns(first_key, s.columns);
  }
};

void attend(const Heads& heads, std::size_t task, std::size_t share) {
  float* const memory = heads.memory_of(share);
  const Matrix q = heads.part(heads.qkv(), task), y = heads.part(heads.attended(), task);
  const Matrix keys = pack_transposed(memory, heads.part(heads.qkv(), task, 1));
  const Matrix v = pack(memory + heads.keys_size(), heads.part(heads.qkv(), task, 2));
  for (std::size_t t = 0; t < heads.time; t += query_block) {
    const std::size_t count = std::min(heads.time - t, query_block);
    const QueryBlock block(heads, task, heads.block_of(share), q.some_rows(t, count), keys,
                           t + count);
    multiply(y.some_rows(t, count), block.s, block.rows_of(v));
  }
}

/// A stream's key-value cache has k^T and v, packed, for two windows. Each step is written twice,
/// a window apart, so that the newest window always lies in order.
std::size_t cache_size(const Heads& heads) {
  return packed_size(heads.width, 2 * heads.window) + packed_size(2 * heads.window, heads.width);
}

void attend_in_stream(const Heads& heads, std::size_t head, std::size_t share) {
  const Pass& pass = heads.pass;
  const Matrix keys = packed(pass.state + head * cache_size(heads), heads.width, 2 * heads.window);
  const Matrix values =
      packed(keys.data + packed_size(keys.rows, keys.columns), keys.columns, keys.rows);
  for (std::size_t t = 0; t < heads.time; ++t) {
    const auto step_of = [&](Matrix all, std::size_t third) {
      return heads.part(all, head, third).some_rows(t, 1);
    };
    const float* const k = step_of(heads.qkv(), 1).data;
    const std::size_t slot = (pass.position + t) % heads.window;
    for (const std::size_t place : {slot, slot + heads.window}) {
      float* const column = keys.at(0, place);
      for (std::size_t i = 0; i < heads.width; ++i) column[i * panel_width] = k[i];
      kernels<RowKernels>().copy(values.some_rows(place, 1), step_of(heads.qkv(), 2));
    }
    const QueryBlock block(heads, head, heads.block_of(share), step_of(heads.qkv(), 0), keys,
                           slot + heads.window + 1,
                           pass.position + t < heads.window ? heads.window : 0);
    multiply(step_of(heads.attended(), 0), block.s, block.rows_of(values));
  }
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
  float* shares;

  HeadGradients(const Heads& heads, float* memory)
      : qkv(row_major(memory, heads.rows, 3 * heads.channels)),
        attended(row_major(qkv.row(heads.rows), heads.rows, heads.channels)),
        positions(row_major(attended.row(heads.rows), heads.tasks / heads.count,
                            heads.count * heads.window)),
        shares(memory + shared_size(heads)) {}

  static std::size_t shared_size(const Heads& heads) {
    return round_up(heads.rows * 4 * heads.channels + heads.tasks * heads.window);
  }
  /// A share has v^T, then dk, dv, q and dy, and the gradient of a block of scores.
  static std::size_t share_size(const Heads& heads) {
    return heads.keys_size() + 4 * heads.values_size() + heads.block_size();
  }
};

// With s = q k^T and y = p v:  dv = p^T dy,  dp = dy v^T,  dq = ds k,  dk = ds^T q.
void attend_backward(const Heads& heads, const HeadGradients& d, std::size_t task,
                     std::size_t share) {
  const auto copy_some = kernels<RowKernels>().copy;
  float* const memory = heads.memory_of(share);
  float* next = d.shares + share * HeadGradients::share_size(heads);
  const Matrix keys = pack_transposed(memory, heads.part(heads.qkv(), task, 1));
  const Matrix k = pack(memory + heads.keys_size(), heads.part(heads.qkv(), task, 1));
  const Matrix values = pack_transposed(next, heads.part(heads.qkv(), task, 2));
  next += heads.keys_size();
  // The rows of a head lie far apart, and would compete for a few sets of the cache.
  const auto close_copy = [&](ConstMatrix x) {
    const Matrix close = row_major(next, heads.time, heads.width, round_up(heads.width));
    next += heads.values_size();
    copy_some(close, x);
    return close;
  };
  const Matrix dk = close_copy({}), dv = close_copy({});
  const Matrix all_q = close_copy(heads.part(heads.qkv(), task));
  const Matrix all_dy = close_copy(heads.part(d.attended, task));
  float* const d_positions = d.positions.data + task * heads.window;
  clear(d_positions, heads.window);

  for (std::size_t t = 0; t < heads.time; t += query_block) {
    const std::size_t count = std::min(heads.time - t, query_block);
    const Matrix q = all_q.some_rows(t, count), dy = all_dy.some_rows(t, count);
    const QueryBlock block(heads, task, heads.block_of(share), q, keys, t + count);
    const Matrix ds = row_major(next, count, block.s.columns, block.s.row_step);
    multiply_transposed(block.rows_of(dv), block.s, dy, block.rows_of(dv));
    multiply(ds, dy, block.columns_of(values));
    kernels<ScoreGradientKernels>().softmax(block, ds.data,
                                            d_positions + heads.window - block.window);
    multiply(heads.part(d.qkv, task).some_rows(t, count), ds, block.rows_of(k));
    multiply_transposed(block.rows_of(dk), ds, q, block.rows_of(dk));
  }
  copy_some(heads.part(d.qkv, task, 1), dk);
  copy_some(heads.part(d.qkv, task, 2), dv);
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
  const Heads heads(pass, settings);
  return {.saved = heads.share_offset(heads.most_shares()),
          .scratch = HeadGradients::shared_size(heads) +
                     heads.most_shares() * HeadGradients::share_size(heads),
          .state = heads.count * cache_size(heads)};
}

// The weights are: W, b, W', b', position.
void Attention::run(const Pass& pass, const Settings& s) {
  const Heads heads(pass, s);
  affine(heads.qkv(), pass.input().matrix(), pass.weights);
  heads.for_tasks([&](std::size_t task, std::size_t share) {
    pass.state != nullptr ? attend_in_stream(heads, task, share) : attend(heads, task, share);
  });
  affine(pass.output.matrix(), heads.attended(), pass.weights + 2);
}

void Attention::backward(const Pass& pass, Backward& gradients) const {
  const Heads heads(pass, settings);
  const HeadGradients d(heads, gradients.scratch);
  affine_backward(pass, gradients, 2, heads.attended(), gradients.output.matrix(), d.attended.data);
  heads.for_tasks(
      [&](std::size_t task, std::size_t share) { attend_backward(heads, d, task, share); });
  add_column_sums(gradients.gradient(4), d.positions);
  affine_backward(pass, gradients, 0, pass.input().matrix(), d.qkv, gradients.input().data);
}

}  // namespace neuma::nn
