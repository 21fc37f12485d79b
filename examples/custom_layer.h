// A layer of your own. It has a header to itself, so that firmware can include it.
#pragma once

#include <neuma/nn/layer.h>

/// y[t] = leak y[t - 1] + w x[t], with a learned gain w for each channel.
class LeakyIntegrator : public neuma::nn::Layer {
  using Pass = neuma::nn::Pass;
  using Shape = neuma::nn::Shape;
  using Values = neuma::nn::Values;

 public:
  struct Settings {
    float leak = 0.8F;
  } settings;

  std::string_view kind() const override { return "leaky_integrator"; }
  void fields(neuma::nn::Fields& fields) override { fields.real("leak", settings.leak); }

  Shape build(std::span<const Shape> inputs,
              std::vector<neuma::nn::Parameter>& parameters) const override {
    const Shape& x = neuma::nn::one_sequence(inputs);
    parameters.push_back({.name = "gain", .shape = {x.back()}, .centre = 1 - settings.leak});
    return x;
  }

  // A stream remembers the last y of each sample.
  neuma::nn::Needs needs(const Pass& pass) const override {
    return {.state = pass.output.batch * pass.output.channels};
  }
  bool takes_blocks(bool /*training*/) const override { return true; }

  static void run(const Pass& pass, const Settings& s) {
    const Values& x = pass.input();
    for (std::size_t b = 0; b < x.batch; ++b) {
      for (std::size_t c = 0; c < x.channels; ++c) {
        float y = pass.state != nullptr ? pass.state[b * x.channels + c] : 0;
        for (std::size_t t = 0; t < x.time; ++t)
          pass.output.at(b, t)[c] = y = s.leak * y + pass.weights[0][c] * x.at(b, t)[c];
        if (pass.state != nullptr) pass.state[b * x.channels + c] = y;
      }
    }
  }
  void forward(const Pass& pass) const override { run(pass, settings); }

  // With g[t] = dy[t] + leak g[t + 1]:  dx = w g,  dw = the sum of g x.
  void backward(const Pass& pass, neuma::nn::Backward& gradients) const override {
    const Values &x = pass.input(), &dx = gradients.input();
    float* const dw = gradients.gradient(0);
    for (std::size_t b = 0; b < x.batch; ++b) {
      for (std::size_t c = 0; c < x.channels; ++c) {
        float g = 0;
        for (std::size_t t = x.time; t-- > 0;) {
          g = gradients.output.at(b, t)[c] + settings.leak * g;
          if (dx.data != nullptr) dx.at(b, t)[c] = pass.weights[0][c] * g;
          dw[c] += g * x.at(b, t)[c];
        }
      }
    }
  }
};
