#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/quantization.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

Program plain_program(const Model& model, std::size_t batch, std::size_t time) {
  return {model, {.purpose = {batch, time}, .scale = false, .rewrites = [](Draft&) {}}};
}

}  // namespace

Calibration::Calibration(const Model& model)
    : program_(plain_program(model, 1, 1)), ranges_(model.graph().value_count()) {
  if (has_int8_activations(model.graph())) fail("the model has 8-bit activations already");
}

void Calibration::add(std::span<const Input> inputs) {
  const FlushDenormals flush;
  const Model& model = *draft().model;
  Purpose needed = draft().purpose;
  for (const Input& x : inputs) {
    if (x.lengths != nullptr) fail("calibration takes sequences without padding");
    needed = {std::max(needed.batch, x.batch), std::max(needed.time, x.time)};
  }
  if (needed.batch > draft().purpose.batch || needed.time > draft().purpose.time)
    program_ = plain_program(model, needed.batch, needed.time);

  std::vector<Input> scaled(inputs.begin(), inputs.end());
  Floats first(inputs.empty() ? 0 : inputs[0].size());
  if (!first.empty())
    model.scaler.apply({inputs[0].data, first.size()}, scaled[0].data = first.data());
  // This run checks the inputs and sets the sizes. It overwrites values that it is done with, so
  // the layers then run again, one at a time.
  program_.run(scaled);
  for (Graph::Value v = 0; v < ranges_.size(); ++v) {
    if (const std::size_t n = v - inputs.size(); v >= inputs.size())
      draft().nodes[n].layer->forward(program_.calls()[n].pass);
    const Values& values = program_.value(v);
    if (!all_finite({values.data, values.size()}))
      fail("a sample makes values in the network NaN or infinite");
    for (std::size_t b = 0; b < values.batch; ++b) {
      Range range;
      for (const float x : std::span(values.at(b, 0), values.at(b + 1, 0)))
        range = {std::min(range.lowest, x), std::max(range.highest, x)};
      ranges_[v].push_back(range);
    }
  }
}

Calibration::Range Calibration::range(Graph::Value v) const {
  const auto reach = [&](float Range::*end) {
    std::vector<float> sizes = {0};
    for (const Range& range : ranges_[v]) {
      if (range.*end != 0) sizes.push_back(std::abs(range.*end));
    }
    std::ranges::sort(sizes);
    return std::min(sizes.back(), 2 * sizes[sizes.size() - 1 - sizes.size() / 1000]);
  };
  return {-reach(&Range::lowest), reach(&Range::highest)};
}

}  // namespace neuma::nn
