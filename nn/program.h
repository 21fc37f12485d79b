#pragma once

#include <neuma/nn/arena.h>
#include <neuma/nn/loss.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {

/// A batch of samples for one input of a model, borrowed from the caller. It needs no alignment.
struct Input : Values {
  /// `x` is [batch, channels] or [batch, time, ..., channels]. `steps`, if given, has the length of
  /// each sequence; what follows that in `x` must be finite, and is ignored.
  Input(const Tensor& x, std::span<const std::uint32_t> steps = {});
  /// `width` counts all the values of one step.
  Input(const float* x, std::size_t samples, std::size_t steps, std::size_t width,
        const std::uint32_t* each_length = nullptr)
      : Values{const_cast<float*>(x), samples, steps, width, each_length} {}
};

/// A graph, rewritten and compiled to a flat list of calls, with all their memory planned in one
/// arena. After construction nothing is allocated. The model must outlive it; each thread needs its
/// own. `Session`, `Stream` and `Trainer` are its faces.
class Program {
 public:
  struct Options {
    Purpose purpose;
    bool scale = true;           // Whether to apply the model's scaler to the first input.
    const Loss* loss = nullptr;  // If there is one, the output is what it takes.
    void (*rewrites)(Draft&) = rewrite;
  };

  /// One layer's place in the list.
  struct Call {
    Pass pass;
    std::vector<Values> inputs;
    std::vector<std::uint32_t> lengths;
    // For training. A gradient that several layers add to is first written to a buffer of its own.
    bool has_backward = false;
    float* scratch = nullptr;
    std::vector<Values> input_gradients;
  };

  Program(const Model& model, const Options& options);
  Program(Program&&) noexcept = default;
  Program& operator=(Program&&) noexcept = default;

  /// The floats of memory that it needs. Unless it is given some, the first run allocates them.
  std::size_t arena_size() const { return arena_size_; }
  /// An empty arena stands for the heap.
  void use_arena(std::span<float> arena);

  /// Runs every layer; as in training, if it has a seed for dropout. The result is valid until the
  /// next run.
  const Values& run(std::span<const Input> inputs, std::optional<std::uint64_t> seed = {});
  /// The loss of the last run. It also gives the output its gradient.
  MeanLoss loss(const Targets& targets);

  /// Tells a stream how many steps lie behind it. At zero, it forgets its state.
  void seek(std::uint64_t position);
  std::uint64_t position(Graph::Value v) const { return positions_[v]; }
  /// All that a stream remembers.
  std::span<float> state() const { return arena_.first(state_size_); }

  /// What runs. A stream's `purpose.time` is 1 if some layer takes no blocks.
  const Draft& draft() const { return draft_; }
  std::span<Call> calls() { return calls_; }
  /// Values are numbered as in the draft. Sizes are those of the last run, or else the largest.
  const Values& value(Graph::Value v) const { return values_[v]; }
  const Values& output() const { return values_.back(); }
  /// The fewest steps in any value.
  std::size_t shortest_time() const;
  /// The gradient of the loss by a value, with null data if no weight depends on it.
  Values gradient(Graph::Value v) const;

 private:
  bool plan_forward();
  void plan_backward();
  std::size_t bind(float*& pointer, std::size_t buffer);
  void bind_state(float*& pointer, std::size_t floats);
  void bind_arena(std::span<float> arena);
  void derive_weights();
  void take_inputs(std::span<const Input> inputs);
  void set_sizes(std::size_t node);

  /// A pointer that is to point into the arena: at a buffer of the plan, or a place in the state.
  struct Binding {
    float** pointer;
    std::size_t place;
    bool is_state;
  };

  Options options_;
  Draft draft_;
  const float* weights_ = nullptr;  // Where the model had them when the draft was made.
  bool has_halves_ = false;
  std::uint64_t revision_ = 0;  // Of the weights that the draft's own were derived from.
  std::vector<Call> calls_;
  std::vector<Values> values_;
  std::vector<float*> gradients_;
  std::vector<std::uint64_t> positions_;  // In a stream, the steps of each value so far.
  std::unique_ptr<LossPass> loss_pass_;
  ArenaPlan plan_;
  std::vector<Binding> bindings_;
  std::size_t state_size_ = 0, arena_size_ = 0;
  std::span<float> arena_;
  PagedFloats own_arena_;
};

}  // namespace neuma::nn
