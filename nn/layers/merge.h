// Layers that join values. Joined sequences must have equal lengths.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// The sum of its inputs, as in a residual connection.
class Add : public Layer {
 public:
  std::string_view kind() const override { return "add"; }
  bool works_in_place(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

/// Its inputs' channels, side by side.
class Concatenate : public Layer {
 public:
  std::string_view kind() const override { return "concatenate"; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

/// The steps of a sequence of fixed length, side by side: [time, channels] to [time x channels].
class Flatten : public Layer {
 public:
  std::string_view kind() const override { return "flatten"; }
  bool is_causal() const override { return false; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

/// Cuts each step into several: [time, channels] to [time x steps, channels / steps].
class Unflatten : public Layer {
 public:
  explicit Unflatten(std::size_t steps) : steps_(steps) {}

  std::string_view kind() const override { return "unflatten"; }
  void fields(Fields& fields) override { fields.count("steps", steps_); }
  std::size_t output_time(std::size_t time) const override { return time * steps_; }
  bool is_causal() const override { return false; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  std::size_t steps_;
};

/// The last step of a sequence: [time, channels] to [channels]. An empty sequence gives zeros.
class LastStep : public Layer {
 public:
  std::string_view kind() const override { return "last_step"; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;
};

}  // namespace neuma::nn
