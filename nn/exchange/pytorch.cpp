// Our weights have PyTorch's layouts and names, so the work is to find which module is which layer.
#include <neuma/base/error.h>
#include <neuma/nn/exchange/pytorch.h>
#include <neuma/nn/exchange/pytorch_roles.h>
#include <neuma/nn/exchange/state_dict.h>

#include <algorithm>
#include <utility>

namespace neuma::nn {
namespace {

constexpr std::size_t none = SIZE_MAX;
constexpr std::string_view digits = "0123456789";

Role role(const AnyLayer& layer) {
  Role found;
  visit_built_in(layer, [&](const auto& own) { found = role_of(own); });
  return found;
}

/// The layers in the order of a graph's nodes: branches before what joins them.
void list_layers(const Layers& layers, std::vector<const AnyLayer*>& list) {
  for (const AnyLayer& layer : layers) {
    for (const Layers& branch : layer.branches) list_layers(branch, list);
    list.push_back(&layer);
  }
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
      fail("`modules`: \"", name, "\" has no tensors, or is listed twice");
  }
  if (!rest.empty())
    fail("tensor ", rest[0].tensors[0]->name, " belongs to no layer: `modules` does not list it");
  return ordered;
}

std::span<const Parameter> parameters_of(const Graph& graph, std::size_t layer) {
  const Graph::Node& node = graph.nodes()[layer];
  return std::span(graph.parameters()).subspan(node.first_parameter, node.parameter_count);
}

bool is_bias(const Parameter& parameter) { return parameter.name.find(".bias") != none; }

/// Whether a norm's module has neither scale nor shift, as with `affine=False`.
bool is_left_out(const Graph& graph, std::size_t layer, const Parameter& parameter,
                 const Module& module) {
  const std::span<const Parameter> all = parameters_of(graph, layer);
  return graph.nodes()[layer].layer.is<BatchNorm>() && parameter.kind != Parameter::Kind::buffer &&
         module.find(all[0]) == nullptr && module.find(all[1]) == nullptr;
}

/// Which module each layer takes, for one guess at the input's channels.
struct Match {
  Graph graph;
  const std::vector<Module>& modules;
  const ImportOptions& options;
  std::vector<std::size_t> module_of = std::vector(graph.nodes().size(), none);
  std::vector<char> taken = std::vector<char>(modules.size());
  std::size_t faults = 0;

  bool has_weights(std::size_t layer) const { return !parameters_of(graph, layer).empty(); }
  /// A layer norm without weights leaves no trace in the file.
  bool may_have_none(std::size_t layer) const {
    const auto weighted = std::ranges::count_if(
        graph.nodes(), [](const Graph::Node& node) { return node.parameter_count > 0; });
    return graph.nodes()[layer].layer.is<LayerNorm>() && std::cmp_less(modules.size(), weighted);
  }
  /// Whether the modules are known to stand in the order of the layers. The numbers in their names
  /// are needed for that only to tell which norm has no weights.
  bool is_ordered() const {
    bool needed = false;
    for (std::size_t layer = 0; layer < module_of.size(); ++layer) needed |= may_have_none(layer);
    const auto is_alike = [&](const Module& m) { return pattern_of(m) == pattern_of(modules[0]); };
    return !options.modules.empty() || (needed && std::ranges::all_of(modules, is_alike));
  }
  const bool ordered = is_ordered();

  /// A point for each tensor that is mis-shaped, and two for each that is missing or spare.
  std::size_t faults_of(std::size_t layer, const Module& module) const {
    std::size_t count = 0, found = 0;
    for (const Parameter& parameter : parameters_of(graph, layer)) {
      if (const Array* tensor = module.find(parameter)) {
        ++found;
        count += tensor->shape != parameter.shape ? 1 : 0;
      } else if (!(options.no_bias && is_bias(parameter)) &&
                 !is_left_out(graph, layer, parameter, module)) {
        count += 2;
      }
    }
    return count + 2 * (module.tensors.size() - found);
  }

  /// Gives each layer that has none the first of the free modules that fit it best, if that has at
  /// most so many faults. In a known order, the first free module is the only choice.
  void assign(std::size_t most_faults) {
    for (std::size_t layer = 0; layer < module_of.size(); ++layer) {
      if (module_of[layer] != none || !has_weights(layer)) continue;
      std::size_t best = none, least = none;
      for (std::size_t m = 0; m < modules.size() && least > 0; ++m) {
        if (taken[m] != 0) continue;
        if (const std::size_t count = faults_of(layer, modules[m]); count < least) {
          best = m;
          least = count;
        }
        if (ordered) break;
      }
      if (best == none || least > (may_have_none(layer) ? 0 : most_faults)) continue;
      module_of[layer] = best;
      taken[best] = 1;
      faults += least;
    }
  }

  /// Perfect fits go first, so that an error names the tensor that is at fault.
  void assign() {
    if (!ordered) assign(0);
    assign(none);
    faults += std::ranges::count(taken, 0);
  }

  /// Two modules that could swap places must differ only in the numbers of their names.
  void refuse_guesses() const {
    for (std::size_t layer = 0; layer < module_of.size() && options.modules.empty(); ++layer) {
      for (std::size_t m = 0; module_of[layer] != none && m < modules.size(); ++m) {
        const Module& chosen = modules[module_of[layer]];
        if (faults_of(layer, modules[m]) > 0 || pattern_of(modules[m]) == pattern_of(chosen))
          continue;
        fail(graph.place_of(layer), " could be \"", chosen.name, "\" or \"", modules[m].name,
             "\"; list all modules with weights, in order, with `modules`");
      }
    }
    for (std::size_t layer = 0; layer < module_of.size(); ++layer) {
      if (module_of[layer] == none && has_weights(layer)) refuse_guess_at_norm(layer);
    }
  }

  /// A norm that got no module must not fit one that an earlier norm took.
  void refuse_guess_at_norm(std::size_t layer) const {
    for (std::size_t other = layer; other-- > 0;) {
      if (module_of[other] == none) continue;
      const Module& module = modules[module_of[other]];
      if (faults_of(layer, module) == 0) {
        fail('"', module.name, "\" could be ", graph.place_of(other), " or ", graph.place_of(layer),
             ordered ? "; save both norms with weights"
                     : "; list all modules with weights, in order, with `modules`");
      }
      if (ordered) return;
    }
  }
};

/// PyTorch's global pools leave a dimension of 1 for a `Flatten` to remove. Ours leave none.
Layers without_idle_flatten(const Layers& layers) {
  Layers needed;
  bool pooled = false;
  for (AnyLayer layer : layers) {
    for (Layers& branch : layer.branches) branch = without_idle_flatten(branch);
    pooled |= layer.is<GlobalPool>();
    if (!pooled || !layer.is<Flatten>()) needed.push_back(layer);
  }
  return needed;
}

/// The shape of an input of one channel.
Shape input_for(std::span<const AnyLayer* const> layers, std::size_t steps) {
  // Symbols come in sequences, of which one symbol is the shortest; but batch norm takes vectors.
  const auto is_batch_norm = [](const AnyLayer* layer) { return layer->is<BatchNorm>(); };
  bool is_sequence = layers[0]->is<Embedding>() && std::ranges::none_of(layers, is_batch_norm);
  bool reshaped = false;  // A vector may become a sequence.
  for (const AnyLayer* layer : layers) {
    is_sequence |= role(*layer).needs_sequence && !reshaped;
    if (layer->is<Flatten>() && steps == 0 && !reshaped)
      fail("flatten needs `steps`, the length of the input");
    reshaped |= layer->is<Reshape>() && !(*layer)->keeps_time();
  }
  return steps == 0 && !is_sequence ? Shape{1} : Shape{steps > 0 ? steps : any_length, 1};
}

/// The channels of the input, as each tensor would have them if it were the first layer's.
std::vector<std::size_t> likely_channels(const Arrays& state_dict, const Layers& layers,
                                         std::span<const AnyLayer* const> listed,
                                         const Shape& input) {
  std::size_t groups = 1, for_each_channel = 1;
  for (const AnyLayer* layer : listed) {
    if (layer->is<Embedding>()) return {1};
    if (role(*layer).hides_input)
      fail("the weights do not show the size of what \"", (*layer)->kind(),
           "\" takes; give `inputs`");
    if (layer->is<Convolution>()) groups = layer->as<Convolution>()->settings.groups;
    if (layer->is<Convolution>() || layer->is<Dense>() || layer->is<Recurrent>()) break;
  }
  // Pools and a flatten may come before the first product.
  Graph start;
  start.input(input);
  for (const AnyLayer& layer : layers) {
    if (!layer.branches.empty() || layer.is<Convolution>() || layer.is<Dense>() ||
        layer.is<Recurrent>() || layer.is<Prelu>())
      break;
    for_each_channel = start.shape(start.add(layer, {start.value_count() - 1})).back();
  }
  std::vector<std::size_t> sizes;
  for (const std::size_t axis : {1, 0}) {
    for (const Array& tensor : state_dict.all()) {
      const std::size_t size = tensor.shape[axis] * (axis == 1 ? groups : 1) / for_each_channel;
      if (size > 0 && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  sizes.push_back(1);
  return sizes;
}

/// The node that made the value which `node` mainly reads, or none for the input.
std::size_t node_before(const Graph& graph, std::size_t node) {
  if (node == graph.nodes().size()) return node - 1;
  return graph.nodes()[node].inputs[graph.nodes()[node].time_input.value_or(0)] - 1;
}

/// Where PyTorch has the channels in the input of `node`.
Role::Channels layout_before(const Graph& graph, std::size_t node) {
  while ((node = node_before(graph, node)) != none) {
    const AnyLayer& layer = graph.nodes()[node].layer;
    const bool passes_on = layer.is<Softmax>() || layer.is<LayerNorm>();
    if (!passes_on && role(layer).channels != Role::anywhere) return role(layer).channels;
  }
  return Role::anywhere;
}

/// The rows of the sequence, if `node` reads one that PyTorch flattened with channels first.
/// Else 1.
std::size_t steps_flattened_last(const Graph& graph, std::size_t node) {
  while ((node = node_before(graph, node)) != none && !graph.nodes()[node].layer.is<Dense>()) {
    if (!graph.nodes()[node].layer.is<Flatten>()) continue;
    const Shape& input = graph.shape(graph.nodes()[node].inputs[0]);
    return layout_before(graph, node) == Role::first ? input.elements() / input.back() : 1;
  }
  return 1;
}

/// Our layers work on the channels. PyTorch's work on an axis by its number, which may be time;
/// that shows in the shape of their weights, unless there are none or both axes are as long.
void refuse_guesses_at_axes(const Match& match) {
  const Graph& graph = match.graph;
  const std::size_t count = graph.nodes().size();
  if (steps_flattened_last(graph, count) > 1)
    fail(
        "the output would have its steps first, where PyTorch's has its channels: drop "
        "\"flatten\"");
  for (std::size_t n = 0; n < count; ++n) {
    const Graph::Node& node = graph.nodes()[n];
    const auto is_flattened = [&](Graph::Value v) {
      return v > 0 && (graph.nodes()[v - 1].layer.is<Flatten>()
                           ? layout_before(graph, v - 1) == Role::first
                           : !graph.nodes()[v - 1].layer.is<Dense>() &&
                                 steps_flattened_last(graph, v - 1) > 1);
    };
    if (node.inputs.size() > 1 && std::ranges::any_of(node.inputs, is_flattened))
      fail(graph.place_of(n),
           " joins what PyTorch flattened in another order, which cannot be imported");

    const Role own = role(node.layer);
    const Role::Channels layout = layout_before(graph, n);
    const Shape& input = graph.shape(node.inputs[0]);
    if (match.options.on_channels || !own.takes_either || !input.is_sequence() ||
        layout == Role::anywhere || layout == own.channels)
      continue;
    const std::size_t other = input[own.channels == Role::first ? 0 : input.rank() - 2];
    if (match.module_of[n] != none && other != input.back()) continue;
    fail(graph.place_of(n), " works on the channels, but PyTorch's axis ",
         own.channels == Role::first ? "1" : "-1", " is time here, which cannot be imported",
         "; if yours works on the channels too, give `on-channels`");
  }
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
  const auto add_neutral = [&](const Parameter& parameter) {
    Tensor values(parameter.shape);
    std::ranges::fill(values, parameter.centre);
    weights.add(parameter.name, values);
  };
  if (match.module_of[layer] == none) {
    if (match.may_have_none(layer)) return void(std::ranges::for_each(parameters, add_neutral));
    fail("tensor ", parameters[0].name, ", of the shape ", parameters[0].shape.text(),
         ", is missing: the file has too few modules");
  }
  const Module& module = match.modules[match.module_of[layer]];
  std::vector<const Array*> spare = module.tensors;
  const std::size_t steps = steps_flattened_last(match.graph, layer);
  const bool is_dense = match.graph.nodes()[layer].layer.is<Dense>();
  for (const Parameter& parameter : parameters) {
    const bool is_missing = std::erase(spare, module.find(parameter)) == 0;
    if (is_missing && (is_left_out(match.graph, layer, parameter, module) ||
                       (is_bias(parameter) && match.options.no_bias))) {
      add_neutral(parameter);
      continue;
    }
    if (is_missing && is_bias(parameter))
      fail("tensor ", module.key(parameter), " is missing; for bias=False, give `no-bias`");
    if (is_missing && parameter.kind == Parameter::Kind::buffer) {
      fail("tensor ", module.key(parameter),
           " is missing; with track_running_stats=False, an output depends on its whole batch");
    }
    const Tensor values = state_dict.floats(module.key(parameter), parameter.shape);
    const bool by_input = !(is_dense && is_bias(parameter)) && values.size() > 1;
    weights.add(parameter.name, steps_first(values, by_input ? steps : 1));
  }
  if (!spare.empty()) fail("tensor ", spare[0]->name, " belongs to no layer");
}

}  // namespace

Imported from_state_dict(Safetensors file, const Layers& listed, const ImportOptions& options) {
  const Arrays state_dict = plain_weights(std::move(file));
  const Layers layers = without_idle_flatten(listed);
  std::vector<Module> modules = modules_of(state_dict);
  if (!options.modules.empty()) modules = in_order(std::move(modules), options.modules);
  std::vector<const AnyLayer*> nodes;
  list_layers(layers, nodes);
  const Shape input = input_for(nodes, options.steps);
  if (modules.empty()) fail("the file has no tensors");
  std::optional<Match> best;
  std::string refusal;
  for (const std::size_t channels : options.inputs > 0
                                        ? std::vector{options.inputs}
                                        : likely_channels(state_dict, layers, nodes, input)) {
    try {
      Match match{Graph(input.with_back(channels), layers), modules, options};
      match.assign();
      if (!best || match.faults < best->faults) best.emplace(std::move(match));
      if (best->faults == 0) break;
    } catch (const Error& error) {
      if (refusal.empty()) refusal = error.what();
    }
  }
  if (!best) fail(refusal);
  if (best->graph.parameters().empty()) fail("none of the layers has weights");

  Arrays weights;
  std::vector<std::string> sources(nodes.size());
  for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
    if (parameters_of(best->graph, layer).empty()) continue;
    at_place(best->graph.place_of(layer), [&] { add_weights(weights, state_dict, *best, layer); });
    if (best->module_of[layer] == none) continue;
    const Module& module = modules[best->module_of[layer]];
    const Array* first = module.find(parameters_of(best->graph, layer)[0]);
    sources[layer] = (first != nullptr ? first : module.tensors[0])->name;
  }
  for (std::size_t m = 0; m < modules.size(); ++m) {
    if (best->taken[m] == 0) fail("tensor ", modules[m].tensors[0]->name, " belongs to no layer");
  }
  best->refuse_guesses();
  refuse_guesses_at_axes(*best);
  return {Model(best->graph, weights), sources};
}

}  // namespace neuma::nn
