#pragma once

#include <neuma/nn/program.h>

namespace neuma::nn {

struct GradientCheck {
  /// The largest difference, as a share of its parameter's largest gradient. A right backward pass
  /// stays below about 0.01, which is what 32-bit differences can resolve.
  double error = 0;
  std::string parameter;  // Where that was, such as "0.weight".
};

/// Compares the backward pass with (loss(w + h) - loss(w - h)) / 2h, on up to `probes` weights of
/// each parameter. To check a layer's input gradient, put a `Dense` before it.
GradientCheck check_gradients(Model model, std::span<const Input> inputs, const Targets& targets,
                              const AnyLoss& loss, std::size_t probes = 32);

}  // namespace neuma::nn
