#include <neuma/course/course.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::nn;
using test::fails_with;
using test::largest_difference;

namespace {

const std::vector<float> sound = test::random_floats(200, 1);

/// What the model makes of `sound` after so many zeros.
std::vector<float> play(const Model& model, std::size_t silence = 0) {
  Stream stream(model);
  std::vector<float> zeros(silence), y(sound.size());
  stream.process(zeros, zeros);
  stream.process(sound, y);
  return y;
}

std::string nam_file(std::string_view architecture, std::string_view config,
                     std::span<const float> weights) {
  return cat(R"({"version": "0.7.0", "architecture": ")", architecture, R"(", "config": )", config,
             R"(, "weights": )", Json::array(weights).dump(), '}');
}

/// One channel, and one layer with taps at t - 3 and t.
std::string tiny_wavenet(std::string_view settings, std::span<const float> weights) {
  return nam_file("WaveNet",
                  cat(R"({"layers": [{"input_size": 1, "condition_size": 1, "channels": 1, )"
                      R"("kernel_size": 2, "dilations": [3], "head_size": 1, "head_bias": true, )",
                      settings, "}]}"),
                  weights);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

TEST_CASE("a gated WaveNet follows the format's equations, from a silent past") {
  const std::vector<float> w = test::random_floats(14, 2);
  std::vector<float> expected;
  for (std::size_t t = 0; t < sound.size(); ++t) {
    const double now = w[0] * sound[t], then = t < 3 ? 0 : w[0] * sound[t - 3];
    const double z = std::tanh(w[1] * then + w[2] * now + w[5] + w[7] * sound[t]) *
                     logistic(w[3] * then + w[4] * now + w[6] + w[8] * sound[t]);
    expected.push_back(static_cast<float>(w[13] * (w[11] * z + w[12])));
  }
  const Model model = from_nam(tiny_wavenet(R"("activation": "Tanh", "gated": true)", w));
  CHECK(largest_difference(play(model), expected) < 1e-6);
  CHECK(model.info["sample_rate"].count() == 48000);
}

TEST_CASE("activations that take several layers have NAM's values") {
  const std::pair<const char*, float (*)(float)> cases[] = {
      {R"("Hardtanh")", [](float x) { return std::clamp(x, -1.F, 1.F); }},
      {R"("Softsign")", [](float x) { return x / (1 + std::abs(x)); }},
      {R"("Hardswish")", [](float x) { return x * std::clamp(x + 3, 0.F, 6.F) / 6; }},
      {R"({"type": "PReLU", "negative_slopes": [0.5]})", [](float x) { return x < 0 ? x / 2 : x; }},
      {R"({"type": "LeakyHardtanh", "max_val": 2, "min_slope": 0.5, "max_slope": 0})",
       [](float x) { return x < -1 ? (x - 1) / 2 : std::min(x, 2.F); }}};
  for (const auto& [name, f] : cases) {
    std::vector<float> expected = sound;
    for (float& x : expected) x = f(5 * x);
    const std::vector<float> w = {5, 0, 1, 0, 0, 0, 0, 1, 0, 1};
    const Model model = from_nam(tiny_wavenet(cat(R"("activation": )", name), w));
    CHECK(largest_difference(play(model), expected) < 2e-6);
  }
}

TEST_CASE("an LSTM goes from its stored state through half a second of silence") {
  // Its forget gate is nearly shut, so that both still show.
  const std::vector<float> w = {1, 0.5, 0, 0, 2, 0, -1, 0.3F, -5, 10, 0, 0.2F, 0.4F, 3, 1.5, 0.1F};
  course::Cell cell(1);
  cell.h = {w[12]};
  cell.c = {w[13]};
  std::vector<float> expected;
  for (std::size_t t = 0; t < 4000 + sound.size(); ++t) {
    const float x = t < 4000 ? 0 : sound[t - 4000];
    const auto gate = [&](std::size_t g) {
      return w[2 * g] * x + w[2 * g + 1] * cell.h[0] + w[8 + g];
    };
    cell = course::lstm_cell({gate(0), gate(1), gate(2), gate(3)}, cell.c);
    if (t >= 4000) expected.push_back(w[14] * cell.h[0] + w[15]);
  }
  Json file =
      Json::parse(nam_file("LSTM", R"({"input_size": 1, "hidden_size": 1, "num_layers": 1})", w));
  file.set("sample_rate", 8000);
  Model model = from_nam(file.dump());
  CHECK(largest_difference(play(model), expected) < 1e-4);
  const Tensor x({1, sound.size(), 1}, sound);
  CHECK(largest_difference(model.predict(x), play(model)) == 0);
  CHECK(largest_difference(ModelFile::parse(ModelFile(model).bytes()).part("network").predict(x),
                           play(model)) == 0);
  model.rewrites = false;
  CHECK(largest_difference(model.predict(x), expected) < 1e-4);
}

TEST_CASE("a start from silence is one after many zeros, and a written file has it") {
  const Graph wide_head({any_length, 1},
                        {Conv1d(3, 2, {.padding = Padding::causal}), Tanh(),
                         Conv1d(1, 4, {.dilation = 5, .padding = Padding::causal})});
  const Graph graphs[] = {wavenet_graph({{5, {1, 2, 40}}, {3, {7, 1}, 4}}),
                          wavenet_graph({{1, {2}}}), lstm_graph(5, 2), wide_head};
  for (const Graph& graph : graphs) {
    Model model(graph);
    model.info = Json::parse(R"({"sample_rate": 2000, "nam": {"name": "Crunch"}})");
    const std::vector<float> expected = play(model, 1000);
    const Model started = start_from_silence(model, 1000);
    CHECK(largest_difference(play(model), expected) > 1e-3);
    CHECK(largest_difference(play(started), expected) < 2e-6);
    if (&graph == &graphs[3]) {
      CHECK(fails_with("layer 1 (conv) is no part", [&] { to_nam(model); }));
      continue;
    }
    for (const Model& each : {model, started}) {
      const Model again = from_nam(to_nam(each));
      CHECK(largest_difference(play(again), expected) < 2e-6);
      CHECK(again.info == model.info);
    }
  }
}

TEST_CASE("an A2 network is written as it was read") {
  const Model model = from_nam(nam_file(
      "WaveNet",
      R"({"layers": [{"input_size": 1, "condition_size": 1, "channels": 2, "dilations": [1, 3], )"
      R"("kernel_sizes": [2, 3], "activation": "LeakyReLU", )"
      R"("head": {"out_channels": 1, "kernel_size": 4, "bias": true}}]})",
      test::random_floats(52, 3)));
  CHECK(largest_difference(play(from_nam(to_nam(model))), play(model)) < 1e-6);
}

TEST_CASE("a container plays its largest model") {
  const Model small(lstm_graph(1)), large(wavenet_graph({{2, {1}}}));
  const auto entry = [](double size, const Model& model) {
    return Json::object({{"max_value", size}, {"model", Json::parse(to_nam(model))}});
  };
  const Json config =
      Json::object({{"submodels", Json::array(std::vector{entry(0.5, small), entry(1, large)})}});
  const Model model = from_nam(nam_file("SlimmableContainer", config.dump(), {}));
  CHECK(largest_difference(play(model), play(large, 10)) < 1e-6);
}

TEST_CASE("what a .nam file has beyond our features and limits is refused by name") {
  const std::string good = tiny_wavenet(R"("activation": "Tanh")", std::vector<float>(10, 0.5));
  const auto refuses = [&](std::string_view words, std::string_view from, std::string_view to) {
    const std::string text = std::string(good).replace(good.find(from), from.size(), to);
    return fails_with(words, [&] { from_nam(text); });
  };
  CHECK(refuses("architecture \"ConvNet\"", "WaveNet", "ConvNet"));
  CHECK(refuses("version \"0.8.0\"", "0.7.0", "0.8.0"));
  CHECK(refuses("layer array 1: the activation \"Fasttanh\"", "Tanh", "Fasttanh"));
  CHECK(refuses("setting \"lookahead\"", "\"channels\"", "\"lookahead\": 2, \"channels\""));
  CHECK(refuses("knobs", "\"condition_size\": 1", "\"condition_size\": 3"));
  CHECK(refuses("10 weights, and its config needs more", "[3]", "[3, 3]"));
  CHECK(refuses("11 weights, but its config needs 10", "[0.5", "[1,0.5"));
  CHECK(refuses("too large for a float", "[0.5", "[1e39"));
  CHECK(refuses("from 1 to 512, not 513", "\"channels\": 1", "\"channels\": 513"));
  CHECK(refuses("from 1 to 1048576, not 0", "[3]", "[0]"));
  CHECK(fails_with("not a .nam file", [] { from_nam("[1]"); }));
  CHECK(fails_with("damaged or cut off", [] { from_nam(R"({"weights": [1, 2)"); }));
  CHECK(fails_with("2097152 numbers", [] { from_nam(std::string((1 << 21) + 1, ',')); }));
  const auto again = [](const WaveNetArray& array) {
    from_nam(to_nam(Model(wavenet_graph({array}))));
  };
  CHECK(fails_with("the limit is 4096", [&] { again({1, std::vector<std::size_t>(9, 1), 512}); }));
  CHECK(fails_with("the limit is 16777216", [&] { again({8, {1 << 20}}); }));
}
