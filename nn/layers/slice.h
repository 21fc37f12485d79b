// Layers that cut or lengthen one axis. Axes count from 0, which in a sequence is time; -1 is the
// channels.
#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Python's x[begin:end:step]: a negative place counts from the end. An `end` of 0 is the end.
class Slice : public Operation {
 public:
  struct Settings {
    int begin, end;
    std::size_t step;
    int axis;
  } settings;

  explicit Slice(int begin, int end = 0, std::size_t step = 1, int axis = -1)
      : settings{begin, end, step, axis} {}

  std::string_view kind() const override { return "slice"; }
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override;
  bool is_causal() const override {
    return settings.axis != 0 || (settings.begin >= 0 && settings.end >= 0);
  }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

enum class Fill {
  zeros,
  edge,    // The first or last value again.
  reflect  // A mirror image about the first or last value.
};

class Pad : public Operation {
 public:
  struct Settings {
    std::size_t before, after;
    int axis;
    Fill fill;
  } settings;

  Pad(std::size_t before, std::size_t after, int axis = -1, Fill fill = Fill::zeros)
      : settings{before, after, axis, fill} {}

  std::string_view kind() const override { return "pad"; }
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override {
    return settings.axis == 0 ? settings.before + time + settings.after : time;
  }
  bool is_causal() const override { return settings.axis != 0; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

/// The last step of a sequence: [time, channels] to [channels]. An empty sequence gives zeros.
class LastStep : public Operation {
 public:
  std::string_view kind() const override { return "last_step"; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass);
  void forward(const Pass& pass) const override { run(pass); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
