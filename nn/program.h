#pragma once

#include <neuma/nn/arena.h>
#include <neuma/nn/model.h>

namespace neuma::nn {

/// A batch of samples for one input of a model, borrowed from the caller. It needs no alignment.
struct Input : Values {
  /// `x` is [batch, channels] or [batch, time, channels]. `steps`, if given, has the length of each
  /// sequence; what follows that in `x` must be finite, and is ignored.
  Input(const Tensor& x, std::span<const std::uint32_t> steps = {});
  Input(const float* x, std::size_t samples, std::size_t steps, std::size_t width,
        const std::uint32_t* each_length = nullptr)
      : Values{const_cast<float*>(x), samples, steps, width, each_length} {}
};

/// A graph compiled to a flat list of calls, with all their memory planned in one arena. After
/// construction nothing is allocated. The model must outlive it; each thread needs its own.
/// `Session`, `Stream` and `Trainer` are its faces.
class Program {
 public:
  enum class Mode { inference, stream, training };

  struct Options {
    std::size_t batch = 1;  // The most samples in a run.
    std::size_t time = 1;   // The most steps, for inputs of any length.
    Mode mode = Mode::inference;
    bool scale = true;  // Whether to apply the model's scaler to the first input.
  };

  /// One layer's place in the list.
  struct Call {
    const Layer* layer;
    Pass pass;
    std::vector<Values> inputs;
    std::vector<const float*> weights;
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
  void use_arena(std::span<float> arena);
  void allocate();

  /// Runs every layer. The result is valid until the next run.
  const Values& run(std::span<const Input> inputs);
  /// Runs the first `count` layers; as in training, if it is given the kernels for that.
  void forward(std::span<const Input> inputs, std::size_t count, const TrainingKernels* training,
               std::uint64_t noise);
  /// Forgets a stream's past.
  void reset();

  /// Sizes are those of the last run, or before any, the largest.
  const Values& value(Graph::Value v) const { return values_[v]; }
  const Values& output() const { return values_.back(); }
  /// The fewest steps in any value.
  std::size_t shortest_time() const;
  /// The gradient of the loss by a value, with null data if no weight depends on it.
  Values gradient(Graph::Value v) const;
  std::span<Call> calls() { return calls_; }

 private:
  void plan_forward();
  void plan_backward();
  void take_inputs(std::span<const Input> inputs);
  void set_sizes(std::size_t node);

  /// A pointer that is to point at a buffer of the plan, once there is an arena.
  struct Binding {
    float** pointer;
    std::size_t buffer;
  };

  const Model* model_;
  Options options_;
  std::vector<Call> calls_;
  std::vector<Values> values_;
  std::vector<float*> gradients_;
  std::vector<std::uint64_t> positions_;  // In a stream, the steps of each value so far.
  ArenaPlan plan_;
  std::vector<Binding> bindings_;
  std::size_t arena_size_ = 0;
  std::span<float> arena_;
  PagedFloats own_arena_;
};

}  // namespace neuma::nn
