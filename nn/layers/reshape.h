// Layers that give values another shape or order. Padding counts as zeros.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// The same values in the same order. A size of 0 is the input's on that axis, and one of -1 takes
/// what is left: `{0, 0, 1}` makes [time, bands, 1] of [time, bands], and `{0, -1}` undoes that.
class Reshape : public Operation {
 public:
  struct Settings {
    Integers sizes;
  } settings;

  explicit Reshape(const Integers& sizes) : settings{sizes} {}

  std::string_view kind() const override { return "reshape"; }
  void fields(Fields& fields) override { fields.integers("sizes", settings.sizes); }
  bool keeps_time() const override { return settings.sizes.size() > 1 && settings.sizes[0] == 0; }
  bool is_causal() const override { return keeps_time(); }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// A sequence of fixed length as one vector: [time, ..., channels] to [time x ... x channels].
class Flatten : public Operation {
 public:
  std::string_view kind() const override { return "flatten"; }
  bool is_causal() const override { return false; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass);
  void forward(const Pass& pass) const override { run(pass); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// Cuts each step into several: [time, channels] to [time x steps, channels / steps].
class Unflatten : public Operation {
 public:
  struct Settings {
    std::size_t steps;
  } settings;

  explicit Unflatten(std::size_t steps) : settings{steps} {}

  std::string_view kind() const override { return "unflatten"; }
  void fields(Fields& fields) override { fields.count("steps", settings.steps); }
  std::size_t output_time(std::size_t time) const override { return time * settings.steps; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// Axis i of the output is axis `order[i]` of the input. Time can move only if its length is fixed.
class Transpose : public Operation {
 public:
  struct Settings {
    Integers order;
  } settings;

  explicit Transpose(const Integers& order) : settings{order} {}

  std::string_view kind() const override { return "transpose"; }
  void fields(Fields& fields) override { fields.integers("order", settings.order); }
  bool keeps_time() const override { return settings.order[0] == 0; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
