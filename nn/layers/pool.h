// Layers that take the largest or the mean value of each channel.
#pragma once

#include <neuma/nn/layers/window.h>

namespace neuma::nn {

enum class Pooling { max, average };

/// Over whole windows.
class Pool : public Operation {
 public:
  struct Settings {
    Pooling pooling;
    Dimensions dimensions;
    Integers width, stride;  // A stride of 0 is the width, so that the windows do not overlap.

    Window window(std::size_t axis) const;
  } settings;

  Pool(Pooling pooling, Dimensions dimensions, const Integers& width, const Integers& stride)
      : settings{pooling, dimensions, width, stride} {}

  std::string_view kind() const override;
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override;
  Needs needs(const Pass& pass) const override;
  bool takes_blocks(bool /*training*/) const override { return true; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

template <Pooling pooling, Dimensions dimensions>
struct PoolOf : Pool {
  explicit PoolOf(const Integers& width, const Integers& stride = 0)
      : Pool(pooling, dimensions, width, stride) {}
};

using MaxPool = PoolOf<Pooling::max, Dimensions::one>;
using AveragePool = PoolOf<Pooling::average, Dimensions::one>;
using MaxPool2d = PoolOf<Pooling::max, Dimensions::two>;
using AveragePool2d = PoolOf<Pooling::average, Dimensions::two>;

/// Over the whole sample: [time, ..., channels] to [channels]. An empty sequence gives zeros.
class GlobalPool : public Operation {
 public:
  struct Settings {
    Pooling pooling;
  } settings;

  explicit GlobalPool(Pooling pooling) : settings{pooling} {}

  std::string_view kind() const override {
    return settings.pooling == Pooling::max ? "globalmax" : "globalavg";
  }
  void fields(Fields& fields) override { fields.implied("pooling", settings.pooling); }
  Needs needs(const Pass& pass) const override;
  bool takes_blocks(bool training) const override { return !training; }
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

struct GlobalMaxPool : GlobalPool {
  GlobalMaxPool() : GlobalPool(Pooling::max) {}
};

struct GlobalAveragePool : GlobalPool {
  GlobalAveragePool() : GlobalPool(Pooling::average) {}
};

}  // namespace neuma::nn
