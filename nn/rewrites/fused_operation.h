#pragma once

#include <neuma/nn/layer.h>

namespace neuma::nn {

/// An operation that stands for several in a draft for inference, and is in no graph.
struct FusedOperation : Operation {
  /// A draft has its shapes and weights already.
  Shape build(std::span<const Shape> /*inputs*/,
              std::vector<Parameter>& /*parameters*/) const final {
    return {};
  }
  bool takes_blocks(bool /*training*/) const final { return true; }
};

}  // namespace neuma::nn
