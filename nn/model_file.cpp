// docs/model-file.md describes the layout.
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/isa.h>
#include <neuma/nn/classic/load.h>
#include <neuma/nn/description.h>
#include <neuma/nn/int8_weights.h>
#include <neuma/nn/model.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/quantization.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

constexpr std::string_view extras_name = "extras";
constexpr std::size_t most_parts = 1024;

/// Saves nothing that would not load.
void check_finite(const Arrays& arrays) {
  for (const Array& array : arrays.all()) {
    if (array.type == "F32") arrays.floats(array.name, array.shape);
  }
}

std::unique_ptr<Model> network_from(const Graph& graph, const Arrays& stored) {
  if (graph.is_int8()) return std::make_unique<Model>(graph, dequantized(graph, stored));
  auto model = std::make_unique<Model>(graph, stored);
  const std::vector<Parameter>& parameters = model->graph().parameters();
  const auto is_half = [&](const Parameter& parameter) {
    return parameter.kind != Parameter::Kind::matrix || stored.find(parameter.name)->type == "F16";
  };
  // The baseline and WebAssembly have no instruction that widens halves.
  if (active_isa() != least_isa && std::all_of(parameters.begin(), parameters.end(), is_half))
    model->narrow();
  return model;
}

Json write_part(const ModelFile::NamedPart& named, Precision precision, Arrays& all) {
  const Predictor& predictor = *named.predictor;
  Part part = predictor.to_part();
  const auto* network = dynamic_cast<const Model*>(&predictor);
  const bool halved = precision == Precision::half && network != nullptr;
  if (halved) part.arrays.halve_precision();
  check_finite(part.arrays);
  all.add_under(named.name, part.arrays);
  const Tensor scores =
      halved ? network_from(network->graph(), part.arrays)->self_test() : predictor.self_test();
  for (const float score : scores) {
    if (!std::isfinite(score)) fail("its scores are NaN or infinite");
  }
  Json entry = Json::object({{"name", named.name},
                             {"kind", part.kind},
                             {"settings", part.settings},
                             {"self_test", Json::array(scores)}});
  if (!predictor.scaler.empty()) {
    entry.set("scaler", Json::object({{"mean", Json::array(predictor.scaler.mean)},
                                      {"deviation", Json::array(predictor.scaler.deviation)}}));
  }
  return entry;
}

void run_self_test(const Predictor& predictor, const std::vector<float>& expected) {
  const Tensor scores = predictor.self_test();
  // Either release may have found the test too large to run.
  if (scores.size() == 0 || expected.empty()) return;
  if (scores.size() != expected.size())
    fail("its self-test gives ", scores.size(), " scores, not ", expected.size());
  // On a CPU without FMA, a float that differs in its last bit may round to the next byte.
  const auto* network = dynamic_cast<const Model*>(&predictor);
  const float tolerance =
      network != nullptr && has_int8_activations(network->graph()) ? 0.05F : 1e-3F;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!(std::abs(scores[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])))) {
      fail("its self-test gives ", scores[i], " where it gave ", expected[i], " when saved");
    }
  }
}

std::unique_ptr<Predictor> read_part(const Json& entry, Arrays& all, const Layers& custom) {
  const Part part{entry["kind"].string(), entry["settings"],
                  all.take_under(entry["name"].string())};
  std::unique_ptr<Predictor> predictor =
      part.kind == "network" ? network_from(graph_from(part.settings, custom), part.arrays)
                             : load_classic(part);
  if (!predictor) fail("unknown kind \"", part.kind, '"');
  if (const Json* scaler = entry.find("scaler")) {
    predictor->scaler = {(*scaler)["mean"].floats(), (*scaler)["deviation"].floats()};
    predictor->scaler.check(predictor->input_shape().back());
  }
  run_self_test(*predictor, entry["self_test"].floats());
  return predictor;
}

ModelFile model_from(Safetensors file, const Layers& custom) {
  const FlushDenormals flush;
  const Json* stated = file.metadata.find("neuma");
  if (file.metadata.find("neuma_checkpoint") != nullptr)
    fail("this is a checkpoint, not a neuma model; resume its training to get one");
  if (stated == nullptr)
    fail(
        "this is a safetensors file, but not a neuma model; `neuma import` converts PyTorch's "
        "weights");
  if (stated->string() != cat(ModelFile::version)) {
    fail("the model has format version ", stated->string(), ", and this neuma reads up to ",
         ModelFile::version);
  }
  file.check_seal();
  ModelFile model;
  model.info = Json::parse(file.metadata["info"].string());
  const Json entries = Json::parse(file.metadata["parts"].string());
  for (const Json& entry : entries.items()) {
    const std::string& name = entry["name"].string();
    model.add(name,
              at_place("part " + name, [&] { return read_part(entry, file.arrays, custom); }));
  }
  model.extras = file.arrays.take_under(extras_name);
  return model;
}

}  // namespace

void ModelFile::add(std::string name, std::shared_ptr<const Predictor> predictor) {
  if (parts_.size() == most_parts) fail("a model has at most ", most_parts, " parts");
  bool usable = !name.empty() && name != extras_name && name.find('.') == std::string::npos;
  for (const NamedPart& other : parts_) usable = usable && other.name != name;
  if (!usable) fail("a part needs a name of its own, without dots, not \"", name, '"');
  parts_.push_back({std::move(name), std::move(predictor)});
}

const Predictor& ModelFile::part(std::string_view name) const {
  for (const NamedPart& named : parts_) {
    if (named.name == name) return *named.predictor;
  }
  fail("the model has no part named \"", name, '"');
}

void ModelFile::wrong_kind(std::string_view name) {
  fail("the model's part \"", name, "\" is not of the kind that this task needs");
}

std::string ModelFile::bytes(Precision precision) const {
  const FlushDenormals flush;
  Safetensors file;
  Json entries = Json::array();
  for (const NamedPart& named : parts_) {
    entries.push(
        at_place("part " + named.name, [&] { return write_part(named, precision, file.arrays); }));
  }
  check_finite(extras);
  file.arrays.add_under(extras_name, extras);
  file.metadata =
      Json::object({{"neuma", cat(version)}, {"info", info.dump()}, {"parts", entries.dump()}});
  file.seal();
  std::string result = file.bytes();
  if (result.size() > largest) fail("the model is over the limit of 2 GiB");
  return result;
}

void ModelFile::save(const std::string& path, Precision precision) const {
  write_file(path, at_place(path, [&] { return bytes(precision); }));
}

ModelFile ModelFile::parse(std::string_view bytes, const Layers& custom) {
  return model_from(Safetensors::parse(bytes), custom);
}

ModelFile ModelFile::load(const std::string& path, const Layers& custom) {
  Safetensors file = Safetensors::load(path, largest);
  return at_place(path, [&] { return model_from(std::move(file), custom); });
}

void Model::save(const std::string& path) const { ModelFile(*this).save(path); }

Model Model::load(const std::string& path, const Layers& custom) {
  const ModelFile file = ModelFile::load(path, custom);
  for (const ModelFile::NamedPart& named : file.parts()) {
    if (const auto* network = dynamic_cast<const Model*>(named.predictor.get())) {
      Model model = *network;
      model.info = file.info;
      return model;
    }
  }
  fail(path, ": the model holds no network");
}

ModelFile::ModelFile(const Model& network) : info(network.info) { add("network", network); }

}  // namespace neuma::nn
