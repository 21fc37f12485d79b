// Layers that take the largest or the mean value of each channel over time.
#pragma once

#include <neuma/nn/layer.h>
#include <neuma/nn/layers/pool_forward.h>

namespace neuma::nn {

/// Over whole windows. A stride of 0 is the width, so that the windows do not overlap.
class Pool : public Layer {
 public:
  Pool(Pooling pooling, std::size_t width, std::size_t stride)
      : pooling_(pooling), width_(width), stride_(stride) {}

  std::string_view kind() const override {
    return pooling_ == Pooling::max ? "maxpool" : "avgpool";
  }
  void fields(Fields& fields) override;
  std::size_t output_time(std::size_t time) const override { return window().output_time(time); }
  Needs needs(const Pass& pass) const override;
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  Window window() const { return {width_, stride_ > 0 ? stride_ : width_}; }
  Pooling pooling_;
  std::size_t width_, stride_;
};

struct MaxPool : Pool {
  explicit MaxPool(std::size_t width, std::size_t stride = 0) : Pool(Pooling::max, width, stride) {}
};

struct AveragePool : Pool {
  explicit AveragePool(std::size_t width, std::size_t stride = 0)
      : Pool(Pooling::average, width, stride) {}
};

/// Over the whole sequence: [time, channels] to [channels]. An empty sequence gives zeros.
class GlobalPool : public Layer {
 public:
  explicit GlobalPool(Pooling pooling) : pooling_(pooling) {}

  std::string_view kind() const override {
    return pooling_ == Pooling::max ? "globalmax" : "globalavg";
  }
  Needs needs(const Pass& pass) const override;
  bool backward_reads_output() const override { return false; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  void forward(const Pass& pass) const override;
  void backward(const Pass& pass, Backward& gradients) const override;

 private:
  Pooling pooling_;
};

struct GlobalMaxPool : GlobalPool {
  GlobalMaxPool() : GlobalPool(Pooling::max) {}
};

struct GlobalAveragePool : GlobalPool {
  GlobalAveragePool() : GlobalPool(Pooling::average) {}
};

}  // namespace neuma::nn
