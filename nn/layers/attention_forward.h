// Attention runs a block of queries at a time, against just the keys that the block can see.
#pragma once

#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layers/dense_forward.h>

namespace neuma::nn {

inline constexpr std::size_t query_block = 48;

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
  Matrix projected() const { return row_major(memory, rows, 3 * channels); }
  Matrix attended() const { return row_major(memory + rows * 3 * channels, rows, channels); }
  /// One sample's and head's part of one of those. A task is a sample's head; `third` picks q, k or
  /// v.
  Matrix part(Matrix all, std::size_t task, std::size_t third = 0) const {
    return all.some_rows(task / count * time, time)
        .some_columns(third * channels + task % count * width, width);
  }
};

/// Queries `first` to `first + count`, and the keys that they see between them.
struct QueryBlock {
  std::size_t first, count, first_key, keys;
  Matrix p;  // [count, keys]

  /// `past` keys come before the first step's own.
  QueryBlock(const Heads& heads, std::size_t task, std::size_t begin, std::size_t past)
      : first(begin),
        count(heads.time - begin < query_block ? heads.time - begin : query_block),
        first_key(past + begin + 1 > heads.window ? past + begin + 1 - heads.window : 0),
        keys(past + begin + count - first_key),
        p(row_major(heads.memory + round_up(heads.rows * 4 * heads.channels) +
                        (task * heads.kept_rows + begin % heads.kept_rows) * heads.block_step,
                    count, keys, heads.block_step)) {}

  /// Query i sees the keys of the block from `end(i) - seen(i)` to `end(i)`.
  std::size_t end(std::size_t i) const { return keys - count + i + 1; }
  std::size_t seen(std::size_t i, std::size_t window) const {
    return end(i) < window ? end(i) : window;
  }
};

inline void attend(const Heads& heads, std::size_t task, const float* positions, ConstMatrix k,
                   ConstMatrix v) {
  const VectorKernels& kernel = kernels<VectorKernels>();
  const Matrix q = heads.part(heads.projected(), task);
  const float* const positions_end = positions + (task % heads.count + 1) * heads.window;
  for (std::size_t begin = 0; begin < heads.time; begin += query_block) {
    const QueryBlock block(heads, task, begin, k.rows - heads.time);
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

/// A stream's cache has room for two windows of keys and values. Each is written twice, a window
/// apart, so that the newest window always lies in order. Returns that window.
inline Matrix remember_keys(const Pass& pass, const Heads& heads) {
  const Matrix cache = row_major(pass.state, 2 * heads.window, 2 * heads.channels);
  const std::size_t slot = pass.position % heads.window;
  const std::size_t known = pass.position < heads.window ? slot + 1 : heads.window;
  for (const std::size_t row : {slot, slot + heads.window}) {
    copy(cache.row(row), heads.projected().data + heads.channels, cache.columns);
  }
  return cache.some_rows(slot + heads.window + 1 - known, known);
}

/// The weights are: W, b, W', b', position.
inline void attention_forward(const Pass& pass, std::size_t head_count, std::size_t window) {
  const Heads heads(pass, head_count, window);
  affine(heads.projected(), pass.input().matrix(), pass.weights);
  const Matrix cache = pass.state != nullptr ? remember_keys(pass, heads) : Matrix();
  parallel_for(heads.tasks, [&](std::size_t task) {
    const auto source = [&](std::size_t third) {
      if (pass.state == nullptr) return heads.part(heads.projected(), task, third);
      return cache.some_columns((third - 1) * heads.channels + task * heads.width, heads.width);
    };
    attend(heads, task, pass.weights[4], source(1), source(2));
  });
  affine(pass.output.matrix(), heads.attended(), pass.weights + 2);
}

}  // namespace neuma::nn
