// A run of narrow layers as a list of stages. Each channel's samples lie in a row, so a vector
// holds 16 steps in time, a dilated tap is an unaligned load, and a weight is a broadcast.
#pragma once

#include <neuma/nn/kernels/arithmetic.h>
#include <neuma/nn/kernels/vector.h>

namespace neuma::nn {

/// The most steps that go through the stages at once.
inline constexpr std::uint32_t piece_steps = 64;
/// The outputs whose weights lie together. A value has spare rows for the rest of its last tile.
inline constexpr std::uint32_t tile_outputs = 4;

/// Where a value's rows are. One that a convolution looks back along is a ring: step t is at t
/// modulo its length, and a copy of its first piece follows it, so that no piece wraps around.
struct ChannelRows {
  std::uint32_t offset = 0;
  std::uint32_t pitch = 0;  // Zero if one row stands for all channels.
  std::uint32_t ring = 0;   // Which of the lengths of rings it has; 0 for none.
};

struct Stage {
  enum class Kind : std::uint8_t {
    input,           // The caller has written y.
    product,         // y = b + the sum over taps and inputs of w x
    product_plus,    // y = that + other
    product_scaled,  // y = that + (b' + w' other), where `other` has one channel
    combine,         // y = x op other
    activate         // y = f(x)
  } kind;
  bool activates = false;    // Then y = f(y), where f is tanh or a ReLU,
  bool accumulates = false;  // and total = so_far + y.
  Operator op = Operator::add;
  Function f = Function::tanh;
  float alpha = 0;
  std::uint32_t outputs = 0, inputs = 0, taps = 1, dilation = 1;
  /// For each tile of outputs: b, w by tap and input, b', w'. For a PReLU, a slope for each output.
  float* weights = nullptr;
  ChannelRows x, other, y, so_far, total;

  [[gnu::always_inline]] std::size_t tile_rows() const { return std::size_t{taps} * inputs + 3; }
};

/// Up to `piece_steps` steps. Those past `steps` are computed too, and mean nothing.
struct StagePiece {
  static constexpr std::size_t most_lengths = 32;

  float* memory;
  std::size_t steps;
  std::uint32_t starts[most_lengths];  // In a ring of each length, the place of the first step.
};

struct NarrowKernels {
  void (*run)(const Stage* stages, std::size_t count, const StagePiece& piece);
};

}  // namespace neuma::nn
