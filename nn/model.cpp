#include <neuma/base/error.h>
#include <neuma/base/half.h>
#include <neuma/base/random.h>
#include <neuma/nn/description.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/int8_weights.h>
#include <neuma/nn/layers/strided.h>
#include <neuma/nn/model.h>
#include <neuma/nn/program.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

Graph with_layers(Graph graph) {
  if (graph.nodes().empty()) fail("a model needs at least one layer");
  if (graph.has_halves()) graph.hold_matrices_as(Parameter::Kind::matrix);
  return graph;
}

constexpr std::size_t most_test_steps = 4096;

/// Whether a run of one sample needs, and passes between its layers, at most `most` floats.
bool runs_within(const Program& program, std::size_t most) {
  std::uint64_t floats = program.arena_size();
  const auto fits = [&](Graph::Value v) {
    const Values& values = program.value(v);
    floats += std::uint64_t{values.time} * values.step_size();
    return values.time <= most_test_steps && floats <= most;
  };
  for (Graph::Value v = 0; v < program.draft().inputs; ++v) {
    if (!fits(v)) return false;
  }
  for (const Graph::Node& node : program.draft().nodes) {
    if (const auto* fixed = node.layer.as<strided::Fixed>())  // It may read a value many times.
      floats += static_cast<std::uint64_t>(std::min(fixed->work(), 0x1p50) / 64);
    if (!std::all_of(node.inputs.begin(), node.inputs.end(), fits)) return false;
  }
  return true;
}

}  // namespace

Model::Model(const Shape& input, const Layers& layers, std::uint64_t seed)
    : Model(Graph(input, layers), seed) {}

Model::Model(Graph graph, std::uint64_t seed)
    : graph_(with_layers(std::move(graph))), weights_(graph_.stored_size()) {
  for (std::size_t n = 0; n < graph_.parameters().size(); ++n) {
    const Parameter& parameter = graph_.parameters()[n];
    Random random(seed, hash(parameter.name));
    Tensor values(parameter.shape);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float centre =
          parameter.pattern != nullptr ? parameter.pattern(parameter.shape, i) : parameter.centre;
      values[i] = centre + parameter.spread * static_cast<float>(random.uniform(-1, 1));
    }
    parameter.store(values, weights_.data() + graph_.offset(n));
  }
}

Model::Model(Graph graph, const Arrays& weights) : graph_(with_layers(std::move(graph))) {
  const std::vector<Parameter>& parameters = graph_.parameters();
  // Shapes are checked first, so that a description alone cannot claim memory.
  for (const Parameter& parameter : parameters) weights.get(parameter.name, parameter.shape);
  for (const Array& array : weights.all()) {
    const auto is_named = [&](const Parameter& parameter) { return parameter.name == array.name; };
    if (std::none_of(parameters.begin(), parameters.end(), is_named))
      fail("tensor ", array.name, " belongs to no layer");
  }
  weights_.resize(graph_.stored_size());
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    parameters[n].store(weights.floats(parameters[n].name, parameters[n].shape),
                        weights_.data() + graph_.offset(n));
  }
}

std::size_t Model::parameter_count() const {
  std::size_t count = 0;
  for (const Parameter& parameter : graph_.parameters()) count += parameter.shape.elements();
  return count;
}

std::string Model::summary() const {
  std::string text;
  const auto line = [&](std::string_view name, std::string_view shape, std::string_view count) {
    text +=
        cat(trim(cat(pad_right(name, 25), ' ', pad_right(shape, 16), pad_left(count, 10))), '\n');
  };
  line("layer", "output", "weights");
  for (Graph::Value value = 0; value < graph_.input_count(); ++value)
    line("input", graph_.shape(value).text(), "");
  for (std::size_t n = 0; n < graph_.nodes().size(); ++n) {
    const Graph::Node& node = graph_.nodes()[n];
    std::size_t count = 0;
    for (std::size_t p = 0; p < node.parameter_count; ++p)
      count += graph_.parameters()[node.first_parameter + p].shape.elements();
    line(cat(n + 1, ' ', node.layer->kind()), graph_.shape(graph_.input_count() + n).text(),
         node.owner == n ? cat(count) : "shared");
  }
  line("total", "", cat(parameter_count()));
  return text;
}

Arrays Model::arrays() const {
  Arrays result;
  for (std::size_t n = 0; n < graph_.parameters().size(); ++n) {
    const Parameter& parameter = graph_.parameters()[n];
    result.add(parameter.name, parameter.fetch(weights_.data() + graph_.offset(n)));
  }
  return result;
}

Model Model::with_int8() const {
  Model model(graph_.with_int8(), arrays());
  model.scaler = scaler;
  model.info = info;
  model.rewrites = rewrites;
  return model;
}

void Model::narrow() {
  if (graph_.is_int8() || graph_.has_halves()) return;
  const auto fits = [](float weight) { return std::abs(weight) <= largest_half; };
  if (std::all_of(weights_.begin(), weights_.end(), fits)) hold_matrices_as(Parameter::Kind::half);
}

void Model::widen() {
  if (graph_.has_halves()) hold_matrices_as(Parameter::Kind::matrix);
}

void Model::hold_matrices_as(Parameter::Kind kind) {
  Graph after = graph_;
  after.hold_matrices_as(kind);
  PagedFloats weights(after.stored_size());
  for (std::size_t n = 0; n < after.parameters().size(); ++n) {
    after.parameters()[n].store(graph_.parameters()[n].fetch(weights_.data() + graph_.offset(n)),
                                weights.data() + after.offset(n));
  }
  graph_.hold_matrices_as(kind);  // In place: callers may hold references into it.
  weights_ = std::move(weights);
  ++revision_;
}

Part Model::to_part() const {
  return {"network", describe(graph_), graph_.is_int8() ? quantized(graph_, arrays()) : arrays()};
}

Tensor Model::compute(const Tensor& x) const {
  const std::size_t time = x.shape().rank() > 2 ? x.shape()[1] : 1;
  // Enough rows for an efficient product, and few enough to stay in the cache.
  const std::size_t batch =
      std::clamp<std::size_t>(x.rows(), 1, std::max<std::size_t>(8, 256 / (time + 1)));
  Program program(*this, {{batch, time}, false});
  Tensor y(output_shape().batched(x.rows(), program.output().time));
  for (std::size_t first = 0; first < x.rows(); first += batch) {
    const Input input(x.row(first).data(), std::min(batch, x.rows() - first), time,
                      input_shape().step_size());
    const Values& output = program.run({&input, 1});
    copy(y.row(first).data(), output.data, output.size());
  }
  return y;
}

Tensor Model::self_test() const {
  // Values from 0 to 1 suit every layer, an embedding too. The sequences are long enough to leave
  // something after strides and windows.
  std::size_t time = 4;
  while (time < most_test_steps && Program(*this, {{1, time}}).shortest_time() == 0) time *= 2;
  Program program(*this, {{1, time}, false});
  if (!runs_within(program, self_test_floats + 4 * (graph_.has_halves() ? 2 : 1) * weights_.size()))
    return {};
  Random random(1);
  std::vector<Tensor> tensors;
  for (Graph::Value value = 0; value < graph_.input_count(); ++value) {
    const Shape& shape = graph_.shape(value);
    Tensor& x = tensors.emplace_back(shape.batched(1, shape[0] == any_length ? time : shape[0]));
    for (float& element : x) element = static_cast<float>(random.below(1024)) / 1024;
  }
  const std::vector<Input> inputs(tensors.begin(), tensors.end());
  const Values& y = program.run(inputs);
  const std::size_t kept = std::min<std::size_t>(y.size(), 64);
  // An imported network need not be defined for such values.
  const auto is_imported = [](const Graph::Node& node) { return node.layer.is<strided::Fixed>(); };
  if (!all_finite({y.data, y.size()}) && std::ranges::any_of(graph_.nodes(), is_imported))
    return {};
  return {{kept}, std::span(y.data + y.size() - kept, kept)};
}

}  // namespace neuma::nn
