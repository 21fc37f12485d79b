// What a layer's forward function works on. It needs no heap, exceptions, RTTI or threads.
#pragma once

#include <neuma/nn/kernels/matrix.h>

#include <cstdint>
#include <span>

namespace neuma::nn {

class Shape;

/// A batch of values, [batch, time, ..., channels]. A vector has a time of 1.
///
/// Steps past a sequence's length are padding. They hold finite values that mean nothing, and their
/// gradient is zero.
struct Values {
  float* data = nullptr;
  std::size_t batch = 0, time = 0, channels = 0;
  const std::uint32_t* lengths = nullptr;  // Null if every sequence fills `time`.
  std::size_t spatial = 1;                 // The product of the axes between time and channels.
  const Shape* shape = nullptr;            // Of one sample, as the graph has it.

  std::size_t rows() const { return batch * time * spatial; }
  std::size_t size() const { return rows() * channels; }
  std::size_t step_size() const { return spatial * channels; }
  std::size_t length(std::size_t b) const { return lengths != nullptr ? lengths[b] : time; }
  float* at(std::size_t b, std::size_t t) const { return data + (b * time + t) * step_size(); }
  /// The channels as columns.
  Matrix matrix() const { return row_major(data, rows(), channels); }
};

/// A layer's arrays of weights, in the order in which it declared them.
struct Weights {
  const float* const* arrays = nullptr;
  bool int8 = false;  // Whether its matrices are laid out as in kernels/int8.h.
  bool half = false;  // Whether they are packed 16-bit floats.

  const float* operator[](std::size_t n) const { return arrays[n]; }
  /// Those from the `n`th on.
  Weights operator+(std::size_t n) const { return {arrays + n, int8, half}; }
};

/// One call of a layer. All memory is the engine's, planned before the first call.
struct Pass {
  std::span<const Values> inputs;
  Values output;
  Weights weights;
  float* saved = nullptr;  // Working memory, and the activations saved for the backward pass.
  bool training = false;
  std::uint64_t seed = 0;  // For dropout and the like: new for each layer and training step.

  /// In a stream, the layer's memory of earlier steps, which starts as zeros; otherwise null. The
  /// input is then the next block of steps, and the output has those that the block completes.
  float* state = nullptr;
  std::uint64_t position = 0;  // The steps that the stream gave this layer before this block.

  const Values& input() const { return inputs[0]; }
};

}  // namespace neuma::nn
