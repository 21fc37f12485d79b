// The model file, and the text of --layers.
#include <neuma/base/bytes.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_import.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/quantization.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/fuzz/targets.h>

#include <cmath>

namespace neuma::fuzz {
namespace {

using namespace nn;

/// What a user asks to run may be large with good reason, so only small things are run here.
constexpr std::size_t most_floats = 1 << 14, steps = 6;

/// Two samples, with values that suit an embedding too.
Tensor inputs_for(const Shape& sample) {
  const Shape shape = sample.batched(2, sample[0] == any_length ? steps : sample[0]);
  if (shape.elements() > most_floats) fail("too large to run here");
  Tensor x(shape);
  Random random(1);
  for (float& value : x) value = static_cast<float>(random.uniform());
  return x;
}

/// An input for each of a network's, if it is small enough to run.
std::vector<Tensor> inputs_for(const Model& model) {
  if (Session::arena_size(model, 2, steps) > most_floats) fail("too large to run here");
  std::vector<Tensor> inputs;
  for (Graph::Value v = 0; v < model.graph().input_count(); ++v)
    inputs.push_back(inputs_for(model.graph().shape(v)));
  return inputs;
}

void train_a_step(Model& model, std::span<const Input> inputs, std::size_t outputs) {
  const Program plan(model, {{.batch = 2, .time = steps, .training = true}});
  if (plan.arena_size() > 8 * most_floats) return;
  Trainer trainer(model, {.loss = Mse(), .batch = 2, .time = steps});
  trainer.step(inputs, {std::vector<float>(outputs)});
}

void stream(const Model& model, const Tensor& x, std::span<const float> whole) {
  if (x.shape().rank() < 3 || Stream::arena_size(model, 2) > most_floats) return;
  Stream stream(model, {}, 2);
  std::vector<float> last;
  const std::size_t width = model.input_shape().step_size();
  for (std::size_t t = 0; t < x.shape()[1]; ++t) {
    const std::span<const float> y = stream.step(x.row(1).subspan(t * width, width));
    if (!y.empty()) last.assign(y.begin(), y.end());
  }
  require(last.size() <= whole.size(), "a stream gives no more than the whole sequence");
  for (std::size_t i = 0; i < last.size(); ++i) {
    require(!(std::abs(last[i] - whole.last(last.size())[i]) > 1e-3F * (1 + std::abs(last[i]))),
            "a stream ends as the whole sequence does");
  }
}

/// Gives the graph fresh weights, and runs it in every way.
void use_graph(const Graph& graph) {
  if (graph.stored_size() > most_floats) fail("too large to run here");
  Model model(graph);
  model.summary();
  const std::vector<Tensor> x = inputs_for(model);
  const std::vector<Input> inputs(x.begin(), x.end());
  Session session(model, 2, steps);
  const Values& y = session.run(inputs);
  succeeds([&] { stream(model, x[0], {y.data, y.size()}); });
  succeeds([&] { train_a_step(model, inputs, y.size()); });
}

void use_layers(std::string_view text) {
  const Layers layers = parse_layers(text);
  bool fits = false;
  for (const Shape& input : {Shape{4}, Shape{any_length, 4}, Shape{steps, 1}}) {
    Graph graph;
    if (!succeeds([&] { graph = Graph(input, layers); })) continue;
    fits = true;
    const Json description = describe(graph);
    const Graph again = surely([&] { return graph_from(Json::parse(description.dump())); });
    require(describe(again) == description, "a graph survives its description");
    succeeds([&] { use_graph(graph); });
  }
  if (!fits) fail("the layers fit no input");
}

Inputs layers_samples() {
  return {
      "dense 5, relu, dropout 0.2, batchnorm, dense 2, softmax",
      "reshape 0 0 1, conv2d 2 2 causal, multiply(mean 1 keep | elu), slice 1 axis=0, pad 1 1 edge",
      "conv 3 2 causal dilation=2, gelu, maxpool 2, lstm 2 last, sigmoid",
      "embedding 3 4, attention 2, layernorm, gru 2 both, tanh, flatten",
      "elman 2, avgpool 2 1, globalmax"};
}

/// What is left of a mutated file, with its header's length, its offsets and its checksum mended.
/// Otherwise few mutations would get past those. The header ends at its first line break.
Safetensors mended(std::string_view bytes) {
  const std::size_t end = bytes.find('\n', 8);
  if (end == std::string_view::npos) fail("no header");
  const Json header = Json::parse(bytes.substr(8, end - 8));
  const std::string_view data = bytes.substr(end + 1);
  Safetensors file{header["__metadata__"]};
  for (const auto& [name, entry] : header.members()) {
    if (name == "__metadata__") continue;
    std::vector<std::size_t> sizes;
    for (const Json& size : entry["shape"].items()) sizes.push_back(size.count());
    Array array{name, entry["dtype"].string(), Shape(sizes)};
    const std::span<const Json> offsets = entry["data_offsets"].items();
    if (offsets.empty() || array.shape.elements() > most_floats) fail("too large to mend");
    const std::size_t width = array.type.ends_with("32") ? 4 : array.type.ends_with("16") ? 2 : 1;
    const std::size_t size = array.shape.elements() * width;
    array.bytes = data.substr(offsets[0].count(data.size()), size);
    array.bytes.resize(size);
    file.arrays.add(std::move(array));
  }
  file.seal();
  return file;
}

void use_loaded(const ModelFile& file) {
  for (const auto& [name, predictor] : file.parts()) {
    succeeds([&predictor = *predictor] {
      const auto* network = dynamic_cast<const Model*>(&predictor);
      const Tensor x = network ? inputs_for(*network)[0] : inputs_for(predictor.input_shape());
      require(predictor.predict(x).rows() == x.rows(), "each sample gets scores");
    });
  }
  std::string saved;
  if (succeeds([&] { saved = file.bytes(); })) surely([&] { ModelFile::parse(saved); });
}

void use_model(std::string_view bytes) {
  // Safetensors::parse is the same for both, so a few inputs are enough for the file as it is.
  if (hash(bytes) % 4 == 0) succeeds([&] { ModelFile::parse(bytes); });
  const Safetensors file = mended(bytes);
  try {
    use_loaded(ModelFile::parse(file.bytes()));
  } catch (const Error&) {
    // A mutated graph seldom fits the file's weights, but a crafted one would.
    const Json parts = Json::parse(file.metadata["parts"].string());
    for (const Json& part : parts.items()) use_graph(graph_from(part["settings"]));
    throw;
  }
}

Model branching_network() {
  Graph graph;
  const Graph::Value a = graph.input({any_length, 2}), b = graph.input({any_length, 2});
  const Graph::Value left = graph.add(Dense(2), {a}), right = graph.share(left, {b});
  graph.add(Concatenate(), {graph.add(Add(), {left, right}), a});
  return Model(graph);
}

std::vector<ModelFile> sample_models() {
  std::vector<ModelFile> files = {branching_network(), Model({3}, {Dense(2)}).with_int8()};
  for (const std::string& text : layers_samples()) {
    Model model({steps, 1}, parse_layers(text));
    if (text.starts_with("dense")) model.scaler = {{0.5F}, {2}};
    files.emplace_back(model);
  }
  const Model floats({4, 2}, parse_layers("residual(conv 2 3 groups=2), reshape 0 0 1, conv2d 3 2, "
                                          "maxpool2d 2, globalavg, dense 2"));
  Calibration calibration(floats);
  calibration.add(Tensor({1, 4, 2}, {0, 1, 1, 2, 5, 0, 6, 1}));
  files.emplace_back(with_int8_activations(calibration));
  files.emplace_back(
      from_onnx(to_onnx(Model({4, 2}, parse_layers("conv 2 2, maxpool 2, gru 2, prelu 2")))));
  const Tensor x({6, 2}, {0, 1, 1, 2, 5, 0, 6, 1, 2, 7, 3, 9});
  const std::vector labels = {0, 0, 1, 1, 2, 2};
  files.emplace_back().add("a", Svm::classifier(x, labels, 3));
  files.emplace_back().add("a", Svm::classifier(x, labels, 3, {.kernel = SvmKernel::linear}));
  files.emplace_back().add("a", Svm::regressor(x, std::span(x).first(6)));
  files.emplace_back().add("a", Lda::classifier(x, labels, 3));
  files.emplace_back().add("a", KernelRidge::classifier(x, labels, 3));
  files.emplace_back().add("a", SparseSvm::classifier(sparse_rows(x), 2, labels, 3));
  files.emplace_back().add("a", SparseRidge::classifier(sparse_rows(x), 2, labels, 3));
  files.emplace_back().add("a", Trees::forest_classifier(x, labels, 3, {.trees = 2}));
  files.emplace_back().add("a", Trees::boosted_classifier(x, labels, 3, {.rounds = 1}));
  files.back().extras.add("table", x);
  return files;
}

std::string with_line_break(std::string bytes) {
  const std::size_t length = read_unsigned(bytes.data(), 8, Endian::little);
  std::string start;
  append_unsigned(start, length + 1, 8, Endian::little);
  return bytes.insert(8 + length, "\n").replace(0, 8, start);
}

/// Each model comes twice: as saved, and without the self-test that most changes would fail.
Inputs model_samples() {
  Inputs samples;
  for (const ModelFile& model : sample_models()) {
    samples.push_back(with_line_break(model.bytes(Precision::half)));
    Safetensors file = Safetensors::parse(model.bytes());
    Json part = Json::parse(file.metadata["parts"].string()).items()[0];
    part.set("self_test", Json::array());
    file.metadata.set("parts", cat('[', part.dump(), ']'));
    file.seal();
    samples.push_back(with_line_break(file.bytes()));
  }
  return samples;
}

}  // namespace

const Target model_target = {
    "model", use_model, model_samples,
    R"(null|true|,1|4096|16777216|4294967296|-1|1e38|F16|BF16|I8|I32|,\"shares\":1|,\"int8\":true|)"
    R"(unflatten|scatter|last_step|linear|logistic|,{\"kind\":\"relu\",\"inputs\":[0],\"settings\":{}})",
    true};
const Target layers_target = {
    "layers", use_layers, layers_samples,
    ",dense 3|,sigmoid|,tanh|,relu|,gelu|,softmax|,dropout|,batchnorm|,layernorm|,elman 2|,lstm 2|"
    ",gru 2|,conv 2 3|,maxpool|,avgpool|,globalmax|,globalavg|,embedding 3 2|"
    ",projected_embedding 3 2 2|,attention 1|,flatten|,unflatten 2|,last_step|,concatenate|"
    ",scatter 4|,add| causal| same| valid| both| reverse| last| projected| truncate=2| dropout=0.5|"
    ",conv2d 2 2x3|,convtranspose 2 3 2|,convtranspose2d 2 2|,maxpool2d|,reshape 0 0 1|,reshape 0 "
    "-1|"
    ",transpose 1 0|,slice 1|,pad 1 2|,mean|,max 0|,prelu|,log|,residual(tanh)|,gate(globalavg)|"
    ",divide(|,multiply(|)| axis=0| keep| reflect| groups=2| -1|"
    " stride=2| dilation=3| window=2| 1| 2| 3|1e-45",
    true};

}  // namespace neuma::fuzz
