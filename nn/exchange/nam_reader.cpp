// A .nam file, its containers and its LSTMs.
#include <neuma/base/denormals.h>
#include <neuma/base/files.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/nn/exchange/nam_parts.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/recurrent.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace nam {
namespace {

constexpr std::size_t most_bytes = 64 << 20, most_numbers = 1 << 21;
constexpr std::size_t most_taps = 4096, most_history = 1 << 24;
constexpr std::size_t usual_rate = 48000, highest_rate = 768000;

void check_version(const Json& model) {
  const std::string& version = model["version"].string();
  if (!version.starts_with("0.5.") && !version.starts_with("0.6.") && !version.starts_with("0.7."))
    fail("version ", Json(version).dump(), " is not supported, only 0.5 to 0.7");
}

/// Each layer has [W U] side by side, one bias, and its first h and c.
Value add_lstm(Assembly& net, const Json& config, WeightList& weights, Value x) {
  check_keys(config, {"num_layers", "input_size", "hidden_size", "in_channels", "out_channels"});
  const std::size_t units = size_at(config, "hidden_size"), gates = 4 * units;
  if (size_at(config, "input_size") != net.channels(x))
    fail("input_size must be ", net.channels(x), ", as in_channels is; knobs are not supported");
  for (std::size_t n = size_at(config, "num_layers", 0, 16); n > 0; --n) {
    std::vector<float> w, u;
    for (std::size_t gate = 0; gate < gates; ++gate) {
      for (const float weight : weights.take(net.channels(x))) w.push_back(weight);
      for (const float weight : weights.take(units)) u.push_back(weight);
    }
    x = net.add(Lstm(units, {.primed = true}), {x},
                {w, weights.take(gates), u, std::vector<float>(gates), weights.take(2 * units)});
  }
  const std::size_t outputs = size_at(config, "out_channels", 1);
  return net.add(Dense(outputs), {x}, {weights.take(outputs * units), weights.take(outputs)});
}

/// The model that plays, and on the way to it the rate and the metadata. The outermost count.
const Json& unpack(const Json& model, Json& info) {
  check_version(model);
  const Json* rate = given(model, "sample_rate");
  if (rate != nullptr && *rate != Json(-1)) {  // NAM's "unknown".
    const std::size_t hertz = size_from(*rate, "sample_rate", highest_rate);
    const Json* outer = info.find("sample_rate");
    if (outer != nullptr && outer->count() != hertz)
      fail("its sample_rate is ", outer->count(), ", but that of a model within is ", hertz);
    info.set("sample_rate", hertz);
  }
  const Json* metadata = given(model, "metadata");
  if (metadata != nullptr && info.find("nam") == nullptr) info.set("nam", *metadata);
  if (model["architecture"].string() != "SlimmableContainer") return model;

  const std::span<const Json> choices = model["config"]["submodels"].items();
  if (choices.empty()) fail("the container has no submodels");
  const auto size = [](const Json& choice) { return choice["max_value"].number(); };
  return unpack((*std::ranges::max_element(choices, {}, size))["model"], info);
}

void check_history(const Graph& graph) {
  std::uint64_t taps = 0, history = 0;
  for (const Graph::Node& node : graph.nodes()) {
    const auto* conv = node.layer.as<Convolution>();
    if (conv == nullptr) continue;
    taps += conv->settings.window(0).width - 1;
    history += std::uint64_t{conv->settings.window(0).span()} * graph.shape(node.inputs[0]).back();
  }
  if (taps > most_taps) fail("its kernels reach ", taps, " taps back; the limit is ", most_taps);
  if (history > most_history)
    fail("its layers remember ", history, " values; the limit is ", most_history);
}

}  // namespace

WeightList::WeightList(const Json& list)
    : values_(at_place("weights", [&] { return list.floats(); })) {
  if (!std::ranges::all_of(values_, [](float x) { return std::isfinite(x); }))
    fail("a weight is too large for a float");
}

std::vector<float> WeightList::take(std::size_t count) {
  if (count > values_.size() - taken_)
    fail("the file has ", counted(values_.size(), "weight"), ", and its config needs more");
  taken_ += count;
  return {values_.data() + taken_ - count, values_.data() + taken_};
}

void WeightList::check_all_taken() const {
  if (taken_ < values_.size())
    fail("the file has ", values_.size(), " weights, but its config needs ", taken_);
}

const Json* given(const Json& object, std::string_view key) {
  const Json* value = object.find(key);
  return value != nullptr && !value->is_null() ? value : nullptr;
}

std::size_t size_from(const Json& number, std::string_view name, std::size_t most) {
  const double size = at_place(name, [&] { return number.number(); });
  if (size < 1 || size > static_cast<double>(most) || size != std::floor(size))
    fail(name, " must be a whole number from 1 to ", most, ", not ", number.dump());
  return static_cast<std::size_t>(size);
}

std::size_t size_at(const Json& object, std::string_view key, std::size_t usual, std::size_t most) {
  return usual > 0 && given(object, key) == nullptr ? usual : size_from(object[key], key, most);
}

void check_keys(const Json& object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : object.members()) {
    if (!value.is_null() && std::ranges::find(known, key) == known.end())
      fail("the setting ", Json(key).dump(), " is not supported");
  }
}

Value add_model(Assembly& net, const Json& model, Value input) {
  Json info = Json::object();
  const Json& played = unpack(model, info);
  const std::string& architecture = played["architecture"].string();
  if (architecture != "WaveNet" && architecture != "LSTM") {
    fail("the architecture ", Json(architecture).dump(),
         " is not supported, only WaveNet, LSTM and SlimmableContainer");
  }
  const Json& config = played["config"];
  if (size_at(config, "in_channels", 1) != net.channels(input))
    fail("in_channels must be ", net.channels(input));
  WeightList weights(played["weights"]);
  const Value output =
      (architecture == "LSTM" ? add_lstm : add_wavenet)(net, config, weights, input);
  weights.check_all_taken();
  return output;
}

}  // namespace nam

Model from_nam(std::string_view text) {
  const FlushDenormals flush;
  if (std::ranges::count(text, ',') > std::ptrdiff_t{nam::most_numbers})
    fail("a .nam file may hold at most ", nam::most_numbers, " numbers");
  text = without_bom(text);
  const Json file = at_place("not a .nam file, or one that is damaged or cut off",
                             [&] { return Json::parse(text); });
  if (file.type() != Json::Type::object || file.find("architecture") == nullptr)
    fail("this is not a .nam file: it names no architecture");
  Json info = Json::object();
  const Json& played = nam::unpack(file, info);
  if (info.find("sample_rate") == nullptr) info.set("sample_rate", nam::usual_rate);

  Assembly net;
  const std::size_t channels = nam::size_at(played["config"], "in_channels", 1);
  nam::add_model(net, played, net.graph.input({any_length, channels}));
  nam::check_history(net.graph);
  Model model(std::move(net.graph), net.arrays);
  model.info = info;
  // NAM gives an LSTM half a second.
  return at_place("in silence",
                  [&] { return start_from_silence(model, info["sample_rate"].count() / 2); });
}

Model load_nam(const std::string& path) {
  const std::string text = read_file(path, nam::most_bytes);
  return at_place(path, [&] { return from_nam(text); });
}

}  // namespace neuma::nn
