// What it takes to run a network.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

struct Cost {
  /// Whether it runs as a `Stream`. Otherwise the figures are those of one whole sample, or of
  /// `steps` steps if that may have any length.
  bool streams = false;
  std::size_t steps = 0;
  /// Two for each multiply-add of its matrix products and convolutions; in a stream, for each step.
  double flops = 0;
  std::size_t weight_bytes = 0, working_bytes = 0;
  /// Of a stream: the steps that go in before the one that completes its first output.
  std::size_t latency = 0;
};

Cost cost_of(const Model& model);
/// The median time of one run on this thread, on noise; in a stream, that of a step in blocks
/// of 64.
double seconds_to_run(const Model& model);

}  // namespace neuma::nn
