// NAM's WaveNet, whose plain form amp_models.h describes. A layer may also have gates, groups, a
// bottleneck, a product on the way to the skip sum, and FiLM (a gain and a shift that the condition
// sets) in eight places. The condition is the input, or what another model makes of it.
#include <neuma/nn/exchange/nam_parts.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/slice.h>

#include <optional>

namespace neuma::nn::nam {
namespace {

constexpr std::size_t most_dilation = 1 << 20;

/// A convolution. The file has the weights in another order than the graph, so they wait here.
struct Filter {
  std::size_t outputs, groups = 1, width = 1, dilation = 1;
  bool biased = true;
  std::vector<float> w, b;

  Filter& read(WeightList& weights, std::size_t inputs) {
    if (inputs % groups != 0 || outputs % groups != 0)
      fail(groups, " groups do not divide both ", inputs, " inputs and ", outputs, " outputs");
    w = weights.take(outputs * (inputs / groups) * width);
    b = biased ? weights.take(outputs) : std::vector<float>(outputs);
    return *this;
  }
  Value apply(Assembly& net, Value x) const {
    if (width == 1 && groups == 1) return net.add(Dense(outputs), {x}, {w, b});
    return net.add(Conv1d(outputs, width, {1, dilation, Padding::causal, groups}), {x}, {w, b});
  }
};

bool flag_at(const Json& object, std::string_view key, bool usual) {
  const Json* value = given(object, key);
  return value != nullptr ? at_place(key, [&] { return value->boolean(); }) : usual;
}

Value half_of(Assembly& net, Value x, int which) {
  const int size = static_cast<int>(net.channels(x) / 2);
  return net.add(Slice(which * size, (which + 1) * size), {x});
}

class ArrayReader {
 public:
  ArrayReader(Assembly& net, const Json& config, WeightList& weights, Value condition)
      : net_(net), config_(config), weights_(weights), condition_(condition) {}

  /// Moves `x` and `skip` through all layers, and returns the head, which is still to be applied.
  Filter read(Value& x, std::optional<Value>& skip, bool is_last) {
    check_settings(x);
    layers_ = config_["dilations"].items().size();
    if (layers_ == 0) fail("it has no dilations");
    x = Filter{.outputs = size_at(config_, "channels"), .biased = false}
            .read(weights_, net_.channels(x))
            .apply(net_, x);
    for (layer_ = 0; layer_ < layers_; ++layer_)
      add_layer(x, skip, is_last && layer_ + 1 == layers_);

    const Json* head = given(config_, "head");
    if (head == nullptr) {
      return Filter{.outputs = size_at(config_, "head_size"),
                    .biased = config_["head_bias"].boolean()}
          .read(weights_, net_.channels(*skip));
    }
    check_keys(*head, {"out_channels", "kernel_size", "head_dilation", "bias"});
    return Filter{size_at(*head, "out_channels"), 1, size_at(*head, "kernel_size"),
                  size_at(*head, "head_dilation", 1, most_dilation), (*head)["bias"].boolean()}
        .read(weights_, net_.channels(*skip));
  }

 private:
  struct Film {
    std::optional<Filter> filter;
    bool shifts = false;
  };

  void check_settings(Value x) const {
    check_keys(config_, {"input_size",
                         "condition_size",
                         "channels",
                         "bottleneck",
                         "kernel_size",
                         "kernel_sizes",
                         "dilations",
                         "activation",
                         "secondary_activation",
                         "gated",
                         "gating_mode",
                         "head",
                         "head_size",
                         "head_bias",
                         "groups_input",
                         "groups_input_mixin",
                         "layer1x1",
                         "head1x1",
                         "slimmable",
                         "conv_pre_film",
                         "conv_post_film",
                         "input_mixin_pre_film",
                         "input_mixin_post_film",
                         "activation_pre_film",
                         "activation_post_film",
                         "layer1x1_post_film",
                         "head1x1_post_film"});
    if (size_at(config_, "input_size") != net_.channels(x))
      fail("input_size must be ", net_.channels(x));
    if (size_at(config_, "condition_size") != net_.channels(condition_))
      fail("condition_size must be ", net_.channels(condition_), "; knobs are not supported");
    if (given(config_, "kernel_size") && given(config_, "kernel_sizes"))
      fail("it has both kernel_size and kernel_sizes");
    // At full size, a slimmable array is a plain one.
    const Json* slimmable = given(config_, "slimmable");
    const Json* method = slimmable != nullptr ? given(*slimmable, "method") : nullptr;
    if (method != nullptr && !method->string().empty() && *method != Json("slice_channels_uniform"))
      fail("the slimmable method ", method->dump(), " is not supported");
  }

  /// A setting has one value for all layers, or a list with one for each.
  Json own(std::string_view key, const Json& usual = {}) const {
    if (!usual.is_null() && given(config_, key) == nullptr) return usual;
    const Json& setting = config_[key];
    if (setting.type() != Json::Type::array) return setting;
    if (setting.items().size() != layers_)
      fail(key, " has ", counted(setting.items().size(), "value"), " for ", layers_, " dilations");
    return setting.items()[layer_];
  }

  /// The settings of a part that may be switched off, or null if it is.
  const Json* active(std::string_view key) const {
    const Json* part = given(config_, key);
    if (part == nullptr || *part == Json(false)) return nullptr;
    check_keys(*part, {"active", "groups", "shift", "out_channels"});
    return flag_at(*part, "active", true) ? part : nullptr;
  }

  Film read_film(std::string_view key, std::size_t channels) {
    const Json* film = active(key);
    if (film == nullptr) return {};
    if (channels == 0) fail(key, " is active, but what it follows is not");
    const bool shifts = flag_at(*film, "shift", true);
    return {Filter{(shifts ? 2 : 1) * channels, size_at(*film, "groups", 1)}.read(
                weights_, net_.channels(condition_)),
            shifts};
  }

  Value modulate(const Film& film, Value x) {
    if (!film.filter) return x;
    const Value both = film.filter->apply(net_, condition_);
    if (!film.shifts) return net_.add(Multiply(), {x, both});
    const Value scaled = net_.add(Multiply(), {x, half_of(net_, both, 0)});
    return net_.add(Add(), {scaled, half_of(net_, both, 1)});
  }

  /// With halves a and b, "gated" is f(a) g(b), and "blended" is a + g(b) (f(a) - a).
  Value activate(const std::string& gating, Value z) {
    if (gating == "none") return add_activation(net_, own("activation"), z);
    const Value a = half_of(net_, z, 0), f = add_activation(net_, own("activation"), a);
    const Json second =
        given(config_, "gating_mode") ? own("secondary_activation", "Sigmoid") : Json("Sigmoid");
    const Value g = add_activation(net_, second, half_of(net_, z, 1));
    if (gating == "gated") return net_.add(Multiply(), {f, g});
    if (gating != "blended") fail("the gating_mode ", Json(gating).dump(), " is not supported");
    return net_.add(Add(), {a, net_.add(Multiply(), {g, net_.add(Subtract(), {f, a})})});
  }

  void add_layer(Value& x, std::optional<Value>& skip, bool is_last) {
    const std::size_t channels = net_.channels(x), conditions = net_.channels(condition_);
    const std::size_t bottleneck = size_at(config_, "bottleneck", channels);
    const std::string gating =
        own("gating_mode", flag_at(config_, "gated", false) ? "gated" : "none").string();
    const std::size_t inner = gating == "none" ? bottleneck : 2 * bottleneck;
    const Json width = own(given(config_, "kernel_sizes") ? "kernel_sizes" : "kernel_size");

    Filter conv{inner, size_at(config_, "groups_input", 1),
                size_from(width, "kernel_size", most_channels),
                size_from(own("dilations"), "a dilation", most_dilation)};
    conv.read(weights_, channels);
    Filter mixin{
        .outputs = inner, .groups = size_at(config_, "groups_input_mixin", 1), .biased = false};
    mixin.read(weights_, conditions);
    std::optional<Filter> mix, to_skip;
    if (const Json* part = active("layer1x1"); part || !given(config_, "layer1x1"))
      mix = Filter{channels, part ? size_at(*part, "groups", 1) : 1}.read(weights_, bottleneck);
    if (const Json* part = active("head1x1")) {
      to_skip = Filter{size_at(*part, "out_channels"), size_at(*part, "groups", 1)}.read(
          weights_, bottleneck);
    }
    const Film before_conv = read_film("conv_pre_film", channels);
    const Film after_conv = read_film("conv_post_film", inner);
    const Film before_mixin = read_film("input_mixin_pre_film", conditions);
    const Film after_mixin = read_film("input_mixin_post_film", inner);
    const Film before_activation = read_film("activation_pre_film", inner);
    const Film after_activation = read_film("activation_post_film", bottleneck);
    const Film after_mix = read_film("layer1x1_post_film", mix ? channels : 0);
    const Film after_to_skip = read_film("head1x1_post_film", to_skip ? to_skip->outputs : 0);

    const Value taps = modulate(after_conv, conv.apply(net_, modulate(before_conv, x)));
    const Value mixed =
        modulate(after_mixin, mixin.apply(net_, modulate(before_mixin, condition_)));
    const Value sum = modulate(before_activation, net_.add(Add(), {taps, mixed}));
    const Value z = modulate(after_activation, activate(gating, sum));
    const Value term = to_skip ? modulate(after_to_skip, to_skip->apply(net_, z)) : z;
    if (skip && net_.channels(*skip) != net_.channels(term))
      fail("the head before it must have ", counted(net_.channels(term), "channel"));
    skip = skip ? net_.add(Add(), {*skip, term}) : term;
    if (!mix || is_last) return;
    // NAM's library reads this FiLM's weights always, but applies them only in a blended layer.
    const Value change = mix->apply(net_, z);
    x = net_.add(Add(), {x, gating == "blended" ? modulate(after_mix, change) : change});
  }

  Assembly& net_;
  const Json& config_;
  WeightList& weights_;
  Value condition_;
  std::size_t layers_ = 0, layer_ = 0;
};

/// The convolutions that may follow the last array.
std::vector<Filter> read_head(const Json& head, WeightList& weights, std::size_t inputs) {
  check_keys(head, {"in_channels", "channels", "out_channels", "kernel_sizes", "activation"});
  const std::span<const Json> widths = head["kernel_sizes"].items();
  if (widths.empty()) fail("it has no kernel_sizes");
  std::vector<Filter> filters;
  for (const Json& width : widths) {
    Filter filter{size_at(head, &width == &widths.back() ? "out_channels" : "channels"), 1,
                  size_from(width, "kernel_size", most_channels)};
    filters.push_back(filter.read(weights, inputs));
    inputs = filter.outputs;
  }
  return filters;
}

}  // namespace

Value add_wavenet(Assembly& net, const Json& config, WeightList& weights, Value input) {
  check_keys(config, {"layers", "head", "head_scale", "in_channels", "condition_dsp"});
  const Json* other = given(config, "condition_dsp");
  const Value condition =
      other ? at_place("condition_dsp", [&] { return add_model(net, *other, input); }) : input;
  const std::span<const Json> arrays = config["layers"].items();
  if (arrays.empty()) fail("the WaveNet has no layers");
  Value x = input;
  std::optional<Value> skip;
  std::optional<Filter> head;
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    if (head) skip = head->apply(net, *skip);
    head = at_place(cat("layer array ", a + 1), [&] {
      return ArrayReader(net, arrays[a], weights, condition).read(x, skip, a + 1 == arrays.size());
    });
  }
  const Json* after = given(config, "head");
  std::vector<Filter> filters;
  if (after) filters = at_place("head", [&] { return read_head(*after, weights, head->outputs); });

  const float scale = weights.take(1)[0];  // It overrides the config's "head_scale".
  for (float& weight : head->w) weight *= scale;
  for (float& bias : head->b) bias *= scale;
  Value y = head->apply(net, *skip);
  for (const Filter& filter : filters)
    y = filter.apply(net, add_activation(net, (*after)["activation"], y));
  return y;
}

}  // namespace neuma::nn::nam
