// A loss of your own that spans time, on long signals that train in chunks. An LSTM learns a
// synthetic distortion pedal.
#include <neuma/base/random.h>
#include <neuma/nn/gradient_check.h>
#include <neuma/nn/layers.h>
#include <neuma/train/fit.h>

#include <cmath>
#include <cstdio>

using namespace neuma;

/// The error-to-signal ratio of one channel, after the high-pass f(x)[t] = x[t] - 0.85 x[t - 1]:
///
///     sum w f(y - target)^2 / sum w f(target)^2
class ErrorToSignal : public nn::Loss {
 public:
  std::string_view kind() const override { return "error-to-signal ratio"; }
  // From one chunk to the next, it remembers each signal's last error and target.
  nn::Needs needs(const nn::Values& y) const override { return {.state = 2 * y.batch}; }

  nn::MeanLoss compute(const nn::LossPass& pass) const override {
    constexpr float emphasis = 0.85F;
    const nn::Values& y = pass.y;
    double errors = 0, signal = 0;
    for (std::size_t b = 0; b < y.batch; ++b) {
      float at_rest[2] = {};
      float* const last = pass.state != nullptr ? pass.state + 2 * b : at_rest;
      for (std::size_t t = 0; t < y.time; ++t) {
        const float target = pass.targets.values[b * y.time + t], error = *y.at(b, t) - target;
        const float e = error - emphasis * last[0], s = target - emphasis * last[1];
        const float w = pass.weight(b, t);
        errors += w * e * e;
        signal += w * s * s;
        *pass.dy.at(b, t) = 2 * w * e;
        if (t > 0) *pass.dy.at(b, t - 1) -= 2 * w * e * emphasis;
        last[0] = error;
        last[1] = target;
      }
    }
    signal += 1e-9;
    for (float& d : std::span(pass.dy.data, y.size())) d /= static_cast<float>(signal);
    return {errors / signal, signal};
  }
};

/// Coloured noise, and the same through a soft clipper and a tone control.
train::Dataset synthetic_signals(std::size_t count, std::uint64_t seed) {
  constexpr std::size_t steps = 2048;
  Random random(seed);
  nn::Tensor dry({count, steps, 1}), wet({count, steps});
  for (std::size_t i = 0; i < dry.size(); ++i) {
    const bool goes_on = i % steps > 0;
    dry[i] = (goes_on ? 0.7F * dry[i - 1] : 0) + static_cast<float>(random.uniform(-0.5, 0.5));
    wet[i] = (goes_on ? 0.5F * wet[i - 1] : 0) + 2 * dry[i] / (1 + 4 * std::abs(dry[i]));
  }
  return train::Dataset::of_targets(dry, wet);
}

int main() try {
  const train::Dataset training = synthetic_signals(16, 1), held_out = synthetic_signals(4, 2);
  nn::Model model({nn::any_length, 1}, {nn::Lstm(8), nn::Dense(1)});

  const train::Sample& sample = training.samples[0];
  const nn::Input start(sample.x.data(), 1, 32, 1);
  const nn::GradientCheck check =
      nn::check_gradients(model, {&start, 1}, {sample.y.first(32)}, ErrorToSignal());
  std::printf("largest error of the gradient: %.1e, in %s\n", check.error, check.parameter.c_str());

  const train::History history = train::fit(model, training,
                                            {.loss = ErrorToSignal(),
                                             .optimizer = nn::Adam(0.01),
                                             .batch = 8,
                                             .chunk = 128,
                                             .validation = &held_out});
  const double ratio = history.epochs.back().validation_loss;
  std::printf(
      "error-to-signal ratio on held-out synthetic signals: %.4f after one epoch, %.4f after %zu\n",
      history.epochs[0].validation_loss, ratio, history.epochs.size());
  return check.error < 0.01 && ratio < 0.02 ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "custom_loss: %s\n", printable(error.what()).c_str());
  return 1;
}
