#include <neuma/base/error.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

/// One specimen of each kind. A size of zero marks a setting that has no default.
const Layers& built_in() {
  static const Layers layers = {Dense(0),
                                Activation(Function::sigmoid),
                                Activation(Function::tanh),
                                Activation(Function::relu),
                                Activation(Function::gelu),
                                Softmax(),
                                Dropout(0.5F),
                                BatchNorm(),
                                LayerNorm(),
                                Recurrent(Cell::elman, 0, {}),
                                Recurrent(Cell::lstm, 0, {}),
                                Recurrent(Cell::gru, 0, {}),
                                Conv1d(0, 0),
                                Pool(Pooling::max, 2, 0),
                                Pool(Pooling::average, 2, 0),
                                GlobalPool(Pooling::max),
                                GlobalPool(Pooling::average),
                                Embedding(0, 0),
                                ProjectedEmbedding(0, 0, 0),
                                Attention(0),
                                Flatten(),
                                Unflatten(0),
                                LastStep(),
                                Concatenate(),
                                Scatter(0),
                                Add()};
  return layers;
}

AnyLayer specimen(std::string_view kind, const Layers& custom) {
  std::vector<std::string> kinds;
  for (const Layers* table : {&custom, &built_in()}) {
    for (const AnyLayer& layer : *table) {
      if (layer->kind() == kind) return layer;
      kinds.emplace_back(layer->kind());
    }
  }
  fail("unknown layer \"", kind, "\"; the layers are ", join(kinds, ", "));
}

/// Writes a layer's settings as JSON, and notes which setting each bare word stands for.
class Writer final : public Fields {
 public:
  Json settings = Json::object();
  Json owners = Json::object();

  explicit Writer(AnyLayer layer) { layer->fields(*this); }
  void count(std::string_view name, std::size_t& value) override { settings.set(name, value); }
  void real(std::string_view name, float& value) override { settings.set(name, value); }
  void flag(std::string_view name, bool& value) override { settings.set(name, value); }
  std::size_t word(std::string_view name, std::size_t value,
                   std::span<const std::string_view> words) override {
    settings.set(name, words[value]);
    for (const std::string_view each : words) owners.set(each, name);
    return value;
  }
};

/// Sets those of a layer's settings that the JSON has.
class Reader final : public Fields {
 public:
  explicit Reader(const Json& settings) : settings_(settings) {}
  void count(std::string_view name, std::size_t& value) override {
    read(name, [&](const Json& given) { value = given.count(); });
  }
  void real(std::string_view name, float& value) override {
    read(name, [&](const Json& given) {
      if (std::abs(given.number()) > 1e38)
        fail("expected a number below 1e38, found ", given.number());
      value = static_cast<float>(given.number());
    });
  }
  void flag(std::string_view name, bool& value) override {
    read(name, [&](const Json& given) { value = given.boolean(); });
  }
  std::size_t word(std::string_view name, std::size_t value,
                   std::span<const std::string_view> words) override {
    read(name, [&](const Json& given) {
      value = std::find(words.begin(), words.end(), given.string()) - words.begin();
      if (value == words.size()) fail("expected one of ", Json::array(words).dump());
    });
    return value;
  }

 private:
  template <class Take>
  void read(std::string_view name, const Take& take) {
    if (const Json* given = settings_.find(name)) at_place(name, [&] { take(*given); });
  }
  const Json& settings_;
};

void apply_settings(AnyLayer& layer, const Json& settings) {
  const Json known = Writer(layer).settings;
  for (const Json::Member& setting : settings.members()) {
    if (known.find(setting.key) != nullptr) continue;
    std::vector<std::string> names;
    for (const Json::Member& member : known.members()) names.push_back(member.key);
    fail(layer->kind(), " has no setting \"", setting.key, '"', names.empty() ? "" : "; it has ",
         join(names, ", "));
  }
  Reader reader(settings);
  layer->fields(reader);
}

/// The setting that one word of text gives. `numbers` counts the bare numbers before it.
Json::Member setting_for(std::string_view word, const AnyLayer& layer, std::size_t& numbers) {
  const Writer known(layer);
  if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
    const std::string_view value = word.substr(equals + 1);
    const std::optional<double> number = parse_number(value);
    const bool is_flag = value == "true" || value == "false";
    return {std::string(word.substr(0, equals)), number    ? Json(*number)
                                                 : is_flag ? Json(value == "true")
                                                           : Json(value)};
  }
  if (const std::optional<double> number = parse_number(word)) {
    std::size_t skip = numbers++;
    for (const Json::Member& member : known.settings.members()) {
      if (member.value.type() == Json::Type::number && skip-- == 0) return {member.key, *number};
    }
    fail(layer->kind(), " takes ", counted(numbers - 1, "number"), "; is a comma missing?");
  }
  if (const Json* owner = known.owners.find(word)) return {owner->string(), word};
  return {std::string(word), true};
}

}  // namespace

Json describe(const Graph& graph) {
  Json inputs = Json::array();
  for (Graph::Value value = 0; value < graph.input_count(); ++value) {
    Json sizes = Json::array();
    for (const std::size_t size : graph.shape(value))
      sizes.push(size == any_length ? Json() : size);
    inputs.push(sizes);
  }
  Json layers = Json::array();
  for (const Graph::Node& node : graph.nodes()) {
    Json layer = Json::object({{"kind", node.layer->kind()},
                               {"inputs", Json::array(node.inputs)},
                               {"settings", Writer(node.layer).settings}});
    if (node.owner != layers.items().size()) layer.set("shares", graph.input_count() + node.owner);
    layers.push(layer);
  }
  Json description = Json::object({{"inputs", inputs}, {"layers", layers}});
  if (graph.is_int8()) description.set("int8", true);
  return description;
}

Graph graph_from(const Json& description, const Layers& custom) {
  Graph graph;
  for (const Json& input : description["inputs"].items()) {
    std::vector<std::size_t> sizes;
    for (const Json& size : input.items())
      sizes.push_back(size.is_null() ? any_length : size.count());
    graph.input(Shape(sizes));
  }
  for (const Json& entry : description["layers"].items()) {
    std::vector<Graph::Value> inputs;
    for (const Json& input : entry["inputs"].items()) inputs.push_back(input.count());
    if (const Json* earlier = entry.find("shares")) {
      graph.share(earlier->count(), inputs);
    } else {
      AnyLayer layer = specimen(entry["kind"].string(), custom);
      apply_settings(layer, entry["settings"]);
      graph.add(layer, inputs);
    }
  }
  const Json* int8 = description.find("int8");
  return int8 != nullptr && int8->boolean() ? graph.with_int8() : graph;
}

Layers parse_layers(std::string_view text, const Layers& custom) {
  constexpr std::string_view separators = ", \t\r\n";
  Layers layers;
  bool starts_layer = true;
  std::size_t numbers = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',') starts_layer = true;
    if (separators.find(text[at]) != std::string_view::npos) continue;
    const std::string_view typed = text.substr(at, text.find_first_of(separators, at) - at);
    at_place(cat('"', typed, "\" at character ", at + 1, " of the layers"), [&] {
      if (starts_layer) {
        layers.push_back(specimen(lower(typed), custom));
        numbers = 0;
      } else {
        apply_settings(layers.back(),
                       Json::object({setting_for(lower(typed), layers.back(), numbers)}));
      }
    });
    starts_layer = false;
    at += typed.size() - 1;
  }
  if (layers.empty()) fail("expected layers such as \"dense 64, relu, dense 3\", found none");
  return layers;
}

}  // namespace neuma::nn
