#include <neuma/audio/stft.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>

namespace neuma::audio {

std::vector<float> hann_window(std::size_t size, double gain) {
  std::vector<float> window(size);
  for (std::size_t n = 0; n < size; ++n) {
    window[n] = static_cast<float>(gain * (1 - math::cos_pi(2.0 * n / size)) / 2);
  }
  return window;
}

Stft::Stft(StftOptions options) : options_(std::move(options)), fft_(options_.fft_size) {
  const auto& [window, fft_size, hop, keep, bands] = options_;
  const std::size_t bins = fft_size / 2 + 1;
  if (window.empty() || window.size() > fft_size) {
    fail("expected a window of 1 to ", fft_size, " samples, found ", window.size());
  }
  if (hop < 1 || hop > largest_fft) {
    fail("expected a hop of 1 to ", largest_fft, " samples, found ", hop);
  }
  if (bands.bins_needed() > bins) {
    fail("the bands need ", bands.bins_needed(), " bins, but the FFT has ", bins);
  }
  if (bands.count() > 0 && keep == Keep::complex) fail("bands sum powers or magnitudes only");

  const std::size_t unbanded = keep == Keep::complex ? 2 * bins : bins;
  const std::size_t columns = bands.count() > 0 ? bands.count() : unbanded;
  tables_ = {fft_.tables(), window.size(), window.data(), keep, bands.tables(), columns};
  scratch_.resize(scratch_size(tables_));
  waiting_.resize(window.size() + (frames_at_once - 1) * hop);
  rows_.resize(frames_at_once * columns);
  framer_ = {waiting_, window.size(), hop};
}

std::size_t Stft::frames_in(std::size_t samples) const {
  return samples < tables_.frame_size ? 0 : (samples - tables_.frame_size) / options_.hop + 1;
}

void Stft::analyse(const float* first, std::size_t frames, float* rows) {
  const FlushDenormals flush;
  kernels<SpectrumKernels>().analyse(tables_, first, options_.hop, frames, {rows, columns(), 1},
                                     scratch_.data());
}

void Stft::transform(std::span<const float> samples, std::span<float> rows) {
  const std::size_t frames = frames_in(samples.size());
  if (rows.size() != frames * columns()) {
    fail("expected room for ", frames, " x ", columns(), " values, found ", rows.size());
  }
  analyse(samples.data(), frames, rows.data());
}

void Stft::emit(const float* first, std::size_t frames, Sink sink) {
  analyse(first, frames, rows_.data());
  sink({rows_.data(), frames * columns()});
}

void Stft::push(std::span<const float> samples, Sink sink) {
  cut_frames(framer_, samples,
             [&](const float* first, std::size_t frames) { emit(first, frames, sink); });
}

void Stft::finish(Sink sink) {
  finish_frames(framer_,
                [&](const float* first, std::size_t frames) { emit(first, frames, sink); });
}

}  // namespace neuma::audio
