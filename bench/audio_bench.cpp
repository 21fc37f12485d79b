#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/mel.h>
#include <neuma/base/random.h>

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

namespace {

using namespace neuma;

constexpr std::size_t half_a_minute = 30 * 44100;

Floats noise(std::size_t count, double level = 1) {
  Random random(0);
  Floats samples(count);
  for (float& sample : samples) sample = static_cast<float>(level * random.uniform());
  return samples;
}

constexpr auto discard = [](std::span<const float> values) {
  benchmark::DoNotOptimize(values.data());
};

/// Hann-windowed magnitudes of 30 s at 44.1 kHz, in frames that do not overlap.
void stft(benchmark::State& state, std::size_t size) {
  const Floats samples = noise(half_a_minute);
  audio::Stft transform({audio::hann_window(size), size, size, audio::Keep::magnitude});
  Floats rows(transform.frames_in(samples.size()) * transform.columns());
  for ([[maybe_unused]] auto step : state) {
    transform.transform(samples, rows);
    benchmark::ClobberMemory();
  }
}

/// librosa.feature.melspectrogram with its defaults, on 30 s.
void mel_spectrogram(benchmark::State& state) {
  const Floats samples = noise(half_a_minute / 2);
  for ([[maybe_unused]] auto step : state) discard(audio::mel_spectrogram(samples));
}

/// 30 s of samples to their beat matrix, pushed `block` at a time.
void beat_matrix(benchmark::State& state, int rate, std::size_t block, double level) {
  const Floats samples = noise(30 * static_cast<std::size_t>(rate), level);
  audio::BeatAnalyzer analyzer(rate);
  for ([[maybe_unused]] auto step : state) {
    for (std::size_t i = 0; i < samples.size(); i += block) {
      analyzer.push({&samples[i], std::min(block, samples.size() - i)}, discard);
    }
  }
}

/// The slowest push of 64 samples at 48 kHz. Each push counts with its best time over the rounds,
/// which leaves out the system's interruptions.
void beat_matrix_slowest_push(benchmark::State& state) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t block = 64;
  const Floats samples = noise(std::size_t{31} * 48000);
  std::vector<double> best(samples.size() / block, 1e9);
  audio::BeatAnalyzer analyzer(48000);
  for ([[maybe_unused]] auto step : state) {
    for (std::size_t i = 0; i < best.size(); ++i) {
      const auto start = Clock::now();
      analyzer.push({&samples[i * block], block}, discard);
      best[i] = std::min(best[i], std::chrono::duration<double>(Clock::now() - start).count());
    }
    analyzer.finish(discard);
  }
  state.counters["slowest_push_us"] = 1e6 * *std::max_element(best.begin(), best.end());
}

template <class... Arguments>
void add(const char* name, Arguments... arguments) {
  benchmark::RegisterBenchmark(name, arguments...)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

const bool registered = [] {
  add("stft_1470", stft, 1470);
  add("stft_2048", stft, 2048);
  add("stft_prime_1009", stft, 1009);
  add("mel_spectrogram", mel_spectrogram);
  add("beat_matrix_22050", beat_matrix, 22050, 4096, 1.0);
  add("beat_matrix_44100", beat_matrix, 44100, 4096, 1.0);
  add("beat_matrix_48000_by_64", beat_matrix, 48000, 64, 1.0);
  add("beat_matrix_48000_by_64_silence", beat_matrix, 48000, 64, 0.0);
  add("beat_matrix_48000_by_64_denormal", beat_matrix, 48000, 64, 1e-39);
  add("beat_matrix_slowest_push", beat_matrix_slowest_push);
  return true;
}();

}  // namespace
