// firmware_cases DATA FOLDER: for each case, writes NAME.safetensors, the firmware's input as
// NAME.raw, and the desktop's scores as NAME.expected. It also measures what 8 bits cost.
#include <neuma/audio/reader.h>
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_import.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/quantization.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/tests/support/layer_cases.h>
#include <neuma/tests/support/quantized_cases.h>

#include "../../examples/custom_layer.h"
#include <algorithm>
#include <cstdio>

using namespace neuma;
using namespace neuma::nn;

namespace {

void write_case(const std::string& name, const ModelFile& model, std::string_view input,
                const std::vector<float>& scores) {
  if (scores.empty()) fail(name, ": no scores");
  model.save(name + ".safetensors");
  write_file(name + ".raw", input);
  write_file(name + ".expected", bytes_of(scores));
}

/// Five grouped folds, each scored with both kinds of weight. Returns the last model, and fails if
/// 8 bits lose a point.
ModelFile compare_weights(const train::Dataset& data, const Run& run) {
  const Recipe& recipe = genre::mlp_recipe();
  const train::Folds folds = train::make_folds(data, 5, 1);
  double right[2] = {};
  double tested = 0;
  ModelFile model;
  for (int fold = 0; fold < 5; ++fold) {
    const auto [training, test] = train::split_at(data, folds, fold);
    model = recipe.learn(training, run);
    for (const bool int8 : {false, true}) {
      const Tensor scores = recipe.score(int8 ? embed::with_int8(model) : model, test, run);
      for (const train::Verdict& verdict : train::verdicts_of(test, scores)) {
        right[int8 ? 1 : 0] += verdict.predicted == verdict.label ? 1 : 0;
        tested += 0.5;
      }
    }
  }
  std::printf("%zu labels, %.0f clips: accuracy %.3f with floats, %.3f with int8\n",
              data.labels.size(), tested, right[0] / tested, right[1] / tested);
  if (right[0] - right[1] >= 0.01 * tested) fail("8-bit weights lose a point of accuracy");
  model.info = Json::object({{"labels", Json::array(data.labels)}, {"features", data.features}});
  return model;
}

/// Clips, with a silence before each, in pushes as long as the firmware's.
void write_audio_case(const std::string& name, const ModelFile& model, const train::Dataset& data,
                      int rate, std::size_t seconds) {
  const std::size_t length = seconds * static_cast<std::size_t>(rate);
  std::vector<std::int16_t> heard;
  for (std::size_t n = 0; heard.size() < length; ++n) {
    heard.resize(heard.size() + rate + 100);
    for (const float sample :
         audio::load_mono(data.sources[n * 67 % data.sources.size()].path, rate))
      heard.push_back(static_cast<std::int16_t>(std::clamp(sample, -1.0F, 1.0F) * 32767));
  }
  heard.resize(length);
  std::vector<float> samples(length);
  for (std::size_t i = 0; i < length; ++i) samples[i] = static_cast<float>(heard[i]) / 32768;

  embed::AudioStream stream(model, {rate});
  std::vector<float> scores;
  const auto keep = [&] {
    scores.insert(scores.end(), stream.scores().begin(), stream.scores().end());
  };
  for (std::size_t i = 0; i < length; i += 64) {
    if (stream.push({&samples[i], std::min<std::size_t>(64, length - i)})) keep();
  }
  if (stream.flush()) keep();
  write_case(name, model, bytes_of(heard), scores);
}

/// The models that firmware.sh trained and calibrated. Fails if 8 bits lose a point.
void write_digits_case(const std::string& folder, const std::string& data) {
  const ModelFile floats = load_model(folder + "floats.safetensors");
  const ModelFile bytes = load_model(folder + "digits.safetensors");
  const Recipe& recipe = recipe_of(floats);
  const Run run{settings_for(recipe)};
  Outcome outcome{.test = load_to_score(recipe, floats, data, run)};
  const auto accuracy_of = [&](const ModelFile& model) {
    score_test_part(recipe, model, run, outcome);
    return outcome.evaluation->figures["accuracy"].number();
  };
  const double before = accuracy_of(floats), after = accuracy_of(bytes);
  std::printf("digits: accuracy %.3f with floats, %.3f with 8-bit activations\n", before, after);
  if (before < 0.5 || before - after >= 0.01) fail("8-bit activations lose a point of accuracy");
  write_audio_case(folder + "digits", bytes, outcome.test, 8000, 8);
}

/// Random inputs, `steps` at a time; a single step is one of a stream.
void write_network_case(const std::string& name, const Model& model, std::size_t steps) {
  const std::size_t channels = model.input_shape().back();
  Random random(1);
  std::vector<float> inputs(60 * steps * channels);
  for (float& value : inputs) value = static_cast<float>(random.below(20));
  Program program(model,
                  {{.time = steps, .stream = steps == 1 && model.input_shape().is_sequence()}});
  std::vector<float> scores;
  for (std::size_t i = 0; i < inputs.size(); i += steps * channels) {
    const nn::Input x(&inputs[i], 1, steps, channels);
    const Values& y = program.run({&x, 1});
    scores.insert(scores.end(), y.data, y.data + y.size());
  }
  write_case(name, model, bytes_of(inputs), scores);
}

/// Two random samples, on which the model is also calibrated.
void write_quantized_case(const std::string& name, const Graph& graph) {
  const Model floats(graph);
  Tensor x(floats.input_shape().batched(2));
  Random random(1);
  for (float& value : x) value = static_cast<float>(random.uniform(-1, 1));
  Calibration calibration(floats);
  calibration.add(x);
  const Model model = with_int8_activations(calibration);
  const Tensor y = model.predict(x);
  write_case(name, model, bytes_of(x), {y.begin(), y.end()});
}

/// The networks of the quantization tests, side by side.
Graph every_operation_on_bytes() {
  Graph graph;
  graph.input({12, 6});
  std::vector<Graph::Value> ends;
  for (const test::QuantizedCase& each : test::quantized_cases) {
    const Graph::Value end = graph.chain(parse_layers(each.layers), 0);
    ends.push_back(graph.shape(end).is_sequence() ? graph.add(Flatten(), {end}) : end);
  }
  graph.add(Concatenate(), ends);
  return graph;
}

/// The networks whose instructions docs/results.md counts. That of `digits` is the recipe's, up to
/// its softmax.
void write_counted_cases(const std::string& folder) {
  const auto write = [&](const char* name, const Shape& input, const std::string& layers) {
    write_quantized_case(cat(folder, "count_", name), Graph(input, parse_layers(layers)));
  };
  const Model whole = embed::network_of(load_model(folder + "floats.safetensors"));
  const Model digits = sound::without_front_end(whole);
  Graph logits(digits.input_shape(), {});
  for (const Graph::Node& node : digits.graph().nodes()) {
    if (!node.layer.is<Softmax>()) logits.add(node.layer, node.inputs);
  }
  write_quantized_case(folder + "count_digits", logits);

  const std::string norm = ", batchnorm, relu, ";
  const std::string separable = "conv2d 64 3x3 groups=64" + norm + "conv2d 64 1x1" + norm;
  write("mfcc", {98, 13},
        cat("conv 32 5", norm, "maxpool 2, conv 48 5", norm, "maxpool 2, conv 64 5", norm,
            "globalavg, dense 10"));
  write("separable", {49, 10},
        cat("reshape 0 0 1, conv2d 64 10x4 stride=2", norm, separable, separable, separable,
            separable, "globalavg, dense 12"));
  write("residual", {32, 20},
        cat("reshape 0 0 1, conv2d 8 3x3", norm, "maxpool2d 2, residual(conv2d 8 3x3", norm,
            "conv2d 8 3x3, batchnorm), relu, avgpool2d 2, flatten, dense 10"));
  write("dense", {250}, "dense 144, relu, dense 144, relu, dense 144, relu, dense 12");
}

Model streaming_lstm() {
  Graph graph(
      {any_length, 70},
      parse_layers("lstm 50, conv 20 3 causal dilation=2 stride=2, gelu, avgpool 3 2, elman 9"));
  const Graph::Value steps = graph.value_count() - 1;
  const Graph::Value largest = graph.chain(parse_layers("globalmax"), steps);
  const Graph::Value last = graph.add(LastStep(), {steps});
  graph.chain(parse_layers("dense 2"), graph.add(Concatenate(), {largest, last}));
  Model model(graph);
  model.scaler = {std::vector<float>(70, 10), std::vector<float>(70, 6)};
  return model;
}

/// The layers that the other cases lack, in a graph with branches and shared weights.
Model other_layers() {
  Graph graph({any_length, 1}, parse_layers("projected_embedding 20 6 18, conv 18 4, relu"));
  const Graph::Value symbols = graph.chain(parse_layers("embedding 20 18, layernorm"), 0);
  const Graph::Value sum = graph.add(Add(), {graph.share(2, {symbols}), 3});
  const Graph::Value pooled =
      graph.chain(parse_layers("batchnorm, maxpool 2, dropout, tanh, globalavg"), sum);
  const Graph::Value last = graph.chain(parse_layers("gru 6 projected, gru 7 both last"), sum);
  // Each symbol serves as all three numbers of a triple.
  const Graph::Value moved = graph.add(Scatter(30), {sum, graph.add(Concatenate(), {0, 0, 0})});
  const Graph::Value cut = graph.chain(parse_layers("unflatten 3, gru 4, last_step"), moved);
  graph.chain(parse_layers("dense 3, softmax"), graph.add(Concatenate(), {pooled, last, cut}));
  return Model(graph);
}

/// All the rows of the layers' tests, side by side.
Model every_layer() {
  Graph graph({any_length, 6}, {Sigmoid()});
  std::vector<Graph::Value> ends;
  const auto add_row = [&](const std::string& layers) {
    const Graph::Value end = graph.chain(parse_layers(layers), 1);
    ends.push_back(graph.shape(end).is_sequence() ? graph.add(GlobalAveragePool(), {end}) : end);
  };
  std::ranges::for_each(test::causal_layers, add_row);
  std::ranges::for_each(test::other_layers, add_row);
  add_row("globalmax, reshape 2 3, transpose 1 0, flatten");
  graph.add(Concatenate(), ends);
  return Model(graph);
}

/// For firmware_headers.cpp: a stream for each causal row, and a list of them.
std::string stream_headers() {
  std::string headers, list = "void for_each_stream(const auto& visit) {\n";
  for (const char* layers : test::causal_layers) {
    const embed::Firmware firmware =
        embed::firmware_for(Model({any_length, 6}, parse_layers(layers)),
                            {.name = cat('n', headers.size()), .block = 4});
    headers += firmware.header;
    list += cat("  visit(", firmware.type, "(), \"", layers, "\");\n");
  }
  return headers + list + "}\n";
}

/// For firmware_headers.cpp. The second input holds two triples a step.
Model with_two_inputs(bool whole) {
  Graph graph;
  const Graph::Value x = graph.input({any_length, 6}), triples = graph.input({any_length, 6});
  Graph::Value y = graph.add(Scatter(9), {graph.chain(parse_layers("dense 10"), x), triples});
  if (whole) {
    y = graph.add(Unflatten(3), {y});
    const Graph::Value shorter = graph.chain(parse_layers("maxpool 2"), y);
    y = graph.add(Add(), {shorter, graph.chain(parse_layers("conv 3 3 same stride=2"), y)});
  }
  graph.chain(parse_layers("conv 5 2 causal stride=2, gru 4, last_step, dense 2"), y);
  return Model(graph);
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const std::string ishkur = cat(argv[1], "/ishkur"), folder = cat(argv[2], '/');
  const Run run{settings_for(genre::mlp_recipe())};
  compare_weights(genre::load(ishkur), run);
  const train::Dataset two =
      genre::mlp_recipe().load({.path = ishkur, .classes = {"house", "jungle"}}, run);
  const ModelFile mlp = compare_weights(two, run);
  // A whole block, and a short one.
  write_audio_case(folder + "mlp_int8", embed::with_int8(mlp), two, 22050, 52);
  write_audio_case(folder + "mlp_48000", mlp, two, 48000, 10);
  write_digits_case(folder, cat(argv[1], "/digits"));
  write_quantized_case(folder + "bytes", every_operation_on_bytes());
  write_counted_cases(folder);
  write_network_case(folder + "lstm", streaming_lstm(), 1);
  write_network_case(folder + "layers_int8", other_layers().with_int8(), 25);
  write_network_case(folder + "every", every_layer(), 9);
  const Model exported({9, 6},
                       parse_layers("conv 16 3, prelu 16, maxpool 2, gru 5 both, gelu, softmax"));
  write_network_case(folder + "imported", from_onnx(to_onnx(exported)).with_int8(), 1);
  write_network_case(folder + "custom",
                     Model::load(folder + "custom_layer.safetensors", {LeakyIntegrator()}), 1);
  write_file(folder + "streams.h", stream_headers());
  with_two_inputs(true).save(folder + "whole.safetensors");
  with_two_inputs(false).save(folder + "steps.safetensors");
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
