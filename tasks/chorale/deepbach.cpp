#include <neuma/base/error.h>
#include <neuma/nn/layers.h>
#include <neuma/tasks/chorale/deepbach.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

using Value = nn::Graph::Value;
using Variant = WindowNetwork::Variant;

constexpr int hold_class = 0, rest_class = 1, stray_class = 2, first_pitch_class = 3;
constexpr int key_values = 16;
/// After the classes, each voice has the symbols START and END.
constexpr int padding_symbols = 2;
/// A step has seven ones among some 170 inputs, and initial weights suit inputs whose mean square
/// is 1. Ones of this size give that, so the first layers learn from the start.
constexpr float hot = 5;

Value plain_side(nn::Graph& graph, Value x, const WindowNetwork& network) {
  x = graph.add(nn::Dense(network.dense), {x});
  for (std::size_t n = 0; n < network.lstm.size(); ++n) {
    const nn::Steps output = n + 1 == network.lstm.size() ? nn::Steps::last : nn::Steps::all;
    x = graph.add(nn::Lstm(network.lstm[n], {.output = output}), {x});
  }
  return x;
}

Value skipping_side(nn::Graph& graph, Value x, const WindowNetwork& network) {
  Value below = graph.chain({nn::Dropout(0.2), nn::Dense(network.dense)}, x);
  Value top = graph.add(nn::Lstm(network.lstm[0]), {below});
  for (std::size_t n = 1; n < network.lstm.size(); ++n) {
    const Value input = graph.add(nn::Add(), {graph.add(nn::Relu(), {top}), below});
    below = top;
    top = graph.add(nn::Lstm(network.lstm[n]), {input});
  }
  const Value last_of_top = graph.chain({nn::LastStep(), nn::Relu()}, top);
  return graph.add(nn::Concatenate(), {last_of_top, graph.add(nn::LastStep(), {below})});
}

}  // namespace

WindowDesign::WindowDesign(const Ranges& ranges, int window)
    : ranges_(ranges), window_(window), width_(steps_per_beat + 2 + key_values) {
  for (int voice = 0; voice < voice_count; ++voice) width_ += classes(voice) + padding_symbols;
}

std::vector<nn::Shape> WindowDesign::inputs() const {
  const nn::Shape side{static_cast<std::size_t>(window_), width_};
  return {side, {width_}, side};
}

std::size_t WindowDesign::classes(int voice) const {
  return first_pitch_class + ranges_[voice].high - ranges_[voice].low + 1;
}

int WindowDesign::class_of(int symbol, int voice, int /*anchor*/) const {
  if (!is_pitch(symbol)) return symbol == hold ? hold_class : rest_class;
  return ranges_[voice].has(symbol) ? first_pitch_class + symbol - ranges_[voice].low : stray_class;
}

void WindowDesign::write_step(const Excerpt& excerpt, int step, float* row) const {
  std::fill_n(row, width_, 0.0F);
  for (int voice = 0; voice < voice_count; ++voice) {
    const Symbol symbol = excerpt[step][voice];
    if (symbol == outside) row[classes(voice) + (step > 0 ? 1 : 0)] = hot;
    if (symbol < unknown) row[class_of(symbol, voice, 0)] = hot;
    row += classes(voice) + padding_symbols;
  }
  const Metadata* about = excerpt.metadata(step);
  if (about == nullptr) return;
  row[about->in_beat()] = hot;
  row[steps_per_beat + (about->fermata ? 1 : 0)] = hot;
  row[steps_per_beat + 2 + 7 + transposed_key(about->sharps, excerpt.semitones())] = hot;
}

int WindowDesign::write(const Excerpt& excerpt, std::span<float* const> inputs) const {
  for (int n = 0; n < window_; ++n) {
    write_step(excerpt, n - window_, inputs[0] + n * width_);
    write_step(excerpt, window_ - n, inputs[2] + n * width_);
  }
  write_step(excerpt, 0, inputs[1]);
  return 0;
}

nn::Graph window_graph(const WindowDesign& design, int voice, const WindowNetwork& network) {
  nn::Graph graph;
  const std::vector<nn::Shape> shapes = design.inputs();
  Value past = graph.input(shapes[0]);
  Value centre = graph.input(shapes[1]);
  Value future = graph.input(shapes[2]);

  if (network.variant == Variant::mlp || network.variant == Variant::maxent) {
    past = graph.add(nn::Flatten(), {past});
    future = graph.add(nn::Flatten(), {future});
  } else {
    const bool skips = network.variant == Variant::skip;
    past = (skips ? skipping_side : plain_side)(graph, past, network);
    future = (skips ? skipping_side : plain_side)(graph, future, network);
    if (skips) centre = graph.add(nn::Dropout(0.2), {centre});
    centre = graph.chain(
        {nn::Dense(network.dense), nn::Relu(), nn::Dense(network.dense), nn::Relu()}, centre);
  }
  Value merged = graph.add(nn::Concatenate(), {past, centre, future});
  if (network.variant != Variant::maxent)
    merged = graph.chain({nn::Dense(network.dense), nn::Relu()}, merged);
  graph.add(nn::Dense(design.classes(voice)), {merged});
  return graph;
}

}  // namespace neuma::chorale
