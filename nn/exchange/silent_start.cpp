// In a long silence each value x of a network comes to rest, at some s. A convolution pads with
// zeros, so it goes on from that silence if it is given x - s, and W s more in its bias. Mostly the
// layer before can take s from its own bias; elsewhere a layer is put in to do that.
#include <neuma/base/error.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/exchange/assembly.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/concatenate.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/program.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace neuma::nn {
namespace {

std::size_t taps_back(const AnyLayer& layer) {
  const auto* conv = layer.as<Convolution>();
  return conv != nullptr ? conv->settings.window(0).width - 1 : 0;
}

struct AtRest {
  std::vector<std::vector<float>> values;
  std::vector<std::vector<float>> states;  // By node: an LSTM's h and c.
};

/// Plays silence through a copy that puts out all its values. A dilation only delays the rest, so
/// the copy has none.
AtRest come_to_rest(const Model& model, std::size_t lstm_steps) {
  const Graph& graph = model.graph();
  Assembly copy;
  copy.graph.input(graph.shape(0));
  std::size_t taps = 1, steps = 0;
  for (const Graph::Node& node : graph.nodes()) {
    AnyLayer layer = node.layer;
    if (auto* conv = layer.as<Convolution>()) conv->settings.dilation = 1;
    taps += taps_back(layer);
    if (layer.is<Recurrent>()) steps = lstm_steps;
    copy.add(layer, node.inputs, weights_of(model, node));
  }
  std::vector<Graph::Value> all(graph.value_count());
  std::iota(all.begin(), all.end(), 0);
  copy.add(Concatenate(), all);
  Model probe(std::move(copy.graph), copy.arrays);
  probe.scaler = model.scaler;
  probe.rewrites = false;

  Program program(probe, {{.time = 16, .stream = true}});
  const std::size_t block = program.draft().purpose.time, width = graph.shape(0).back();
  const std::vector<float> silence(block * width);
  std::vector<float> before;
  for (std::size_t done = 0, end = steps + taps; done < end; done += block) {
    const Input input(silence.data(), 1, std::min(block, end - done), width);
    program.run({&input, 1});
    if (done >= taps && std::ranges::equal(before, program.state())) break;
    before.assign(program.state().begin(), program.state().end());
  }

  AtRest rest;
  const float* value = program.output().at(0, program.output().time - 1);
  for (const Graph::Value v : all) {
    rest.values.emplace_back(value, value + graph.shape(v).back());
    value += graph.shape(v).back();
  }
  for (std::size_t n = 0; n < graph.nodes().size(); ++n) {
    std::vector<float>& state = rest.states.emplace_back();
    const std::size_t units = graph.shape(n + 1).back();
    for (std::size_t i = 0; graph.nodes()[n].layer.is<Recurrent>() && i < 2 * units; ++i)
      state.push_back(program.calls()[n].pass.state[i / units * round_up(units) + i % units]);
  }
  return rest;
}

bool has_bias(const AnyLayer& layer) { return layer.is<Dense>() || layer.is<Convolution>(); }

/// The values that can be held as x - s: only biases and sums of such values make and read them.
std::vector<bool> centred_values(const Graph& graph) {
  std::vector<bool> centred(graph.value_count(), true);
  centred.front() = centred.back() = false;
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t n = 0; n < graph.nodes().size(); ++n) {
      const Graph::Node& node = graph.nodes()[n];
      if (has_bias(node.layer)) continue;
      std::vector<Graph::Value> joined = node.inputs;
      joined.push_back(n + 1);
      const auto is_centred = [&](Graph::Value v) -> bool { return centred[v]; };
      if (node.layer->kind() == "add" && std::ranges::all_of(joined, is_centred)) continue;
      changed = changed || std::ranges::any_of(joined, is_centred);
      for (const Graph::Value v : joined) centred[v] = false;
    }
  }
  return centred;
}

void check_plays_samples(const Graph& graph) {
  if (graph.input_count() != 1) fail("expected one input, found ", graph.input_count());
  for (std::size_t n = 0; n < graph.nodes().size(); ++n) {
    const AnyLayer& layer = graph.nodes()[n].layer;
    const auto* recurrent = layer.as<Recurrent>();
    const auto* conv = layer.as<Convolution>();
    if (graph.shape(n + 1).rank() != 2 || layer->output_time(2) != 2 ||
        (conv != nullptr && conv->settings.transposed) ||
        (recurrent != nullptr && recurrent->settings.cell != Cell::lstm))
      fail(graph.place_of(n), " cannot start from silence");
  }
}

}  // namespace

Model start_from_silence(const Model& model, std::size_t steps) {
  const Graph& graph = model.graph();
  check_plays_samples(graph);
  const AtRest rest = come_to_rest(model, steps);
  const std::vector<bool> centred = centred_values(graph);
  Assembly result;
  std::vector<Graph::Value> moved = {result.graph.input(graph.shape(0))};
  for (std::size_t n = 0; n < graph.nodes().size(); ++n) {
    const Graph::Node& node = graph.nodes()[n];
    AnyLayer layer = node.layer;
    std::vector<std::vector<float>> weights = weights_of(model, node);
    std::vector<Graph::Value> inputs;
    for (const Graph::Value input : node.inputs) inputs.push_back(moved[input]);

    if (auto* lstm = layer.as<Recurrent>()) {
      if (std::exchange(lstm->settings.primed, true)) weights.pop_back();
      weights.push_back(rest.states[n]);
    } else if (has_bias(layer)) {
      std::vector<float> s = rest.values[node.inputs[0]];
      const bool needs_shift = !centred[node.inputs[0]] && taps_back(layer) > 0 &&
                               std::ranges::any_of(s, [](float x) { return x != 0; });
      if (centred[node.inputs[0]] || needs_shift) {
        const auto* conv = layer.as<Convolution>();
        add_response(weights[1], weights[0], s, conv != nullptr ? conv->settings.groups : 1);
      }
      for (float& x : s) x = -x;
      if (needs_shift) inputs[0] = result.rescale(inputs[0], 1, s);
      for (std::size_t o = 0; centred[n + 1] && o < weights[1].size(); ++o)
        weights[1][o] -= rest.values[n + 1][o];
    }
    moved.push_back(result.add(layer, inputs, weights));
  }
  Model started(std::move(result.graph), result.arrays);
  started.scaler = model.scaler;
  started.info = model.info;
  return started;
}

}  // namespace neuma::nn
