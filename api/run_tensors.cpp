#include <neuma/api/open_model.h>
#include <neuma/api/run_tensors.h>
#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/named_session.h>
#include <neuma/tasks/embed/parts.h>

#include <algorithm>
#include <cmath>

namespace neuma::api {
namespace {

/// In the metadata of what `run` writes, which a later run may replace.
constexpr const char* outputs_mark = "neuma_outputs";

/// A .npy file's one array has no name.
nn::Arrays read_tensors(const std::string& path) {
  if (file_ending(path) != ".npy") {
    nn::Safetensors file = nn::Safetensors::load(path, nn::ModelFile::largest);
    if (file.metadata.find("neuma") != nullptr) fail(path, ": this is a model, not its input");
    return std::move(file.arrays);
  }
  const NpyArray array = read_npy(path);
  if (!array.texts.empty()) fail(path, ": expected numbers, found text");
  nn::Arrays arrays;
  arrays.add("", nn::Shape(array.shape), array.values);
  return arrays;
}

nn::Shape without_ones(const nn::Shape& shape) {
  std::vector<std::size_t> sizes(shape.begin(), shape.end());
  std::erase(sizes, 1);
  return nn::Shape(sizes);
}

/// How an array fills a network of our own: it may be a batch, and have any number of steps.
struct Filling {
  std::size_t samples = 1, steps = 1;
  bool is_batch = false;

  Filling(const nn::Shape& sample, const nn::Shape& given)
      : is_batch(given.rank() == sample.rank() + 1) {
    if (is_batch) samples = given[0];
    if (sample.is_sequence() && given.rank() > 0) steps = given[is_batch ? 1 : 0];
  }
};

const nn::Array* array_for(const nn::Arrays& given, const nn::NamedSession& session,
                           const nn::Port& port) {
  const nn::Array* named = given.find(port.name);
  return named == nullptr && &port == session.inputs().data() ? given.find("") : named;
}

nn::Array stored_as(const nn::Port& port, const nn::Shape& shape, std::span<const float> values) {
  if (port.type == "real") return {port.name, "F32", shape, std::string(bytes_of(values))};
  const bool is_whole = port.type == "whole";
  nn::Array array{port.name, is_whole ? "I64" : "BOOL", shape};
  for (const float value : values)
    append_unsigned(array.bytes, std::llround(value), is_whole ? 8 : 1, Endian::little);
  return array;
}

/// The values of each input. One that is left out stays zero, as a state starts.
std::vector<std::vector<float>> values_for(const Call& call, const nn::NamedSession& session,
                                           const nn::Arrays& given, const Filling& filling) {
  std::vector<std::vector<float>> all;
  std::vector<std::string> missing;
  for (const nn::Port& port : session.inputs()) {
    const nn::Array* array = array_for(given, session, port);
    all.push_back(array != nullptr ? nn::floats_of(*array) : std::vector<float>());
    if (array == nullptr) {
      missing.push_back(printable(port.name));
      continue;
    }
    const nn::Shape expected = filling.is_batch ? port.shape.batched(filling.samples) : port.shape;
    if (without_ones(array->shape) != without_ones(expected))
      fail("input ", printable(port.name), " is ", expected.text(), ", not ", array->shape.text());
    at_place("input " + printable(port.name), [&] { nn::check_finite_input(all.back()); });
  }
  if (!missing.empty() && missing.size() == all.size())
    fail("it has none of the model's inputs: ", join(missing, ", "));
  if (!missing.empty()) call.result.note(cat("not given, and so zero: ", join(missing, ", ")));
  return all;
}

}  // namespace

void run_on_tensors(const Call& call) {
  const std::string &name = call.arguments[0], &source = call.arguments[1];
  const std::string path = call.output("output", {".npy", ".safetensors"});
  if (path.empty()) misuse("run needs `output=OUT`, a .npy or .safetensors file");
  nn::OnnxOptions options = onnx_options(call);
  options.example = read_tensors(source);
  const nn::Arrays& given = options.example;
  const nn::ModelFile file = open_model(call, name, options);
  const nn::Model model = at_place(name, [&] { return embed::network_of(file); });

  // An imported network's shapes are whole, with their batch.
  const bool is_imported = file.info.find("ports") != nullptr;
  const Filling filling(model.input_shape(),
                        is_imported || given.all().empty() ? nn::Shape() : given.all()[0].shape);
  if (filling.steps == 0) fail(source, ": it has no values");
  nn::NamedSession session(model, nn::Ports(model, file.info, filling.steps), filling.steps);
  const std::vector<std::vector<float>> inputs = at_place(source, [&] {
    for (const nn::Array& array : given.all()) {
      const Json* constants = is_imported ? file.info["ports"].find("constants") : nullptr;
      const Json* constant = constants != nullptr ? constants->find(array.name) : nullptr;
      if (constant == nullptr && !array.name.empty()) session.ports().input(array.name);
      const std::vector<float> values =
          constant != nullptr ? nn::floats_of(array) : std::vector<float>();
      if (values.size() == 1 && !constant->is_null() &&
          values[0] != static_cast<float>(constant->number()))
        fail(printable(array.name), " is ", values[0], ", but the model was imported with ",
             constant->number());
    }
    return values_for(call, session, given, filling);
  });

  std::vector<std::vector<float>> outputs(session.outputs().size());
  for (std::size_t sample = 0; sample < filling.samples; ++sample) {
    for (std::size_t n = 0; n < inputs.size(); ++n) {
      const std::span<float> to = session.inputs()[n].values;
      if (!inputs[n].empty()) nn::copy(to.data(), inputs[n].data() + sample * to.size(), to.size());
    }
    at_place(source, [&] { session.run(); });
    for (std::size_t n = 0; n < outputs.size(); ++n) {
      const std::span<const float> values = session.outputs()[n].values;
      outputs[n].insert(outputs[n].end(), values.begin(), values.end());
    }
  }

  const bool is_npy = file_ending(path) == ".npy";
  nn::Safetensors written{Json::object({{outputs_mark, "1"}})};
  Json shapes = Json::object();
  std::string text = cat("wrote ", printable(path), '\n');
  for (std::size_t n = 0; n < (is_npy ? std::min<std::size_t>(outputs.size(), 1) : outputs.size());
       ++n) {
    const nn::Port& port = session.outputs()[n];
    if (shapes.find(port.name) != nullptr) continue;
    const nn::Shape shape = filling.is_batch ? port.shape.batched(filling.samples) : port.shape;
    is_npy ? write_npy(path, shape, outputs[n])
           : written.arrays.add(stored_as(port, shape, outputs[n]));
    if (!nn::all_finite(outputs[n]))
      call.result.note(printable(port.name) + " has NaN or infinite values");
    shapes.set(port.name, Json::array(shape));
    text += cat("  ", printable(port.name), ' ', shape.text(), '\n');
  }
  if (!is_npy) write_file(path, written.bytes());
  if (is_npy && outputs.size() > 1)
    call.result.note(
        cat("that is the first of ", outputs.size(), " outputs; a .safetensors file takes all"));
  call.result.give(Json::object({{"file", path}, {"outputs", shapes}}), text);
}

}  // namespace neuma::api
