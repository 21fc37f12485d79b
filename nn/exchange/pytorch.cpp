// Our weights have PyTorch's layouts and names, so the work is to find which module is which layer.
#include <neuma/base/error.h>
#include <neuma/nn/exchange/pytorch.h>

#include <algorithm>

namespace neuma::nn {
namespace {

constexpr std::size_t most_tensors = 1024;
constexpr std::size_t none = SIZE_MAX;
constexpr std::string_view digits = "0123456789";

bool is_one_of(const AnyLayer& layer, std::initializer_list<std::string_view> kinds) {
  return std::count(kinds.begin(), kinds.end(), layer->kind()) > 0;
}

/// The tensors of one module, or of one level of a stacked recurrent module.
struct Module {
  std::string name;   // "encoder.0"
  std::string level;  // "_l1", or empty.
  std::vector<const Array*> tensors;

  /// PyTorch's name for one of our parameters, such as "3.weight_ih_l0_reverse".
  std::string key(const Parameter& parameter) const {
    std::string own = parameter.name.substr(parameter.name.find('.') + 1);
    if (const std::size_t at = own.find("_l0"); at != none) own.replace(at, 3, level);
    return name.empty() ? own : cat(name, '.', own);
  }
  const Array* find(const Parameter& parameter) const {
    const std::string wanted = key(parameter);
    for (const Array* tensor : tensors) {
      if (tensor->name == wanted) return tensor;
    }
    return nullptr;
  }
};

/// `name` with each number replaced by what `change` makes of it.
std::string with_numbers(std::string_view name, std::string (*change)(std::string_view)) {
  std::string result;
  while (!name.empty()) {
    const std::size_t length = std::min(name.find_first_not_of(digits), name.size());
    result += length > 0 ? change(name.substr(0, length)) : std::string(1, name[0]);
    name.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

/// Sorts "fc2" before "fc10".
std::string sort_key(const Module& module) {
  return with_numbers(module.name + module.level,
                      [](std::string_view n) { return pad_left(n, 9); });
}

/// Equal for names that differ only in numbers: "fc1" and "fc2", or "0" and "1.0".
std::string pattern_of(const Module& module) {
  std::string pattern = with_numbers(module.name, [](std::string_view) { return cat('#'); });
  for (std::size_t at = 0; (at = pattern.find("#.#")) != none;) pattern.erase(at, 2);
  return pattern;
}

/// In the order of the numbers in their names.
std::vector<Module> modules_of(const Arrays& state_dict) {
  if (state_dict.all().size() > most_tensors)
    fail(state_dict.all().size(), " tensors are past the limit of ", most_tensors);
  std::vector<Module> modules;
  for (const Array& tensor : state_dict.all()) {
    const std::size_t dot = tensor.name.rfind('.');
    const std::string own = tensor.name.substr(dot + 1);
    if (own == "num_batches_tracked") continue;
    Module home{tensor.name.substr(0, dot == none ? 0 : dot)};
    if (const std::size_t at = own.find("h_l"); at != none)
      home.level = own.substr(at + 1, own.find_first_not_of(digits, at + 3) - at - 1);
    const std::string key = sort_key(home);
    auto place = std::partition_point(modules.begin(), modules.end(),
                                      [&](const Module& other) { return sort_key(other) < key; });
    if (place == modules.end() || sort_key(*place) != key) place = modules.insert(place, home);
    place->tensors.push_back(&tensor);
  }
  return modules;
}

/// Those that the user named come first, in that order.
std::vector<Module> in_order(std::vector<Module> rest, std::span<const std::string> names) {
  std::vector<Module> ordered;
  for (const std::string& name : names) {
    const auto is_named = [&](const Module& module) { return module.name == name; };
    for (const Module& module : rest) {
      if (is_named(module)) ordered.push_back(module);
    }
    if (std::erase_if(rest, is_named) == 0)
      fail("--modules: \"", name, "\" has no tensors, or is listed twice");
  }
  if (!rest.empty())
    fail("tensor ", rest[0].tensors[0]->name, " belongs to no layer: --modules does not list it");
  return ordered;
}

std::span<const Parameter> parameters_of(const Graph& graph, std::size_t layer) {
  const Graph::Node& node = graph.nodes()[layer];
  return std::span(graph.parameters()).subspan(node.first_parameter, node.parameter_count);
}

bool is_bias(const Parameter& parameter) { return parameter.name.find(".bias") != none; }

/// Which module each layer takes, for one guess at the input's channels.
struct Match {
  Graph graph;
  const std::vector<Module>& modules;
  const ImportOptions& options;
  std::vector<std::size_t> module_of = std::vector(graph.nodes().size(), none);
  std::vector<char> taken = std::vector<char>(modules.size());
  std::size_t faults = 0;

  /// A point for each tensor that is mis-shaped, and two for each that is missing or spare.
  std::size_t faults_of(std::size_t layer, const Module& module) const {
    std::size_t count = 0, found = 0;
    for (const Parameter& parameter : parameters_of(graph, layer)) {
      if (const Array* tensor = module.find(parameter)) {
        ++found;
        count += tensor->shape != parameter.shape ? 1 : 0;
      } else if (!(options.no_bias && is_bias(parameter))) {
        count += 2;
      }
    }
    return count + 2 * (module.tensors.size() - found);
  }

  /// Gives each layer that has none the first of the free modules that fit it best, if that has at
  /// most so many faults. In the user's order, the first free module is the only choice.
  void assign(std::size_t most_faults) {
    for (std::size_t layer = 0; layer < module_of.size(); ++layer) {
      if (module_of[layer] != none || parameters_of(graph, layer).empty()) continue;
      std::size_t best = none, least = none;
      for (std::size_t m = 0; m < modules.size() && least > 0; ++m) {
        if (taken[m] != 0) continue;
        if (const std::size_t count = faults_of(layer, modules[m]); count < least) {
          best = m;
          least = count;
        }
        if (!options.modules.empty()) break;
      }
      if (best == none || least > most_faults) continue;
      module_of[layer] = best;
      taken[best] = 1;
      faults += least;
    }
  }

  /// Perfect fits go first, so that an error names the tensor that is at fault.
  void assign() {
    if (options.modules.empty()) assign(0);
    assign(none);
  }

  /// Two modules that could swap places must differ only in the numbers of their names.
  void refuse_guesses() const {
    for (std::size_t layer = 0; layer < module_of.size() && options.modules.empty(); ++layer) {
      for (std::size_t m = 0; module_of[layer] != none && m < modules.size(); ++m) {
        const Module& chosen = modules[module_of[layer]];
        if (faults_of(layer, modules[m]) > 0 || pattern_of(modules[m]) == pattern_of(chosen))
          continue;
        fail(graph.place_of(layer), " could be \"", chosen.name, "\" or \"", modules[m].name,
             "\"; list all modules with weights, in order, with --modules");
      }
    }
  }
};

/// PyTorch's global pools leave a dimension of 1 for a `Flatten` to remove. Ours leave none.
Layers without_idle_flatten(const Layers& layers) {
  Layers needed;
  bool pooled = false;
  for (const AnyLayer& layer : layers) {
    pooled |= is_one_of(layer, {"globalmax", "globalavg"});
    if (!pooled || layer->kind() != "flatten") needed.push_back(layer);
  }
  return needed;
}

Graph graph_of(const Layers& layers, std::size_t channels, std::size_t steps) {
  bool is_sequence = false;
  for (const AnyLayer& layer : layers) {
    if (is_one_of(layer, {"attention", "projected_embedding", "unflatten"}))
      fail("PyTorch has no module that matches our ", layer->kind());
    if (layer->kind() == "flatten" && steps == 0)
      fail("flatten needs --steps, the length of the input");
    is_sequence |= is_one_of(layer, {"elman", "lstm", "gru", "conv", "maxpool", "avgpool",
                                     "globalmax", "globalavg", "last_step"});
  }
  if (steps == 0 && !is_sequence) return {{channels}, layers};
  return {{steps > 0 ? steps : any_length, channels}, layers};
}

/// What the first layer with weights would take in, if it were one of these modules.
std::vector<std::size_t> likely_channels(const std::vector<Module>& modules, const Layers& layers,
                                         std::size_t steps) {
  const Graph graph = graph_of(layers, 1, steps);
  if (graph.parameters().empty()) fail("none of the layers has weights");
  std::size_t first = 0;
  while (graph.nodes()[first].parameter_count == 0) ++first;
  std::vector<std::size_t> sizes;
  const std::size_t for_each_channel = graph.shape(first).back();
  const Parameter& weight = graph.parameters()[0];
  for (const Module& module : modules) {
    const Array* tensor = module.find(weight);
    if (tensor == nullptr || tensor->shape.rank() != weight.shape.rank()) continue;
    const std::size_t size = tensor->shape[weight.shape.rank() > 1 ? 1 : 0] / for_each_channel;
    if (size > 0 && std::count(sizes.begin(), sizes.end(), size) == 0) sizes.push_back(size);
  }
  if (sizes.empty() || layers[first]->kind() == "embedding") return {1};
  return sizes;
}

/// The steps of the sequence, if `layer` reads one that was flattened while PyTorch held it as
/// [channels, time], as it does around convolutions. Otherwise 1.
std::size_t steps_flattened_last(const Graph& graph, std::size_t layer) {
  std::size_t steps = 1;
  while (layer-- > 0) {
    const AnyLayer& before = graph.nodes()[layer].layer;
    if (before->kind() == "flatten") steps = graph.shape(layer)[0];
    if (steps > 1 && is_one_of(before, {"conv", "maxpool", "avgpool", "batchnorm"})) return steps;
    if (is_one_of(before, {"dense", "elman", "lstm", "gru", "embedding"})) break;
  }
  return 1;
}

/// Reorders the last dimension from [channels, steps] to [steps, channels].
Tensor steps_first(const Tensor& from, std::size_t steps) {
  Tensor to(from.shape());
  const std::size_t width = from.shape().back(), channels = width / steps;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::size_t column = i % width;
    to[i - column + column % steps * channels + column / steps] = from[i];
  }
  return to;
}

void add_weights(Arrays& weights, const Arrays& state_dict, const Match& match, std::size_t layer) {
  const std::span<const Parameter> parameters = parameters_of(match.graph, layer);
  if (match.module_of[layer] == none) {
    fail("tensor ", parameters[0].name, ", of the shape ", parameters[0].shape.text(),
         ", is missing: the file has too few modules");
  }
  const Module& module = match.modules[match.module_of[layer]];
  std::vector<const Array*> spare = module.tensors;
  const std::size_t steps = steps_flattened_last(match.graph, layer);
  const bool is_dense = match.graph.nodes()[layer].layer->kind() == "dense";
  for (const Parameter& parameter : parameters) {
    if (std::erase(spare, module.find(parameter)) == 0 && is_bias(parameter)) {
      if (!match.options.no_bias)
        fail("tensor ", module.key(parameter), " is missing; for bias=False, give --no-bias");
      weights.add(parameter.name, Tensor(parameter.shape));
      continue;
    }
    const Tensor values = state_dict.floats(module.key(parameter), parameter.shape);
    const bool by_input = !(is_dense && is_bias(parameter));
    weights.add(parameter.name, steps_first(values, by_input ? steps : 1));
  }
  if (!spare.empty()) fail("tensor ", spare[0]->name, " belongs to no layer");
}

}  // namespace

Imported from_state_dict(const Arrays& state_dict, const Layers& listed,
                         const ImportOptions& options) {
  const Layers layers = without_idle_flatten(listed);
  std::vector<Module> modules = modules_of(state_dict);
  if (!options.modules.empty()) modules = in_order(std::move(modules), options.modules);
  std::optional<Match> best;
  for (const std::size_t channels : likely_channels(modules, layers, options.steps)) {
    Match match{graph_of(layers, channels, options.steps), modules, options};
    match.assign();
    if (!best || match.faults < best->faults) best.emplace(std::move(match));
  }

  Arrays weights;
  std::vector<std::string> sources(layers.size());
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (parameters_of(best->graph, layer).empty()) continue;
    at_place(best->graph.place_of(layer), [&] { add_weights(weights, state_dict, *best, layer); });
    sources[layer] = modules[best->module_of[layer]].key(parameters_of(best->graph, layer)[0]);
  }
  for (std::size_t m = 0; m < modules.size(); ++m) {
    if (best->taken[m] == 0) fail("tensor ", modules[m].tensors[0]->name, " belongs to no layer");
  }
  best->refuse_guesses();
  return {Model(best->graph, weights), sources};
}

}  // namespace neuma::nn
