// 30 s of stereo at 48 kHz, pushed 64 frames at a time. `slowest_us` is the slowest push, each push
// taken at its best over the iterations, so that other processes do not count; `worst_us` has them.
#include <neuma/audio/resampler.h>
#include <neuma/base/system.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/genre/synthetic.h>

#include <benchmark/benchmark.h>

#include <algorithm>

namespace {

using namespace neuma;

nn::ModelFile genre_model(bool elman) {
  nn::Model network =
      elman ? nn::Model({nn::any_length, 70}, nn::parse_layers("elman 50, dense 2, softmax"))
            : nn::Model({768}, nn::parse_layers("dense 300, sigmoid, dense 1, sigmoid"));
  const std::size_t channels = network.input_shape().back();
  network.scaler = {std::vector<float>(channels, 0), std::vector<float>(channels, 1)};
  network.info = Json::parse(R"({"labels": ["a", "b"]})");
  network.info.set("features", Json::object({{"kind", elman ? "spectrum" : "beat"}}));
  return network;
}

/// A gain of 1e-39 gives denormals, as at the end of a reverb's tail.
void push_64(benchmark::State& state, bool elman, float gain) {
  constexpr int rate = 48000;
  constexpr std::size_t block = 2 * 64;
  static const std::vector<float> music =
      audio::resample(genre::synthesize(genre::Style::house, 30, 1), genre::synthetic_rate, rate);
  std::vector<float> stereo(2 * music.size());
  for (std::size_t i = 0; i < stereo.size(); ++i) stereo[i] = gain * music[i / 2];

  embed::AudioStream stream(genre_model(elman), {rate, 2});
  std::vector<double> best(stereo.size() / block, 1);
  double worst = 0;
  stream.push(stereo);  // From now on, a block ends at the same push in each iteration.
  while (state.KeepRunning()) {
    for (std::size_t n = 0; n < best.size(); ++n) {
      const double start = seconds_now();
      stream.push({&stereo[n * block], block});
      const double seconds = seconds_now() - start;
      best[n] = std::min(best[n], seconds);
      worst = std::max(worst, seconds);
    }
  }
  state.counters["slowest_us"] = 1e6 * *std::max_element(best.begin(), best.end());
  state.counters["worst_us"] = 1e6 * worst;
}

BENCHMARK_CAPTURE(push_64, mlp_music, false, 1)->UseRealTime();
BENCHMARK_CAPTURE(push_64, mlp_silence, false, 0)->UseRealTime();
BENCHMARK_CAPTURE(push_64, mlp_denormals, false, 1e-39F)->UseRealTime();
BENCHMARK_CAPTURE(push_64, elman_music, true, 1)->UseRealTime();
BENCHMARK_CAPTURE(push_64, elman_silence, true, 0)->UseRealTime();

}  // namespace
