#include <neuma/audio/loudness.h>
#include <neuma/base/denormals.h>
#include <neuma/base/math.h>

#include <algorithm>

namespace neuma::audio {
namespace {

using Pair = double __attribute__((vector_size(16)));

/// An analogue second-order section under the bilinear transform. The standard gives its filters
/// for 48 kHz only; these prototypes have its coefficients there, and its response at other rates.
struct Section {
  double k, q, a0;

  Section(double hertz, double quality, int rate) : q(quality) {
    const double angle = std::min(hertz / rate, 0.45);
    k = math::sin_pi(angle) / math::cos_pi(angle);
    a0 = 1 + k / q + k * k;
  }
  std::array<double, 2> poles() const { return {2 * (k * k - 1) / a0, (1 - k / q + k * k) / a0}; }
};

}  // namespace

LoudnessMeter::LoudnessMeter(int rate, int channels)
    : count_(channels), channels_(channels + channels % 2), step_(std::max((rate + 5) / 10, 1)) {
  const Section shelf(1681.974450955533, 0.7071752369554196, rate);
  const double high = math::pow(10, 3.999843853973347 / 20);
  const double band = math::pow(high, 0.4996667741545416) * shelf.k / shelf.q;
  const double low = shelf.k * shelf.k;
  shelf_b_ = {(high + band + low) / shelf.a0, 2 * (low - high) / shelf.a0,
              (high - band + low) / shelf.a0};
  shelf_a_ = shelf.poles();
  high_pass_a_ = Section(38.13547087602444, 0.5003270373238773, rate).poles();

  if (channels % 2 == 1) channels_.back().weight = 0;
  if (channels < 4 || channels > 8) return;
  // The last two stand beside the listener. The fourth is for low-frequency effects.
  channels_[channels - 1].weight = channels_[channels - 2].weight = 1.41;
  if (channels >= 6) channels_[3].weight = 0;
}

/// Each output waits for the one before, so two channels take no longer than one.
void LoudnessMeter::filter(const float* samples, std::size_t frames, std::size_t first_channel) {
  const auto [b0, b1, b2] = shelf_b_;
  const auto [a1, a2] = shelf_a_;
  const auto [c1, c2] = high_pass_a_;
  Channel &left = channels_[first_channel], &right = channels_[first_channel + 1];
  const std::size_t second_channel = std::min(first_channel + 1, count_ - 1);
  const auto both = [&](std::size_t n) { return Pair{left.state[n], right.state[n]}; };
  Pair s0 = both(0), s1 = both(1), s2 = both(2), s3 = both(3), squares = {0, 0};
  for (const float* frame = samples; frame != samples + frames * count_; frame += count_) {
    const Pair x = {frame[first_channel], frame[second_channel]};
    const Pair u = b0 * x + s0, y = u + s2;
    s0 = (b1 * x + s1) - a1 * u;
    s1 = b2 * x - a2 * u;
    s2 = (s3 - 2.0 * u) - c1 * y;
    s3 = u - c2 * y;
    squares += y * y;
  }
  left = {left.weight, left.squares + squares[0], {s0[0], s1[0], s2[0], s3[0]}};
  right = {right.weight, right.squares + squares[1], {s0[1], s1[1], s2[1], s3[1]}};
}

void LoudnessMeter::push(std::span<const float> samples) {
  const FlushDenormals flush;
  while (samples.size() >= count_) {
    const std::size_t frames = std::min(samples.size() / count_, step_ - filled_);
    for (std::size_t c = 0; c < count_; c += 2) filter(samples.data(), frames, c);
    samples = samples.subspan(frames * count_);
    filled_ = (filled_ + frames) % step_;
    if (filled_ > 0) continue;
    double& z = steps_.emplace_back(0);
    for (Channel& channel : channels_) {
      z += channel.weight * channel.squares / static_cast<double>(step_);
      channel.squares = 0;
    }
  }
}

std::optional<double> LoudnessMeter::lufs() const {
  const auto mean_above = [&](double gate) {
    double sum = 0, count = 0;
    for (std::size_t i = 3; i < steps_.size(); ++i) {
      const double z = (steps_[i - 3] + steps_[i - 2] + steps_[i - 1] + steps_[i]) / 4;
      if (z <= gate) continue;
      sum += z;
      ++count;
    }
    return sum / std::max(count, 1.0);
  };
  const double absolute_gate = math::pow(10, (-70 + 0.691) / 10);
  const double z = mean_above(std::max(absolute_gate, mean_above(absolute_gate) / 10));
  if (z == 0) return std::nullopt;
  return -0.691 + 10 * math::log(z) / math::log(10);
}

}  // namespace neuma::audio
