// 30 s of stereo at 48 kHz, pushed 64 frames at a time. `slowest_us` is the slowest push, each push
// taken at its best over the iterations, so that other processes do not count; `worst_us` has them.
#include <neuma/audio/resampler.h>
#include <neuma/base/system.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/shipped.h>

#include <benchmark/benchmark.h>

#include <algorithm>

namespace {

using namespace neuma;

enum class Kind { mlp, elman, shipped };

nn::ModelFile genre_model(Kind kind) {
  if (kind == Kind::shipped) return load_shipped("genre");
  const bool elman = kind == Kind::elman;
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
void push_64(benchmark::State& state, Kind kind, float gain) {
  constexpr int rate = 48000;
  constexpr std::size_t block = 2 * 64;
  static const std::vector<float> music =
      audio::resample(genre::synthesize(genre::Style::house, 30, 1), genre::synthetic_rate, rate);
  std::vector<float> stereo(2 * music.size());
  for (std::size_t i = 0; i < stereo.size(); ++i) stereo[i] = gain * music[i / 2];

  embed::AudioStream stream(
      genre_model(kind),
      {rate, 2, kind == Kind::shipped ? embed::Timing::deferred : embed::Timing::real_time});
  std::vector<double> best(stereo.size() / block, 1);
  double worst = 0;
  stream.push(stereo);  // From now on, a block ends at the same push in each iteration.
  while (state.KeepRunning()) {
    stream.score();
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

BENCHMARK_CAPTURE(push_64, mlp_music, Kind::mlp, 1)->UseRealTime();
BENCHMARK_CAPTURE(push_64, mlp_silence, Kind::mlp, 0)->UseRealTime();
BENCHMARK_CAPTURE(push_64, mlp_denormals, Kind::mlp, 1e-39F)->UseRealTime();
BENCHMARK_CAPTURE(push_64, elman_music, Kind::elman, 1)->UseRealTime();
BENCHMARK_CAPTURE(push_64, elman_silence, Kind::elman, 0)->UseRealTime();
BENCHMARK_CAPTURE(push_64, shipped_deferred, Kind::shipped, 1)->UseRealTime();

}  // namespace
