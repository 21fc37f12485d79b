// What a layer's forward function works on. Like those functions (layers/*_forward.h), it needs no
// heap, exceptions, RTTI or threads.
#pragma once

#include <neuma/nn/kernels/matrix.h>

#include <cstdint>
#include <span>

namespace neuma::nn {

/// A batch of values, [batch, time, channels]. What is not a sequence has a time of 1.
///
/// Steps past a sequence's length are padding. They hold finite values that mean nothing, and their
/// gradient is zero.
struct Values {
  float* data = nullptr;
  std::size_t batch = 0, time = 0, channels = 0;
  const std::uint32_t* lengths = nullptr;  // Null if every sequence fills `time`.

  std::size_t rows() const { return batch * time; }
  std::size_t size() const { return rows() * channels; }
  std::size_t length(std::size_t b) const { return lengths != nullptr ? lengths[b] : time; }
  float* at(std::size_t b, std::size_t t) const { return data + (b * time + t) * channels; }
  /// One row for each step of each sample.
  Matrix matrix() const { return row_major(data, rows(), channels); }
};

/// A layer's arrays of weights, in the order in which it declared them.
struct Weights {
  const float* const* arrays = nullptr;
  bool int8 = false;  // Whether its matrices are laid out as in kernels/int8.h.

  const float* operator[](std::size_t n) const { return arrays[n]; }
  /// Those from the `n`th on.
  Weights operator+(std::size_t n) const { return {arrays + n, int8}; }
};

/// The kernels that only training calls. Layers get them from the trainer, so that a program
/// without one links none of them.
struct TrainingKernels {
  const struct GradientKernels* vectors;
  const struct WeightKernels* weights;
  const struct CellGradientKernels* cells;
  const struct NormTrainingKernels* norms;
  const struct Winograd* winograd;
};

/// One call of a layer. All memory is the engine's, planned before the first call.
struct Pass {
  std::span<const Values> inputs;
  Values output;
  Weights weights;
  float* saved = nullptr;  // Working memory, kept for the backward pass.
  bool training = false;
  std::uint64_t noise = 0;  // A random key, new for each layer and training step.

  /// In a stream, the layer's memory of earlier steps, which starts as zeros; otherwise null.
  /// The input is then one step of one sample, and the output one step or, between strides, none.
  float* state = nullptr;
  std::uint64_t position = 0;  // The steps that the stream gave this layer before this one.

  const TrainingKernels* kernels = nullptr;  // In training only.

  const Values& input() const { return inputs[0]; }
};

}  // namespace neuma::nn
