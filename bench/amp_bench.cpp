// Networks at audio rate, in blocks of 64, with random weights. `slowest` is the slowest block over
// the median one, each taken at its best over the iterations, so that other processes do not count.
#include <neuma/base/random.h>
#include <neuma/base/system.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>

#include <benchmark/benchmark.h>

#include <algorithm>

namespace {

using namespace neuma;
using namespace neuma::nn;

Graph standard_wavenet() {
  const std::vector<std::size_t> octaves = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512};
  return wavenet_graph({{16, octaves}, {8, octaves}});
}

Graph light_wavenet(std::size_t channels) {
  return wavenet_graph({{channels, {1, 2, 4, 8, 16, 32, 64}},
                        {channels / 2, {128, 256, 512, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512}}});
}

Graph a2() {
  Graph graph;
  const Graph::Value input = graph.input({any_length, 1});
  Graph::Value x = graph.add(Dense(8), {input}), skip = input;
  const int dilations[] = {1,   3,   7, 17, 41, 101, 239, 1,  3,  7,   17, 41,
                           101, 239, 1, 13, 1,  3,   7,   17, 41, 101, 239};
  for (int n = 0; n < 23; ++n) {
    const Conv1d conv(8, n / 2 == 7 ? 15 : 6,
                      {.dilation = dilations[n], .padding = Padding::causal});
    const Graph::Value sum = graph.add(Add(), {graph.add(conv, {x}), graph.add(Dense(8), {input})});
    const Graph::Value z = graph.add(LeakyRelu(), {sum});
    skip = n == 0 ? z : graph.add(Add(), {skip, z});
    if (n < 22) x = graph.add(Add(), {x, graph.add(Dense(8), {z})});
  }
  graph.add(Conv1d(1, 16, {.padding = Padding::causal}), {skip});
  return graph;
}

Graph recurrent(std::string_view layer) {
  return {{any_length, 1}, parse_layers(std::string(layer) + ", dense 1")};
}

void amp(benchmark::State& state, const Graph& graph) {
  constexpr std::size_t block = 64, blocks = 750;
  std::vector<float> x(blocks * block), y(block);
  Random random(1);
  for (float& sample : x) sample = static_cast<float>(random.uniform(-0.5, 0.5));
  const Model model(graph);
  nn::Stream stream(model);
  std::vector<double> best(blocks, 1);
  while (state.KeepRunning()) {
    stream.reset();
    for (std::size_t n = 0; n < blocks; ++n) {
      const double start = seconds_now();
      stream.process({&x[n * block], block}, y);
      best[n] = std::min(best[n], seconds_now() - start);
    }
  }
  std::ranges::sort(best);
  state.counters["ns_per_sample"] = 1e9 * best[blocks / 2] / block;
  state.counters["slowest"] = best.back() / best[blocks / 2];
}

BENCHMARK_CAPTURE(amp, standard, standard_wavenet());
BENCHMARK_CAPTURE(amp, a2, a2());
BENCHMARK_CAPTURE(amp, feather, light_wavenet(8));
BENCHMARK_CAPTURE(amp, nano, light_wavenet(4));
BENCHMARK_CAPTURE(amp, lstm_16, recurrent("lstm 16"));
BENCHMARK_CAPTURE(amp, lstm_32, recurrent("lstm 32"));
BENCHMARK_CAPTURE(amp, lstm_40, recurrent("lstm 40"));
BENCHMARK_CAPTURE(amp, gru_16, recurrent("gru 16"));

}  // namespace
