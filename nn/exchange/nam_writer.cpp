// Some of our layers have a bias where NAM's have none. Such a bias offsets a value by a constant,
// which is carried along to the next layer that NAM gives a bias. NAM starts after silence, so that
// holds from the first sample.
#include <neuma/base/error.h>
#include <neuma/nn/exchange/assembly.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/recurrent.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

/// Walks along a graph's nodes, in the order in which `wavenet_graph` and `lstm_graph` add them.
class NamWriter {
 public:
  explicit NamWriter(const Model& model) : model_(model), graph_(model.graph()) {}

  Json file() {
    if (graph_.input_count() != 1 || graph_.shape(0).rank() != 2 || channels(0) != 1 ||
        channels(graph_.value_count() - 1) != 1 || !model_.scaler.empty())
      fail("a .nam file takes a model from one sample to one sample, without a scaler");
    const bool is_lstm = next().layer.is<Recurrent>();
    const Json config = is_lstm ? lstm() : wavenet();
    if (last_ + 1 < graph_.value_count()) refuse();
    if (!std::ranges::all_of(weights_, [](float x) { return std::isfinite(x); }))
      fail("a weight is NaN or infinite");
    Json file = Json::object({{"version", version_}});
    if (const Json* metadata = model_.info.find("nam")) file.set("metadata", *metadata);
    file.set("architecture", is_lstm ? "LSTM" : "WaveNet");
    file.set("config", config);
    file.set("weights", Json::array(weights_));
    if (const Json* rate = model_.info.find("sample_rate")) file.set("sample_rate", *rate);
    return file;
  }

 private:
  using Value = Graph::Value;

  /// A value of ours, which is NAM's plus `offset`.
  struct Signal {
    Value value = 0;
    std::vector<float> offset = {0};
  };
  /// A dense layer or a convolution. The bias of its output is in that signal's offset.
  struct Product {
    Signal output;
    Window window;
    std::vector<float> w;
  };

  [[noreturn]] void refuse() const {
    fail("a .nam file takes an LSTM or a WaveNet without gates, and ",
         graph_.place_of(std::min(last_, graph_.nodes().size() - 1)), " is no part of either");
  }
  std::size_t channels(Value v) const { return graph_.shape(v).back(); }
  const Graph::Node& next() const {
    if (last_ == graph_.nodes().size()) refuse();
    return graph_.nodes()[last_];
  }
  bool next_reads(Value v) const { return last_ < graph_.nodes().size() && next().inputs[0] == v; }
  void append(std::span<const float> values) {
    weights_.insert(weights_.end(), values.begin(), values.end());
  }

  Value sum(Value a, Value b) {
    if (next().layer->kind() != "add" || next().inputs != std::vector{a, b} ||
        channels(a) != channels(b))
      refuse();
    return ++last_;
  }

  Product product(const Signal& x, bool may_have_taps) {
    const auto* conv = next().layer.as<Convolution>();
    const Window window = conv != nullptr ? conv->settings.window(0) : Window();
    const bool fits = conv == nullptr
                          ? next().layer.is<Dense>()
                          : may_have_taps && conv->kind() == "conv" && conv->settings.groups == 1 &&
                                window.stride == 1 && window.padding == Padding::causal;
    if (!fits || !next_reads(x.value)) refuse();
    auto weights = weights_of(model_, next());
    add_response(weights[1], weights[0], x.offset);
    return {{++last_, weights[1]}, window, weights[0]};
  }

  /// The shift that `start_from_silence` may have put before a convolution.
  void take_shift(Signal& x) {
    const auto* conv = next().layer.as<Convolution>();
    if (conv == nullptr || conv->settings.groups != channels(x.value) ||
        conv->output_time(2) != 2 || !next_reads(x.value))
      return;
    const auto weights = weights_of(model_, next());
    if (weights[0] != std::vector<float>(x.offset.size(), 1) ||
        last_ + 1 == graph_.nodes().size() || graph_.nodes()[last_ + 1].inputs[0] != last_ + 1)
      return;
    add(x.offset.data(), x.offset.data(), weights[1].data(), x.offset.size());
    x.value = ++last_;
  }

  Json activation(Value x) {
    const auto* layer = next().layer.as<Activation>();
    if (layer == nullptr || !next_reads(x)) refuse();
    const Function f = layer->settings.function;
    Json name = f == Function::tanh      ? "Tanh"
                : f == Function::relu    ? "ReLU"
                : f == Function::sigmoid ? "Sigmoid"
                : f == Function::silu    ? "SiLU"
                                         : Json();
    if (name.is_null() && f != Function::leaky_relu) refuse();
    ++last_;
    if (!name.is_null()) return name;
    version_ = newest;
    return Json::object({{"type", "LeakyReLU"}, {"negative_slope", layer->settings.alpha}});
  }

  /// Sets `one` if all layers agree, as old players need, and else `each`.
  void set_for_layers(Json& array, std::string_view one, std::string_view each, const Json& list) {
    const Json& first = list.items()[0];
    if (std::ranges::all_of(list.items(), [&](const Json& item) { return item == first; }))
      return array.set(one, first);
    array.set(each, list);
    version_ = newest;
  }

  /// One array. `skip` is the input until there is one.
  Json layer_array(Signal& x, Signal& skip) {
    Json array = Json::object({{"input_size", channels(x.value)}, {"condition_size", 1}});
    const Product rechannel = product(x, false);
    append(rechannel.w);
    x = rechannel.output;
    const std::size_t size = channels(x.value);
    Json widths, dilations, activations;
    for (bool goes_on = true; goes_on;) {
      Product conv = product(x, true);
      const Product mixin = product({}, false);
      if (channels(conv.output.value) != size) refuse();
      activations.push(activation(sum(conv.output.value, mixin.output.value)));
      widths.push(conv.window.width);
      dilations.push(conv.window.dilation);
      add(conv.output.offset.data(), conv.output.offset.data(), mixin.output.offset.data(), size);
      append(conv.w);
      append(conv.output.offset);
      append(mixin.w);

      const Signal z = {last_, std::vector<float>(size)};
      skip = skip.value == 0 ? z : Signal{sum(skip.value, z.value), skip.offset};
      const bool mixes = next_reads(z.value) && last_ + 1 < graph_.nodes().size() &&
                         graph_.nodes()[last_ + 1].layer->kind() == "add";
      Product mix = {z, {}, std::vector<float>(size * size)};  // The very last has no effect.
      if (mixes) {
        mix = product(z, false);
        x.value = sum(x.value, mix.output.value);
      }
      append(mix.w);
      append(mix.output.offset);
      goes_on = mixes && next_reads(x.value);
    }
    array.set("channels", size);
    set_for_layers(array, "kernel_size", "kernel_sizes", widths);
    array.set("dilations", dilations);
    set_for_layers(array, "activation", "activation", activations);
    array.set("gated", false);
    add_head(array, skip);
    return array;
  }

  void add_head(Json& array, Signal& skip) {
    take_shift(skip);
    const Product head = product(skip, true);
    skip = head.output;
    const bool is_last = last_ == graph_.nodes().size();
    append(head.w);
    if (is_last) append(skip.offset);
    if (head.window.width == 1) {
      array.set("head_size", channels(skip.value));
      array.set("head_bias", is_last);
      return;
    }
    Json settings = Json::object({{"out_channels", channels(skip.value)},
                                  {"kernel_size", head.window.width},
                                  {"bias", is_last}});
    if (head.window.dilation > 1) settings.set("head_dilation", head.window.dilation);
    array.set("head", settings);
    version_ = newest;
  }

  Json wavenet() {
    Json arrays;
    for (Signal x, skip; last_ < graph_.nodes().size();) arrays.push(layer_array(x, skip));
    weights_.push_back(1);
    return Json::object({{"layers", arrays}, {"head", Json()}, {"head_scale", 1}});
  }

  Json lstm() {
    const std::size_t units = channels(1);
    for (; const auto* layer = next().layer.as<Recurrent>(); ++last_) {
      const Recurrent::Settings& s = layer->settings;
      if (s.cell != Cell::lstm || s.units != units || s.projected || !layer->is_causal() ||
          s.output != Steps::all || !next_reads(last_))
        refuse();
      auto weights = weights_of(model_, next());
      for (std::size_t gate = 0, inputs = channels(last_); gate < 4 * units; ++gate) {
        append({weights[0].data() + gate * inputs, inputs});
        append({weights[2].data() + gate * units, units});
      }
      add(weights[1].data(), weights[1].data(), weights[3].data(), 4 * units);
      append(weights[1]);
      append(s.primed ? weights[4] : std::vector<float>(2 * units));
    }
    const std::size_t layers = last_;
    const Product head = product({last_, std::vector<float>(units)}, false);
    append(head.w);
    append(head.output.offset);
    return Json::object({{"input_size", 1}, {"hidden_size", units}, {"num_layers", layers}});
  }

  static constexpr std::string_view newest = "0.7.0";

  const Model& model_;
  const Graph& graph_;
  Value last_ = 0;  // The newest value that has been written, and so the number of the next node.
  std::vector<float> weights_;
  std::string_view version_ = "0.5.4";
};

}  // namespace

std::string to_nam(const Model& model) { return NamWriter(model).file().dump(); }

}  // namespace neuma::nn
