#include <neuma/nn/exchange/lowering.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

using Step = Lowering::Step;
using strided::Nest;

/// The constant that a map has for each column of its input, if it has only one.
std::optional<std::vector<float>> constants_by_column(const Step& step, Int columns) {
  const Nest::Settings& s = step.layer.as<Nest>()->settings;
  if (s.sources[1] != strided::own_constants) return std::nullopt;
  // Each loop must either stay within a row, or step over whole rows with the same constants.
  for (std::size_t i = 0; i < s.loops.size(); ++i) {
    if (s.b[i] != 0 && columns % (Int{s.y[i]} * s.loops[i]) != 0) return std::nullopt;
  }
  std::vector<float> constants(columns);
  for (Int column = 0; column < columns; ++column) {
    Int place = s.starts[1];
    for (std::size_t i = 0; i < s.loops.size(); ++i)
      place += s.b[i] == 0 ? 0 : column / s.y[i] % s.loops[i] * s.b[i];
    constants[column] = step.weights[0][place];
  }
  return constants;
}

bool folds_into_weights(Step& first, const Step& second, Formula formula) {
  if (!first.layer.is<strided::MatMul>() || !first.layer->takes_int8()) return false;
  if (formula < Formula::add || formula > Formula::divide) return false;
  std::vector<float>&matrix = first.weights[0], &bias = first.weights[1];
  const std::optional<std::vector<float>> constants = constants_by_column(second, std::ssize(bias));
  const auto is_tame = [&](float c) {
    return std::abs(c) < 1e9F && (formula != Formula::divide || std::abs(c) > 1e-9F);
  };
  if (!constants || !std::ranges::all_of(*constants, is_tame)) return false;
  const std::size_t depth = matrix.size() / bias.size();
  for (std::size_t column = 0; column < bias.size(); ++column) {
    const float c = (*constants)[column];
    if (formula == Formula::add || formula == Formula::subtract) {
      bias[column] += formula == Formula::add ? c : -c;
      continue;
    }
    const float factor = formula == Formula::multiply ? c : 1 / c;
    bias[column] *= factor;
    for (float& weight : std::span(matrix).subspan(column * depth, depth)) weight *= factor;
  }
  return true;
}

/// True if `first` now does the work of both. `second` is a map that follows it value by value.
bool takes_over(Step& first, const Step& second) {
  auto* const nest = first.layer.as<Nest>();
  const Nest::Settings& s = second.layer.as<Nest>()->settings;
  if (nest == nullptr) return false;
  if (s.formula != Formula::copy || s.then != strided::Then::nothing) {
    if (nest->settings.then != strided::Then::nothing) return false;
    if (s.formula != Formula::copy && !folds_into_weights(first, second, s.formula)) return false;
    nest->settings.then = s.then;
    nest->settings.alpha = s.alpha;
  }
  nest->settings.shape = s.shape;
  return true;
}

/// Of each value, by the steps that the last one needs.
Ints count_uses(const std::vector<Step>& steps, Int inputs) {
  Ints uses(inputs + steps.size());
  uses.back() = 1;
  for (Int n = std::ssize(steps); n-- > 0;) {
    for (const Int value : steps[n].inputs) uses[value] += uses[inputs + n] > 0 ? 1 : 0;
  }
  return uses;
}

}  // namespace

void tighten(std::vector<Step>& steps, std::span<const Shape> shapes) {
  const Int inputs = std::ssize(shapes) - std::ssize(steps);
  const Ints uses = count_uses(steps, inputs);
  Ints numbers = counting(std::ssize(shapes));  // Of each value among those that are kept.
  std::vector<Step> kept;
  for (Int value = inputs; value < std::ssize(shapes); ++value) {
    if (uses[value] == 0) continue;
    Step& step = steps[value - inputs];
    const Int first = step.inputs[0];
    const auto* map = step.layer.as<strided::Map>();
    if (map != nullptr && map->follows_first_input() && step.inputs.size() == 1 &&
        first >= inputs && uses[first] == 1 &&
        shapes[first].elements() == shapes[value].elements() &&
        takes_over(kept[numbers[first] - inputs], step)) {
      numbers[value] = numbers[first];
      continue;
    }
    for (Int& input : step.inputs) input = numbers[input];
    numbers[value] = inputs + std::ssize(kept);
    kept.push_back(std::move(step));
  }
  steps = std::move(kept);
}

}  // namespace neuma::nn::onnx
