#include <neuma/audio/downmix.h>
#include <neuma/audio/kernels.h>

#include <algorithm>

namespace neuma::audio {
namespace {

constexpr std::size_t chunk_frames = 300;  // 30 s at any usual rate are whole chunks.
constexpr std::size_t stride = 7;          // So few frames are enough to measure a correlation.
constexpr double memory_seconds = 10;

}  // namespace

Downmix::Downmix(int rate, std::size_t channels)
    : channels_(channels),
      chunk_seconds_(static_cast<double>(chunk_frames) / rate),
      polarities_(channels),
      waiting_(chunk_frames * channels) {}

void Downmix::push(std::span<const float> samples, Sink sink) {
  if (channels_ == 1) return sink(samples);
  while (!samples.empty()) {
    const std::size_t count = std::min(waiting_.size() - filled_, samples.size());
    std::copy_n(samples.data(), count, waiting_.data() + filled_);
    samples = samples.subspan(count);
    filled_ += count;
    if (filled_ < waiting_.size()) return;
    follow_polarities();
    mix(sink);
  }
}

void Downmix::finish(Sink sink) {
  if (filled_ > 0) mix(sink);
  std::fill(polarities_.begin(), polarities_.end(), Polarity());
}

void Downmix::follow_polarities() {
  constexpr std::size_t count = chunk_frames / stride;
  const auto sample = [&](std::size_t i, std::size_t c) -> double {
    return waiting_[i * stride * channels_ + c];
  };
  const double kept = 1 - chunk_seconds_ / memory_seconds;
  double mix[count] = {};
  for (std::size_t c = 1; c < channels_; ++c) {
    const double sign = polarities_[c - 1].is_inverted ? -1 : 1;
    double m_sum = 0, x_sum = 0, mm = 0, xx = 0, mx = 0;
    for (std::size_t i = 0; i < count; ++i) {
      mix[i] += sign * sample(i, c - 1);
      const double m = mix[i] - mix[0], x = sample(i, c) - sample(0, c);
      m_sum += m;
      x_sum += x;
      mm += m * m;
      xx += x * x;
      mx += m * x;
    }
    // About their means, or a shared DC offset would pass for agreement.
    mm -= m_sum * m_sum / count;
    xx -= x_sum * x_sum / count;
    mx -= m_sum * x_sum / count;
    if (mm + xx == 0) continue;

    Polarity& p = polarities_[c];
    p.mm = kept * p.mm + mm;
    p.xx = kept * p.xx + xx;
    p.mx = kept * p.mx + mx;
    p.squared_energies = kept * kept * p.squared_energies + (mm + xx) * (mm + xx);
    // Hiss before the music is no evidence, so time counts by its share of the energy.
    const double seconds = chunk_seconds_ * (p.mm + p.xx) * (p.mm + p.xx) / p.squared_energies;
    const double least_square = std::min(0.96, 0.06 / seconds);
    p.is_inverted = p.mx < 0 && (p.is_inverted || p.mx * p.mx > least_square * p.mm * p.xx);
  }
}

void Downmix::mix(Sink sink) {
  for (std::size_t c = 1; c < channels_; ++c) {
    if (!polarities_[c].is_inverted) continue;
    for (std::size_t i = c; i < filled_; i += channels_) waiting_[i] = -waiting_[i];
  }
  float mono[chunk_frames];
  const std::size_t frames = filled_ / channels_;
  kernels<SampleKernels>().mix_down(waiting_.data(), frames, channels_, mono);
  filled_ = 0;
  sink({mono, frames});
}

}  // namespace neuma::audio
