// Inference that allocates nothing after set-up. The model is only read, so it can serve many
// threads, each with a session or stream of its own. It must outlive them. An input that is NaN or
// infinite is an error, which leaves a stream as it was.
#pragma once

#include <neuma/nn/program.h>

namespace neuma::nn {

/// Runs whole samples.
class Session {
 public:
  /// For up to `batch` samples of up to `time` steps. A non-empty `arena` is used in place of the
  /// heap.
  explicit Session(const Model& model, std::size_t batch = 1, std::size_t time = 1,
                   std::span<float> arena = {});
  /// The floats that an arena needs.
  static std::size_t arena_size(const Model& model, std::size_t batch = 1, std::size_t time = 1);

  /// The result is valid until the next run.
  const Values& run(const Input& x) { return program_.run({&x, 1}); }
  const Values& run(std::span<const Input> inputs) { return program_.run(inputs); }

 private:
  Program program_;
};

/// Runs one sequence of any length, in steps or in blocks. However it is cut, the outputs have the
/// bits of the whole. Every layer must be causal.
class Stream {
 public:
  static constexpr std::size_t usual_block = 64;

  /// Memory is planned for `block` steps at once. Longer blocks run in pieces of that size.
  explicit Stream(const Model& model, std::span<float> arena = {}, std::size_t block = usual_block);
  static std::size_t arena_size(const Model& model, std::size_t block = usual_block);

  /// The output for this step, valid until the next; empty between the strides of a convolution or
  /// pooling. A model that reduces a sequence to one vector gives that of the steps so far.
  std::span<const float> step(std::span<const float> x) {
    const Input input(x.data(), 1, 1, x.size());
    return step({&input, 1});
  }
  std::span<const float> step(std::span<const Input> inputs) {
    const Values& y = program_.run(inputs);
    return {y.data, y.size()};
  }

  /// Takes any number of steps, and returns the part of `y` that it filled: the steps that they
  /// complete, or the newest vector. `y` may be `x`, if the model keeps the sizes.
  std::span<float> process(std::span<const float> x, std::span<float> y);
  /// The sequences among the inputs must have one length.
  std::span<float> process(std::span<const Input> inputs, std::span<float> y);
  /// The floats that `y` needs for a block of so many steps, now or later.
  std::size_t output_size(std::size_t steps) const;

  /// Starts a new sequence.
  void reset() { program_.seek(0); }

 private:
  Program program_;
  std::vector<Input> piece_;
  std::size_t most_per_step_;  // `output_size(1)`
};

}  // namespace neuma::nn
