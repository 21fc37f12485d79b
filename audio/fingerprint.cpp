#include <neuma/audio/fingerprint.h>
#include <neuma/audio/signal_kernels.h>
#include <neuma/base/denormals.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <utility>

namespace neuma::audio {
namespace {

constexpr std::size_t bands = 33;
constexpr std::size_t thinning = 4;  // The bands end at 2 kHz, so a quarter of the rate will do.
constexpr std::size_t overlap = 10;  // The samples that thinning needs beyond its last four.
constexpr std::size_t samples_at_once = 4096 + overlap;

/// Over half a second, so that it hardly matters where a frame starts.
constexpr float smoothing[] = {1, 2, 3, 4, 5, 5, 4, 3, 2, 1};
constexpr std::size_t lag = 6;
constexpr float silence = 1e-6F;  // For the sum of the smoothed bands: about -90 dB.

StftOptions band_options() {
  constexpr std::size_t size = 512;
  const auto corners = mel_frequencies(bands + 2, 100, 2000, MelScale::htk);
  // The squares of these windows add up to a constant, so a drum hit counts alike wherever it
  // falls.
  std::vector<float> window(size);
  for (std::size_t n = 0; n < size; ++n) window[n] = math::sin_pi((n + 0.5) / size) * 2 / size;
  return {.window = std::move(window),
          .fft_size = size,
          .hop = size / 2,
          .bands = triangular_bands(corners, double{beat::rate} / thinning, size,
                                    Triangle::unit_height)};
}

/// Every second sample, in place, after a binomial filter of `taps` has weakened what would alias.
std::span<float> halved(std::span<float> x, std::size_t taps) {
  for (std::size_t pass = 2; pass < taps && !x.empty(); ++pass) {
    x = x.first(x.size() - 1);
    kernels<SignalKernels>().blend(x.data(), 0.5F, x.data(), 0.5F, x.data() + 1, 0, x.size());
  }
  kernels<SampleKernels>().mix_down(x.data(), x.size() / 2, 2, x.data());
  return x.first(x.size() / 2);
}

std::uint32_t word_of(const float* now, const float* before) {
  std::uint32_t word = 0;
  float total = 0;
  for (std::size_t b = 0; b + 1 < bands; ++b) {
    word |= std::uint32_t{double{now[b]} * before[b + 1] > double{before[b]} * now[b + 1]} << b;
    total += std::min(now[b], before[b]);
  }
  return total > silence ? word : 0;
}

}  // namespace

Fingerprinter::Fingerprinter() : stft_(band_options()) { waiting_.reserve(samples_at_once); }

void Fingerprinter::push(std::span<const float> samples) {
  while (!samples.empty()) {
    const std::size_t count = std::min(samples_at_once - waiting_.size(), samples.size());
    waiting_.insert(waiting_.end(), samples.data(), samples.data() + count);
    samples = samples.subspan(count);
    if (waiting_.size() == samples_at_once) analyse_waiting();
  }
}

Fingerprint Fingerprinter::finish() {
  analyse_waiting();
  stft_.finish([&](std::span<const float> energies) { add_frames(energies); });
  words_.shrink_to_fit();
  return std::move(words_);
}

void Fingerprinter::analyse_waiting() {
  if (waiting_.size() <= overlap) return;
  const FlushDenormals flush;
  float last[overlap];
  std::copy(waiting_.end() - overlap, waiting_.end(), last);
  stft_.push(halved(halved(waiting_, 4), 6),
             [&](std::span<const float> energies) { add_frames(energies); });
  waiting_.assign(last, last + overlap);
}

void Fingerprinter::add_frames(std::span<const float> energies) {
  frames_.insert(frames_.end(), energies.begin(), energies.end());
  std::size_t first = 0;
  for (; first + std::size(smoothing) * bands <= frames_.size(); first += bands) {
    float row[bands] = {};
    for (std::size_t t = 0; t < std::size(smoothing); ++t) {
      for (std::size_t b = 0; b < bands; ++b)
        row[b] += smoothing[t] * frames_[first + t * bands + b];
    }
    if (smoothed_.size() == lag * bands) {
      words_.push_back(word_of(row, smoothed_.data()));
      smoothed_.erase(smoothed_.begin(), smoothed_.begin() + bands);
    }
    smoothed_.insert(smoothed_.end(), row, row + bands);
  }
  frames_.erase(frames_.begin(), frames_.begin() + static_cast<std::ptrdiff_t>(first));
}

}  // namespace neuma::audio
