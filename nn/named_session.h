// Runs a network by the names of its inputs and outputs. In C this is `neuma_session`.
//
//     NamedSession session(model);
//     session.tie("state_out", "state");
//     std::ranges::copy(samples, session.input("audio").begin());
//     session.run();
//     const float speech = session.output("probability")[0];
#pragma once

#include <neuma/nn/session.h>

namespace neuma::nn {

/// An input or an output.
struct Port {
  std::string name;
  Shape shape;
  std::string type = "real";        // What its floats stand for: or "whole", or "truth".
  std::optional<std::size_t> tied;  // Of an output: the input that it becomes after each run.
  std::span<float> values;          // In a `NamedSession`, row-major. They never move.
};

/// An imported network's graph takes each input as a flat vector, and gives all outputs end to end.
/// `info["ports"]` has their names and shapes. Any other network has "input", or "input0",
/// "input1"..., and "output".
struct Ports {
  std::vector<Port> inputs, outputs;

  /// Sequences of any length get `steps`.
  Ports(const Model& model, const Json& info, std::size_t steps = 1);
  /// Their numbers. An error lists the names.
  std::size_t input(std::string_view name) const;
  std::size_t output(std::string_view name) const;
  void tie(std::string_view from, std::string_view to);
};

/// Ties an output of an imported model to an input for good: in each session, and in its file.
void tie_state(Model& model, std::string_view output, std::string_view input);

/// After construction it allocates nothing. The model must outlive it.
class NamedSession {
 public:
  /// Sequences of any length get `steps`.
  explicit NamedSession(const Model& model, std::size_t steps = 1)
      : NamedSession(model, Ports(model, model.info, steps), steps) {}
  NamedSession(const Model& model, Ports ports, std::size_t steps);

  const std::vector<Port>& inputs() const { return ports_.inputs; }
  const std::vector<Port>& outputs() const { return ports_.outputs; }
  const Ports& ports() const { return ports_; }
  /// To fill. An input starts as zeros, and keeps its values from run to run.
  std::span<float> input(std::string_view name) { return inputs()[ports_.input(name)].values; }
  std::span<const float> output(std::string_view name) const {
    return outputs()[ports_.output(name)].values;
  }

  /// After each run from now on, the output's values become the input's: a streaming model's state.
  void tie(std::string_view output, std::string_view input) { ports_.tie(output, input); }
  /// An input that is NaN or infinite is an error. So is such a state, which is then reset.
  void run();
  /// Sets the tied inputs to zero.
  void reset();

 private:
  Ports ports_;
  Program program_;
  Floats memory_;
  std::vector<Input> inputs_;
};

}  // namespace neuma::nn
