#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Causal multi-head self-attention (Vaswani and others, "Attention Is All You Need"). Each step
/// attends to itself and the steps before, `window` in all, so a stream's key-value cache is
/// bounded. For each head, with d channels:
///
///     q, k, v = x W + b
///     p[t] = softmax over s of (q[t] . k[s] / sqrt(d) + position[t - s])
///     y[t] = (sum over s of p[t][s] v[s], for all heads) W' + b'
///
/// `position` is a learned bias for each distance, stored from the farthest to the nearest.
class Attention : public Operation {
 public:
  struct Settings {
    std::size_t heads, window;
  } settings;

  explicit Attention(std::size_t heads, std::size_t window = 256) : settings{heads, window} {}

  std::string_view kind() const override { return "attention"; }
  void fields(Fields& fields) override;
  Needs needs(const Pass& pass) const override;
  bool takes_blocks(bool training) const override { return !training; }
  bool backward_reads_output() const override { return false; }
  bool takes_int8() const override { return true; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const override;
  static void run(const Pass& pass, const Settings& s);
  void forward(const Pass& pass) const override { run(pass, settings); }
  void backward(const Pass& pass, Backward& gradients) const;
};

}  // namespace neuma::nn
