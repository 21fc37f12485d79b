// The networks of peers/peers.py, on random data. A training step is forward, backward and the
// optimizer.
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>

#include <benchmark/benchmark.h>

namespace {

using namespace neuma;
using namespace neuma::nn;

constexpr const char* composer_cnn =
    "conv 64 3, relu, batchnorm, conv 64 3, relu, batchnorm, maxpool 2, dropout 0.3, "
    "conv 128 3, relu, batchnorm, conv 128 3, relu, batchnorm, maxpool 2, dropout 0.3, "
    "conv 256 3, relu, batchnorm, conv 256 3, relu, batchnorm, globalavg, dropout 0.3, "
    "dense 128, relu, batchnorm, dropout 0.3, dense 64, relu, batchnorm, dropout 0.3, dense 4";

Graph sequential(const Shape& input, const char* layers) { return {input, parse_layers(layers)}; }

/// Inputs: 16 steps of the past and of the future, and the other three voices now. A dense layer on
/// one-hot symbols is an embedding.
Graph deepbach() {
  Graph graph;
  const Graph::Value sides[] = {graph.input({16, 4}), graph.input({16, 4})};
  const Graph::Value now = graph.input({3});
  std::vector<Graph::Value> parts;
  for (const Graph::Value side : sides)
    parts.push_back(
        graph.chain(parse_layers("embedding 220 800, lstm 200 projected, lstm 200 last"), side));
  parts.push_back(graph.chain(parse_layers("embedding 165 200, relu, dense 200, relu"), now));
  graph.chain(parse_layers("dense 200, relu, dense 55"), graph.add(Concatenate(), parts));
  return graph;
}

Graph transformer() {
  Graph graph({256, 1}, {Embedding(388, 256)});
  Graph::Value x = 1;
  for (int block = 0; block < 4; ++block) {
    x = graph.add(Add(), {graph.chain({LayerNorm(), Attention(4, 256)}, x), x});
    x = graph.add(Add(), {graph.chain({LayerNorm(), Dense(1024), Relu(), Dense(256)}, x), x});
  }
  graph.chain({LayerNorm(), Dense(388)}, x);
  return graph;
}

/// Whole numbers below `symbols`, or if that is zero, values from 0 to 1.
Tensor random_tensor(const Shape& shape, std::size_t symbols) {
  static Random random(1);
  Tensor tensor(shape);
  for (float& x : tensor)
    x = static_cast<float>(symbols > 0 ? static_cast<double>(random.below(symbols))
                                       : random.uniform());
  return tensor;
}

void train(benchmark::State& state, const Graph& graph, std::size_t batch,
           std::size_t symbols = 0) {
  Model model(graph);
  const bool regress = graph.nodes().back().layer->kind() == "sigmoid";
  std::vector<Tensor> tensors;
  for (Graph::Value v = 0; v < graph.input_count(); ++v)
    tensors.push_back(random_tensor(graph.shape(v).batched(batch), symbols));
  const std::vector<Input> inputs(tensors.begin(), tensors.end());
  const Shape output = model.output_shape().batched(batch);
  const Tensor targets =
      regress ? random_tensor(output, 0) : random_tensor(output.with_back(1), output.back());
  Trainer::Options options{.loss = Mse(), .optimizer = Sgd(1e-4, 0.9), .batch = batch};
  if (!regress) options = {.loss = CrossEntropy(), .optimizer = Adam(1e-4), .batch = batch};
  Trainer trainer(model, options);
  with_workers([&] {
    while (state.KeepRunning()) trainer.step(inputs, {targets});
  });
}

void infer(benchmark::State& state, const Graph& graph) {
  const Model model(graph);
  const Tensor x = random_tensor(model.input_shape().batched(1), 0);
  Session session(model);
  while (state.KeepRunning()) benchmark::DoNotOptimize(session.run(x).data);
}

void stream(benchmark::State& state, const Graph& graph) {
  const Model model(graph);
  const Tensor x = random_tensor({model.input_shape().back()}, 0);
  Stream steps(model);
  while (state.KeepRunning()) benchmark::DoNotOptimize(steps.step(x).data());
}

template <class Run>
void add(const char* name, const Run& run) {
  benchmark::RegisterBenchmark(name, run)->UseRealTime();
}

/// NEUMA_SWEEP lists more training steps, as "BATCH:TIME:WIDTH:LAYERS;..." (see peers/sweep.py).
void add_sweep() {
  const char* const cases = std::getenv("NEUMA_SWEEP");
  if (cases == nullptr) return;
  for (const std::string& each : split(cases, ';')) {
    add(("sweep " + each).c_str(), [words = split(each, ':')](benchmark::State& state) {
      const auto size = [&](std::size_t n) { return std::stoul(words.at(n)); };
      train(state, sequential({size(1), size(2)}, words.at(3).c_str()), size(0));
    });
  }
}

const bool registered = [] {
  add_sweep();
  using State = benchmark::State;
  constexpr const char* mlp = "dense 300, sigmoid, dense 1, sigmoid";
  add("genre_mlp", [](State& s) { train(s, sequential({768}, mlp), 32); });
  add("genre_mlp_b1", [](State& s) { train(s, sequential({768}, mlp), 1); });
  add("genre_mlp5",
      [](State& s) { train(s, sequential({768}, "dense 350, sigmoid, dense 5, sigmoid"), 32); });
  add("elman", [](State& s) { train(s, sequential({900, 70}, "elman 50, dense 2, sigmoid"), 50); });
  add("composer_lstm", [](State& s) {
    train(s,
          sequential({5, 26}, "lstm 15, batchnorm, lstm 5 last, batchnorm, dropout 0.3, dense 4"),
          32);
  });
  add("composer_cnn", [](State& s) { train(s, sequential({26, 1}, composer_cnn), 32); });
  add("deepbach", [](State& s) { train(s, deepbach(), 128, 165); });
  add("pianist_gru", [](State& s) {
    train(s, sequential({256, 1}, "embedding 388 256, gru 256, gru 256, dense 388"), 16, 388);
  });
  add("pianist_transformer", [](State& s) { train(s, transformer(), 16, 388); });
  add("infer_genre_mlp", [](State& s) { infer(s, sequential({768}, mlp)); });
  add("infer_composer_cnn", [](State& s) { infer(s, sequential({26, 1}, composer_cnn)); });
  add("infer_lstm50", [](State& s) {
    stream(s, sequential({any_length, 70}, "lstm 50, dense 2"));
  });
  add("infer_lstm2x200", [](State& s) {
    stream(s, sequential({any_length, 220}, "lstm 200, lstm 200"));
  });
  add("infer_genre_mlp_int8", [](State& s) { infer(s, sequential({768}, mlp).with_int8()); });
  add("infer_composer_cnn_int8", [](State& s) {
    infer(s, sequential({26, 1}, composer_cnn).with_int8());
  });
  add("infer_lstm2x200_int8", [](State& s) {
    stream(s, sequential({any_length, 220}, "lstm 200, lstm 200").with_int8());
  });
  return true;
}();

}  // namespace
