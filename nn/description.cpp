#include <neuma/base/error.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/layers/quantized.h>
#include <neuma/nn/layers/strided.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

const Layers& built_in() {
  static const Layers layers = [] {
    Layers all;
    for_each_built_in([&](const AnyLayer& layer) { all.push_back(layer); });
    return all;
  }();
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

/// Files also have layers that only quantization and importers make.
AnyLayer specimen_in_file(std::string_view kind, const Layers& custom) {
  if (const auto operation = Quantized::operation_named(kind)) return Quantized({*operation});
  for (const Layers& table : {custom, strided::specimens()}) {
    for (const AnyLayer& layer : table) {
      if (layer->kind() == kind) return layer;
    }
  }
  return specimen(kind, custom);
}

/// Writes a layer's settings as JSON, and notes which setting each bare word stands for.
class Writer final : public Fields {
 public:
  Json settings = Json::object();
  Json owners = Json::object();
  bool has_list = false;

  explicit Writer(AnyLayer layer, bool for_file = false) : for_file_(for_file) {
    layer->fields(*this);
  }
  void optional_count(std::string_view name, std::size_t& value) override {
    if (value != 1 || !for_file_) count(name, value);
  }
  void integer(std::string_view name, int& value) override { settings.set(name, value); }
  void integers(std::string_view name, Integers& values) override {
    settings.set(name, values.size() == 1 ? Json(values[0]) : Json::array(values));
    has_list = true;
  }
  void count(std::string_view name, std::size_t& value) override { settings.set(name, value); }
  void real(std::string_view name, float& value) override { settings.set(name, value); }
  void flag(std::string_view name, bool& value) override { settings.set(name, value); }
  std::size_t word(std::string_view name, std::size_t value,
                   std::span<const std::string_view> words) override {
    settings.set(name, words[value]);
    for (const std::string_view each : words) owners.set(each, name);
    return value;
  }

 private:
  bool for_file_;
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
  void integer(std::string_view name, int& value) override {
    read(name, [&](const Json& given) { value = whole(given); });
  }
  void integers(std::string_view name, Integers& values) override {
    read(name, [&](const Json& given) {
      const std::span items =
          given.type() == Json::Type::array ? given.items() : std::span(&given, 1);
      if (items.size() >= Shape::most_dimensions)
        fail("expected a number for each axis, found ", items.size());
      values = {};
      for (const Json& item : items) values.push(whole(item));
    });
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
  static int whole(const Json& given) {
    const int size = static_cast<int>(Json(std::abs(given.number())).count(INT32_MAX));
    return given.number() < 0 ? -size : size;
  }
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

/// A number, or several as in "3x5".
std::optional<Json> numbers_in(std::string_view word) {
  Json list = Json::array();
  for (const std::string& part : split(word, 'x')) {
    const std::optional<double> number = parse_number(part);
    if (!number) return std::nullopt;
    list.push(*number);
  }
  return list.items().size() == 1 ? list.items()[0] : list;
}

/// The setting that one word of text gives. `numbers` has the bare numbers before it.
Json::Member setting_for(std::string_view word, const AnyLayer& layer, std::vector<Json>& numbers) {
  const Writer known(layer);
  if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
    const std::string_view value = word.substr(equals + 1);
    const bool is_flag = value == "true" || value == "false";
    return {std::string(word.substr(0, equals)),
            numbers_in(value).value_or(is_flag ? Json(value == "true") : Json(value))};
  }
  if (const std::optional<Json> number = numbers_in(word)) {
    std::size_t skip = numbers.size();
    numbers.push_back(*number);
    for (const auto& [key, value] : known.settings.members()) {
      // A list that is the only setting takes all the numbers.
      if (known.has_list && known.settings.members().size() == 1 && skip > 0)
        return {key, Json::array(numbers)};
      const bool is_numeric =
          value.type() == Json::Type::number || value.type() == Json::Type::array;
      if (is_numeric && skip-- == 0) return {key, *number};
    }
    fail(layer->kind(), " takes ", counted(numbers.size() - 1, "number"), "; is a comma missing?");
  }
  if (const Json* owner = known.owners.find(word)) return {owner->string(), word};
  return {std::string(word), true};
}

/// row = layer, layer, ...      layer = kind word word ... [ ( row | row ... ) ]
struct Parser {
  std::string_view text;
  const Layers& custom;
  std::size_t at = 0;

  /// The next word or sign; empty at the end.
  std::string_view peek() {
    at = std::min(text.find_first_not_of(" \t\r\n", at), text.size());
    const std::size_t end = std::min(text.find_first_of(",()| \t\r\n", at), text.size());
    return text.substr(at, std::max<std::size_t>(end - at, 1));
  }
  bool at_word() { return peek().find_first_not_of(",()|") != std::string_view::npos; }
  bool skip(std::string_view sign) { return peek() == sign && ++at > 0; }
  /// Returns `work(word)`, whose errors point at the word, and moves on.
  template <class Work>
  auto take(const Work& work) {
    const std::string_view word = peek();
    const std::string place = word.empty() ? "the end" : cat('"', word, "\" at character ", at + 1);
    at += word.size();
    return at_place(place + " of the layers", [&] { return work(lower(word)); });
  }
  void refuse(std::string_view why) {
    take([&](const std::string&) { fail(why); });
  }

  Layers row(std::size_t depth) {
    Layers layers;
    do {
      if (at_word()) layers.push_back(layer(depth));
    } while (skip(","));
    return layers;
  }

  AnyLayer layer(std::size_t depth) {
    bool beside_input = false;
    AnyLayer result = take([&](const std::string& kind) {
      beside_input = (kind == "residual" || kind == "gate") &&
                     (peek() == "(" ||
                      std::ranges::none_of(custom, [&](auto& c) { return c->kind() == kind; }));
      if (!beside_input) return specimen(kind, custom);
      if (peek() != "(") fail("expected layers in brackets, as in \"", kind, "(dense 8, tanh)\"");
      return kind == "gate" ? AnyLayer(Multiply()) : Add();
    });
    for (std::vector<Json> numbers; at_word();) {
      take([&](const std::string& word) {
        apply_settings(result, Json::object({setting_for(word, result, numbers)}));
      });
    }
    if (peek() != "(") return result;
    if (depth == 32) refuse("brackets nest at most 32 deep");
    do {
      ++at;
      result.branches.push_back(row(depth + 1));
    } while (peek() == "|");
    if (!skip(")")) refuse("expected \")\"");
    if (beside_input) result.branches.emplace_back();
    return result;
  }
};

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
                               {"settings", Writer(node.layer, true).settings}});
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
      AnyLayer layer = specimen_in_file(entry["kind"].string(), custom);
      apply_settings(layer, entry["settings"]);
      graph.add(layer, inputs);
    }
  }
  const Json* int8 = description.find("int8");
  return int8 != nullptr && int8->boolean() ? graph.with_int8() : graph;
}

Layers parse_layers(std::string_view text, const Layers& custom) {
  Parser parser{text, custom};
  Layers layers = parser.row(0);
  if (!parser.peek().empty()) parser.refuse("expected a comma and a layer");
  if (layers.empty()) fail("expected layers such as \"dense 64, relu, dense 3\", found none");
  return layers;
}

}  // namespace neuma::nn
