#include <neuma/base/random.h>
#include <neuma/nn/cost.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/strided.h>
#include <neuma/nn/session.h>

#include <algorithm>
#include <chrono>

namespace neuma::nn {
namespace {

constexpr std::size_t usual_steps = 1024;

bool takes_any_length(const Graph& graph) {
  for (Graph::Value v = 0; v < graph.input_count(); ++v) {
    if (graph.shape(v)[0] == any_length) return true;
  }
  return false;
}

bool runs_as_stream(const Graph& graph) {
  return takes_any_length(graph) && !graph.first_look_ahead();
}

/// Each matrix meets each row of its layer's output once, or of its input where those are more.
double multiply_adds(const Graph& graph, std::size_t steps) {
  std::vector<std::size_t> times;
  const auto rows_of = [&](Graph::Value v) {
    const Shape& shape = graph.shape(v);
    return static_cast<double>(times[v]) * static_cast<double>(shape.step_size()) /
           static_cast<double>(shape.back());
  };
  const auto stated_time = [&](const Shape& shape) {
    return !shape.is_sequence() ? 1 : shape[0] == any_length ? steps : shape[0];
  };
  for (Graph::Value v = 0; v < graph.input_count(); ++v)
    times.push_back(stated_time(graph.shape(v)));
  double total = 0;
  for (const Graph::Node& node : graph.nodes()) {
    const Graph::Value y = times.size();
    times.push_back(node.time_input ? node.layer->output_time(times[node.inputs[*node.time_input]])
                                    : stated_time(graph.shape(y)));
    if (const auto* fixed = node.layer.as<strided::Fixed>()) {
      if (!node.layer.is<strided::Map>() && !node.layer.is<strided::Copy>()) total += fixed->work();
      continue;
    }
    const auto* convolution = node.layer.as<Convolution>();
    const double rows =
        rows_of(convolution != nullptr && !convolution->settings.transposed ? y : node.inputs[0]);
    for (const Parameter& p :
         std::span(graph.parameters()).subspan(node.first_parameter, node.parameter_count)) {
      if (p.kind != Parameter::Kind::plain && p.kind != Parameter::Kind::buffer)
        total += rows * static_cast<double>(p.shape.elements());
    }
  }
  return total;
}

}  // namespace

Cost cost_of(const Model& model) {
  const Graph& graph = model.graph();
  Cost cost{.streams = runs_as_stream(graph), .weight_bytes = sizeof(float) * graph.stored_size()};
  if (!cost.streams) {
    cost.steps = takes_any_length(graph) ? usual_steps : 0;
    cost.flops = 2 * multiply_adds(graph, usual_steps);
    cost.working_bytes =
        sizeof(float) * Session::arena_size(model, 1, std::max<std::size_t>(cost.steps, 1));
    return cost;
  }
  constexpr std::size_t many = 1 << 20;
  cost.flops = 2 * (multiply_adds(graph, 2 * many) - multiply_adds(graph, many)) / many;
  cost.working_bytes = sizeof(float) * Stream::arena_size(model);
  for (std::size_t jump = many; jump > 0; jump /= 2)
    cost.latency += graph.output_time(cost.latency + jump) == 0 ? jump : 0;
  return cost;
}

double seconds_to_run(const Model& model) {
  const bool streams = runs_as_stream(model.graph());
  const std::size_t steps = streams ? Stream::usual_block : usual_steps;
  Program program(model, {{.time = steps, .stream = streams}});
  Random random(1);
  std::vector<Tensor> noise;
  for (Graph::Value v = 0; v < model.graph().input_count(); ++v) {
    Tensor& x = noise.emplace_back(model.graph().shape(v).batched(1, program.value(v).time));
    for (float& value : x) value = static_cast<float>(random.uniform(0, 1));
  }
  const std::vector<Input> inputs(noise.begin(), noise.end());
  std::vector<double> times;
  for (double spent = 0; times.size() < 3 || spent < 0.25; spent += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    program.run(inputs);
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / static_cast<double>(streams ? program.draft().purpose.time : 1);
}

}  // namespace neuma::nn
