// The networks of peers/workloads.py, on random data. A training step is forward, backward and the
// optimizer.
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>

#include <benchmark/benchmark.h>

#include <cmath>

namespace {

using namespace neuma;
using namespace neuma::nn;

constexpr const char* composer_cnn =
    "conv 64 3, relu, batchnorm, conv 64 3, relu, batchnorm, maxpool 2, dropout 0.3, "
    "conv 128 3, relu, batchnorm, conv 128 3, relu, batchnorm, maxpool 2, dropout 0.3, "
    "conv 256 3, relu, batchnorm, conv 256 3, relu, batchnorm, globalavg, dropout 0.3, "
    "dense 128, relu, batchnorm, dropout 0.3, dense 64, relu, batchnorm, dropout 0.3, dense 4";

constexpr const char* mel_cnn =
    "conv2d 32 3, batchnorm, relu, maxpool2d 2, conv2d 64 3, batchnorm, relu, maxpool2d 2, "
    "conv2d 128 3, batchnorm, relu, globalavg, dense 10";

constexpr const char* genre_mlp = "dense 300, sigmoid, dense 1, sigmoid";

Graph sequential(const Shape& input, std::string_view layers) {
  return {input, parse_layers(layers)};
}

/// Inputs: 16 steps of the past and of the future, and the voices now.
Graph deepbach(std::size_t step_width, std::size_t now_width, const char* side, const char* now) {
  Graph graph;
  const Graph::Value past = graph.input({16, step_width}), future = graph.input({16, step_width});
  const Graph::Value present = graph.input({now_width});
  const Graph::Value merged = graph.add(Concatenate(), {graph.chain(parse_layers(side), past),
                                                        graph.chain(parse_layers(side), future),
                                                        graph.chain(parse_layers(now), present)});
  graph.chain(parse_layers("dense 200, relu, dense 55"), merged);
  return graph;
}

std::string repeated(std::string_view layers, int times) {
  std::string text;
  while (times-- > 0) text += cat(layers, ", ");
  return text;
}

/// Inputs: 48 symbols and 128 triples for `Scatter` at each step.
Graph pianist() {
  Graph graph;
  const Graph::Value facts = graph.input({128, 48}), pointers = graph.input({128, 384});
  const std::string blocks =
      repeated("residual(layernorm, gru 192), residual(layernorm, dense 384, relu, dense 192)", 2);
  const Graph::Value x =
      graph.chain(parse_layers(cat("embedding 1469 192, ", blocks, "layernorm")), facts);
  const Graph::Value by_number = graph.add(Dense(388), {x}), roles = graph.add(Dense(584), {x});
  graph.add(Add(), {by_number, graph.add(Scatter(388), {roles, pointers})});
  return graph;
}

/// Value i of an input, from a random number u from 0 to 1.
using Draw = double (*)(std::size_t input, std::size_t i, double u);

double uniform(std::size_t /*input*/, std::size_t /*i*/, double u) { return u; }
template <int symbols>
double symbol(std::size_t /*input*/, std::size_t /*i*/, double u) {
  return std::floor(symbols * u);
}
double seven_hot(std::size_t /*input*/, std::size_t /*i*/, double u) {
  return u < 7.0 / 170 ? 1 : 0;
}
double facts_and_pointers(std::size_t input, std::size_t i, double u) {
  constexpr double limits[] = {388, 584};
  return input == 0 ? std::floor(1469 * u) : i % 3 == 2 ? 1 : std::floor(limits[i % 3] * u);
}

Tensor random_tensor(const Shape& shape, Draw draw = uniform, std::size_t input = 0) {
  static Random random(1);
  Tensor tensor(shape);
  for (std::size_t i = 0; i < tensor.size(); ++i)
    tensor[i] = static_cast<float>(draw(input, i, random.uniform()));
  return tensor;
}

struct Workload {
  std::string name;
  Graph graph;
  std::size_t batch;
  Draw draw = uniform;
};

std::vector<Workload> training_workloads() {
  const std::string transformer = repeated(
      "residual(layernorm, attention 4 256), residual(layernorm, dense 1024, relu, dense 256)", 4);
  const std::string chorale =
      repeated("residual(layernorm, dense 384, relu, dropout 0.1, dense 192)", 2);
  return {
      {"genre_mlp", sequential({768}, genre_mlp), 32},
      {"genre_mlp_b1", sequential({768}, genre_mlp), 1},
      {"genre_mlp5", sequential({768}, "dense 350, sigmoid, dense 5, sigmoid"), 32},
      {"elman", sequential({900, 70}, "elman 50, dense 2, sigmoid"), 50},
      {"composer_lstm",
       sequential({5, 26}, "lstm 15, batchnorm, lstm 5 last, batchnorm, dropout 0.3, dense 4"), 32},
      {"composer_cnn", sequential({26, 1}, composer_cnn), 32},
      // A dense layer on one-hot symbols is an embedding.
      {"deepbach",
       deepbach(4, 3, "embedding 220 800, lstm 200 projected, lstm 200 last",
                "embedding 165 200, relu, dense 200, relu"),
       128, symbol<165>},
      {"pianist_gru", sequential({256, 1}, "embedding 388 256, gru 256, gru 256, dense 388"), 16,
       symbol<388>},
      {"pianist_transformer",
       sequential({256, 1}, cat("embedding 388 256, ", transformer, "layernorm, dense 388")), 16,
       symbol<388>},
      // The graphs and batches that three recipes have by default.
      {"recipe_deepbach",
       deepbach(170, 170, "dense 200, lstm 200, lstm 200 last", "dense 200, relu, dense 200, relu"),
       128, seven_hot},
      {"recipe_chorale",
       sequential({158}, cat("embedding 5458 192, ", chorale, "layernorm, dense 130")), 512,
       symbol<5458>},
      {"recipe_pianist", pianist(), 16, facts_and_pointers},
      {"mel_cnn", sequential({128, 64, 1}, mel_cnn), 16}};
}

void train(benchmark::State& state, const Workload& work,
           ComputePrecision precision = ComputePrecision::f32) {
  const Graph& graph = work.graph;
  Model model(graph);
  const bool regress = graph.nodes().back().layer->kind() == "sigmoid";
  std::vector<Tensor> tensors;
  for (Graph::Value v = 0; v < graph.input_count(); ++v)
    tensors.push_back(random_tensor(graph.shape(v).batched(work.batch), work.draw, v));
  const std::vector<Input> inputs(tensors.begin(), tensors.end());
  const Shape output = model.output_shape().batched(work.batch);
  Tensor targets = random_tensor(regress ? output : output.with_back(1));
  Trainer::Options options{.loss = Mse(), .optimizer = Sgd(1e-4, 0.9), .batch = work.batch};
  if (!regress) {
    for (float& target : targets)
      target = std::floor(target * (static_cast<float>(output.back()) - 0.01F));
    options = {.loss = CrossEntropy(), .optimizer = Adam(1e-4), .batch = work.batch};
  }
  options.precision = precision;
  Trainer trainer(model, options);
  with_workers([&] {
    trainer.step(inputs, {targets});  // The first touch of memory is not timed, as for the peers.
    while (state.KeepRunning()) trainer.step(inputs, {targets});
  });
}

void infer(benchmark::State& state, const Graph& graph, bool half = false) {
  Model model(graph);
  if (half) model.narrow();
  const Tensor x = random_tensor(model.input_shape().batched(1));
  Session session(model);
  while (state.KeepRunning()) benchmark::DoNotOptimize(session.run(x).data);
}

void stream(benchmark::State& state, const Graph& graph, bool half = false) {
  Model model(graph);
  if (half) model.narrow();
  const Tensor x = random_tensor({model.input_shape().back()});
  Stream steps(model);
  while (state.KeepRunning()) benchmark::DoNotOptimize(steps.step(x).data());
}

template <class Run>
void add(const std::string& name, const Run& run) {
  benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime();
}

/// NEUMA_SWEEP lists more training steps, as "BATCH:TIME:WIDTH:LAYERS;..." (see peers/sweep.py).
void add_sweep() {
  const char* const cases = std::getenv("NEUMA_SWEEP");
  if (cases == nullptr) return;
  for (const std::string& each : split(cases, ';')) {
    add("sweep " + each, [words = split(each, ':')](benchmark::State& state) {
      const auto size = [&](std::size_t n) { return std::stoul(words.at(n)); };
      train(state, {"", sequential({size(1), size(2)}, words.at(3)), size(0)});
    });
  }
}

const bool registered = [] {
  add_sweep();
  using State = benchmark::State;
  for (const Workload& work : training_workloads()) {
    add(work.name, [work](State& s) { train(s, work); });
    add(work.name + "_bf16", [work](State& s) { train(s, work, ComputePrecision::bf16); });
  }
  add("infer_genre_mlp", [](State& s) { infer(s, sequential({768}, genre_mlp)); });
  add("infer_composer_cnn", [](State& s) { infer(s, sequential({26, 1}, composer_cnn)); });
  add("infer_lstm50", [](State& s) {
    stream(s, sequential({any_length, 70}, "lstm 50, dense 2"));
  });
  add("infer_lstm2x200", [](State& s) {
    stream(s, sequential({any_length, 220}, "lstm 200, lstm 200"));
  });
  add("infer_genre_mlp_f16", [](State& s) { infer(s, sequential({768}, genre_mlp), true); });
  add("infer_composer_cnn_f16", [](State& s) {
    infer(s, sequential({26, 1}, composer_cnn), true);
  });
  add("infer_lstm2x200_f16", [](State& s) {
    stream(s, sequential({any_length, 220}, "lstm 200, lstm 200"), true);
  });
  add("infer_genre_mlp_int8", [](State& s) { infer(s, sequential({768}, genre_mlp).with_int8()); });
  add("infer_composer_cnn_int8", [](State& s) {
    infer(s, sequential({26, 1}, composer_cnn).with_int8());
  });
  add("infer_lstm2x200_int8", [](State& s) {
    stream(s, sequential({any_length, 220}, "lstm 200, lstm 200").with_int8());
  });
  return true;
}();

}  // namespace
