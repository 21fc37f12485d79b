// Inference that allocates nothing after set-up. The model is only read, so it can serve many
// threads, each with a session or stream of its own. It must outlive them.
#pragma once

#include <neuma/nn/program.h>

namespace neuma::nn {

/// Runs whole samples.
class Session {
 public:
  /// For up to `batch` samples of up to `time` steps. A non-empty `arena` is used in place of the
  /// heap.
  explicit Session(const Model& model, std::size_t batch = 1, std::size_t time = 1,
                   std::span<float> arena = {})
      : program_(model, {.batch = batch, .time = time}) {
    arena.empty() ? program_.allocate() : program_.use_arena(arena);
  }
  /// The floats that an arena needs.
  static std::size_t arena_size(const Model& model, std::size_t batch = 1, std::size_t time = 1) {
    return Program(model, {.batch = batch, .time = time}).arena_size();
  }

  /// The result is valid until the next run.
  const Values& run(const Input& x) { return program_.run({&x, 1}); }
  const Values& run(std::span<const Input> inputs) { return program_.run(inputs); }

 private:
  Program program_;
};

/// Runs one sequence of any length, a step at a time. Every layer must be causal.
class Stream {
 public:
  explicit Stream(const Model& model, std::span<float> arena = {})
      : program_(model, {.mode = Program::Mode::stream}) {
    arena.empty() ? program_.allocate() : program_.use_arena(arena);
  }
  static std::size_t arena_size(const Model& model) {
    return Program(model, {.mode = Program::Mode::stream}).arena_size();
  }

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
  /// Starts a new sequence.
  void reset() { program_.reset(); }

 private:
  Program program_;
};

}  // namespace neuma::nn
