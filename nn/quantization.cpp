// A byte q stands for scale (q - zero point). The pass first decides which layers run on bytes, and
// which batch norms and ReLUs join the layer before them. It then writes the new graph, in which a
// value is bytes if all its readers take bytes. Otherwise it is floats, and is quantized again for
// those that do.
#include <neuma/base/error.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/layers/pool.h>
#include <neuma/nn/layers/quantized.h>
#include <neuma/nn/layers/reshape.h>
#include <neuma/nn/quantization.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

using Operation = Quantized::Operation;

/// Where a value of the old graph is in the new one, and what its numbers stand for.
struct Coded {
  Graph::Value value = 0;
  double scale = 1, zero_point = 0;
};

/// What makes a value of the old graph.
struct Maker {
  enum class Role {
    floats,  // An input, or a layer that stays as it is.
    none,    // A dropout, or a layer whose work a later one has taken over.
    shape,   // It gives bytes another shape.
    plane,  // It makes one channel, which would take a word for each byte. Convolutions do without.
    quantized
  } role = Role::floats;
  const Draft::Node* node = nullptr;
  std::vector<Graph::Value> inputs;
  std::vector<Graph::Value> readers;

  Quantized::Settings settings{};
  const Draft::Node* norm = nullptr;  // These two follow, in this order.
  bool relu = false;

  bool is_in_bytes() const { return role >= Role::shape; }
  template <class Kind>
  const Kind* as() const {
    return node != nullptr && node->built_in ? node->layer.as<Kind>() : nullptr;
  }
};

class Quantizer {
 public:
  explicit Quantizer(const Calibration& calibration)
      : calibration_(calibration),
        draft_(calibration.draft()),
        makers_(draft_.shapes.size()),
        floats_(makers_.size()),
        bytes_(makers_.size()) {}

  Model quantize() {
    connect();
    for (Graph::Value v = makers_.size(); v-- > draft_.inputs;) choose_products(v);
    for (Graph::Value v = draft_.inputs; v < makers_.size(); ++v) choose_others(v);
    for (Graph::Value v = makers_.size(); v-- > draft_.inputs;) {
      if (makers_[v].role == Role::shape && !is_wanted_as_bytes(v)) makers_[v].role = Role::floats;
    }
    for (Graph::Value v = 0; v < makers_.size(); ++v) write(v);
    if (!has_int8_activations(graph_))
      fail("8-bit activations need a dense layer or a convolution, and the network has none");
    Model model(graph_.with_int8(), weights_);
    model.scaler = draft_.model->scaler;
    model.info = draft_.model->info;
    model.rewrites = draft_.model->rewrites;
    return model;
  }

 private:
  using Role = Maker::Role;

  /// Readers of a dropout read its input.
  void connect() {
    for (Graph::Value v = draft_.inputs; v < makers_.size(); ++v) {
      Maker& maker = makers_[v];
      maker.node = &draft_.nodes[v - draft_.inputs];
      for (const Graph::Value x : maker.node->inputs)
        maker.inputs.push_back(makers_[x].role == Role::none ? makers_[x].inputs[0] : x);
      if (maker.as<Dropout>() != nullptr && v + 1 < makers_.size()) {
        maker.role = Role::none;
      } else {
        for (const Graph::Value x : maker.inputs) makers_[x].readers.push_back(v);
      }
    }
  }

  template <class Test>
  bool all_readers(Graph::Value v, const Test& test) const {
    const auto passes = [&](Graph::Value reader) { return test(makers_[reader]); };
    return !makers_[v].readers.empty() && std::ranges::all_of(makers_[v].readers, passes);
  }
  bool is_wanted_as_bytes(Graph::Value v) const {
    return all_readers(v, [](const Maker& reader) { return reader.is_in_bytes(); });
  }

  static void choose(Maker& maker, const Quantized::Settings& settings) {
    maker.role = Role::quantized;
    maker.settings = settings;
  }

  /// Products take bytes, whatever comes before them.
  void choose_products(Graph::Value v) {
    Maker& maker = makers_[v];
    const Shape &x = draft_.shapes[maker.inputs[0]], &y = draft_.shapes[v];
    if (maker.as<Dense>() != nullptr && x.rank() <= 3 && x.back() <= most_quantized_terms) {
      choose(maker, {.operation = Operation::convolution,
                     .dimensions = x.rank() == 3 ? Dimensions::two : Dimensions::one});
    } else if (const auto* convolution = maker.as<Convolution>()) {
      const Convolution::Settings& s = convolution->settings;
      const bool is_depthwise = s.groups == x.back() && s.groups == s.filters;
      if (s.transposed || (s.groups > 1 && !is_depthwise) ||
          parameter(*maker.node, 0).shape.elements() / s.filters > most_quantized_terms)
        return;
      choose(maker, {.operation = s.groups > 1 ? Operation::depthwise : Operation::convolution,
                     .dimensions = s.dimensions,
                     .width = s.width,
                     .stride = s.stride,
                     .dilation = s.dilation,
                     .padding = s.padding});
    } else if (maker.as<Reshape>() != nullptr && x.rank() == 2 && y == Shape{x[0], x[1], 1} &&
               all_readers(v, [](const Maker& reader) { return reader.role == Role::quantized; })) {
      maker.role = Role::plane;
    }
  }

  /// Other layers take bytes where that spares a value in floats.
  void choose_others(Graph::Value v) {
    Maker& maker = makers_[v];
    if (maker.role != Role::floats) return;
    const Graph::Value x = maker.inputs[0], other = maker.inputs.back();
    const bool follows = makers_[x].is_in_bytes() || makers_[other].is_in_bytes();
    const auto* activation = maker.as<Activation>();
    const bool is_relu = activation != nullptr && activation->settings.function == Function::relu;
    if (is_relu || maker.as<BatchNorm>() != nullptr) {
      if (follows || is_wanted_as_bytes(v)) fuse(maker, is_relu, follows);
    } else if (!follows) {
      return;
    } else if (const auto* sum = maker.as<Arithmetic>()) {
      if (sum->settings.op == Operator::add && maker.inputs.size() == 2 &&
          draft_.shapes[x] == draft_.shapes[other])
        choose(maker, {Operation::add});
    } else if (const auto* global = maker.as<GlobalPool>()) {
      const bool is_max = global->settings.pooling == Pooling::max;
      choose(maker, {is_max ? Operation::global_max : Operation::global_average});
    } else if (const auto* pool = maker.as<Pool>()) {
      const Pool::Settings& s = pool->settings;
      if (s.window(0).width * s.window(1).width > most_quantized_terms) return;
      choose(maker, {.operation =
                         s.pooling == Pooling::max ? Operation::max_pool : Operation::average_pool,
                     .dimensions = s.dimensions,
                     .width = s.width,
                     .stride = s.stride[0] != 0 ? s.stride : s.width});
    } else if (maker.as<Flatten>() != nullptr || maker.as<Reshape>() != nullptr) {
      // Rows must fill their words. Where padding ends up among values, it must stand for zero.
      const Shape& y = draft_.shapes[v];
      if (draft_.shapes[x].back() % 4 == 0 && y.back() % 4 == 0 &&
          (maker.node->time_input || calibration_.range(x).lowest == 0))
        maker.role = Role::shape;
    }
  }

  /// A batch norm or a ReLU takes over the work of the layer before it, or else stands alone.
  void fuse(Maker& maker, bool is_relu, bool follows) {
    Maker& before = makers_[maker.inputs[0]];
    const Draft::Node* const own = maker.node;
    if (before.role == Role::quantized && before.readers.size() == 1 &&
        (is_relu || (before.norm == nullptr && !before.relu))) {
      before.readers = maker.readers;
      maker = before;
      before.role = Role::none;
      before.readers.clear();
      for (const Graph::Value x : maker.inputs)
        std::ranges::replace(makers_[x].readers, value_of(before), value_of(maker));
    } else {
      choose(maker, {follows ? Operation::add : Operation::input});
    }
    maker.relu = is_relu;
    if (!is_relu) maker.norm = own;
  }
  Graph::Value value_of(const Maker& maker) const { return &maker - makers_.data(); }

  const Parameter& parameter(const Draft::Node& node, std::size_t p) const {
    return draft_.model->graph().parameters()[node.first_parameter + p];
  }
  /// Gives the newest layer a parameter's values.
  void give(std::size_t p, std::span<const float> values) {
    const Parameter& declared = graph_.parameters()[graph_.nodes().back().first_parameter + p];
    weights_.add(declared.name, declared.shape, values);
  }

  void write(Graph::Value v) {
    const Maker& maker = makers_[v];
    if (maker.node == nullptr) {
      floats_[v] = graph_.input(draft_.shapes[v]);
    } else if (maker.role == Role::floats) {
      std::vector<Graph::Value> inputs;
      for (const Graph::Value x : maker.inputs) inputs.push_back(*floats_[x]);
      floats_[v] = graph_.add(maker.node->layer, inputs);
      for (std::size_t p = 0; p < maker.node->parameter_count; ++p)
        give(p, parameter(*maker.node, p).fetch(maker.node->weights[p]));
    } else if (maker.role == Role::plane) {
      bytes_[v] = as_bytes(maker.inputs[0]);
    } else if (maker.role == Role::shape) {
      Integers sizes;
      const Shape& y = draft_.shapes[v];
      for (const std::size_t size : y.with_back(words_for(y.back())))
        sizes.push(sizes.size() == 0 && maker.node->time_input ? 0 : static_cast<int>(size));
      bytes_[v] = as_bytes(maker.inputs[0]);
      bytes_[v]->value = graph_.add(Reshape(sizes), {bytes_[v]->value});
    } else if (maker.role == Role::quantized && is_wanted_as_bytes(v)) {
      bytes_[v] = write_quantized(maker, v, true);
    } else if (maker.role == Role::quantized) {
      floats_[v] = write_quantized(maker, v, false).value;
    }
  }

  Coded as_bytes(Graph::Value v) {
    if (!bytes_[v]) bytes_[v] = write_quantized({.inputs = {v}}, v, true);
    return *bytes_[v];
  }

  /// The bytes that cover a value's range, and have one for zero.
  Coded code_for(Graph::Value v) const {
    const Calibration::Range& range = calibration_.range(v);
    const double width = double{range.highest} - range.lowest;
    const double scale = width > 1e-20 ? width / 255 : 1;
    return {0, scale, std::rint(-range.lowest / scale)};
  }

  Coded write_quantized(const Maker& maker, Graph::Value v, bool in_bytes) {
    Quantized::Settings s = maker.settings;
    std::vector<Coded> inputs;
    std::vector<Graph::Value> values;
    for (const Graph::Value x : maker.inputs) {
      inputs.push_back(s.operation == Operation::input ? Coded{*floats_[x]} : as_bytes(x));
      values.push_back(inputs.back().value);
    }
    const Coded& x = inputs[0];
    const Maker& before = makers_[maker.inputs[0]];
    s.channels =
        draft_.shapes[before.role == Role::plane ? before.inputs[0] : maker.inputs[0]].back();
    s.filters = draft_.shapes[v].back();
    s.zero_point = static_cast<std::size_t>(x.zero_point);
    s.output = in_bytes ? Stored::bytes : maker.relu ? Stored::rectified : Stored::floats;
    Coded y = in_bytes ? code_for(v) : Coded();
    if (in_bytes && s.operation == Operation::max_pool && maker.norm == nullptr && !maker.relu) {
      s.output = Stored::unscaled;
      y = x;
    }
    const Coded sum = code_of_sum(s, inputs);
    y.value = graph_.add(Quantized(s), values);
    give_weights(maker, sum, y);
    return y;
  }

  /// What the kernel's whole number stands for; in a product, for a weight of 1. A sum of inputs is
  /// given its shares.
  static Coded code_of_sum(Quantized::Settings& s, std::span<const Coded> inputs) {
    const Coded& x = inputs[0];
    if (s.operation == Operation::add) {
      Coded sum{.scale = std::max(x.scale, inputs.back().scale) / (1 << 14)};
      s.shares = {};
      for (const Coded& term : inputs) {
        const long share = std::lrint(term.scale / sum.scale);
        s.shares.push(share);
        sum.zero_point += static_cast<double>(share) * term.zero_point;
      }
      return sum;
    }
    const std::size_t terms = s.operation == Operation::global_average ? mean_unit
                              : s.operation == Operation::average_pool
                                  ? s.window(0).width * s.window(1).width
                                  : 1;
    return {0, x.scale / static_cast<double>(terms), x.zero_point * static_cast<double>(terms)};
  }

  /// Folds the batch norm and the codes of both ends into the newest layer's weights.
  void give_weights(const Maker& maker, const Coded& sum, const Coded& y) {
    const Parameter& declared = graph_.parameters().end()[-2];
    const bool has_matrix = declared.kind == Parameter::Kind::int8;
    Tensor weights = has_matrix ? parameter(*maker.node, 0).fetch(maker.node->weights[0])
                                : Tensor(declared.shape);
    if (!has_matrix) std::ranges::fill(weights, 1.0F);
    std::vector<double> offsets;
    for (std::size_t c = 0; c < weights.rows(); ++c) {
      double gain = 1, offset = has_matrix ? maker.node->weights[1][c] : 0;
      if (maker.norm != nullptr) {
        const std::vector<const float*>& norm = maker.norm->weights;
        gain = norm[0][c] /
               std::sqrt(norm[3][c] + maker.norm->layer.as<BatchNorm>()->settings.epsilon);
        offset = (offset - norm[2][c]) * gain + norm[1][c];
      }
      for (float& w : weights.row(c)) w = static_cast<float>(w * gain * sum.scale / y.scale);
      offsets.push_back(offset / y.scale + y.zero_point);
    }

    // The zero point cancels only against the weights as they are rounded.
    Floats memory(declared.stored_size());
    declared.store(weights, memory.data());
    const Tensor rounded = declared.fetch(memory.data());
    std::vector<float> biases;
    for (std::size_t c = 0; c < rounded.rows(); ++c) {
      for (const float w : rounded.row(c)) offsets[c] -= w * sum.zero_point;
      biases.push_back(static_cast<float>(offsets[c]));
    }
    give(0, rounded);
    give(1, biases);
  }

  const Calibration& calibration_;
  const Draft& draft_;
  std::vector<Maker> makers_;
  Graph graph_;
  Arrays weights_;
  /// For each old value, its forms in the new graph.
  std::vector<std::optional<Graph::Value>> floats_;
  std::vector<std::optional<Coded>> bytes_;
};

}  // namespace

Model with_int8_activations(const Calibration& calibration) {
  if (calibration.samples() == 0) fail("there is no sample to calibrate on");
  return Quantizer(calibration).quantize();
}

bool has_int8_activations(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Graph::Node& node) { return node.layer.is<Quantized>(); });
}

}  // namespace neuma::nn
