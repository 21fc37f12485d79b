// A network from a PyTorch state_dict, which has the weights but neither the layers nor their
// order.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

struct ImportOptions {
  /// The length of each sequence. With 0 it is any, or none if no layer takes a sequence.
  std::size_t steps = 0;
  /// The modules with weights, in the order of the layers. If empty, their shapes and the numbers
  /// in their names must decide it.
  std::vector<std::string> modules;
  /// Whether a missing bias is zeros, as PyTorch's `bias=False` means.
  bool no_bias = false;
  /// Settles which axis a layer works on where its weights cannot: the channels, and not time.
  bool on_channels = false;
  /// The size of a vector, or of each step. With 0, the weights must show it.
  std::size_t inputs = 0;
};

struct Imported {
  Model model;
  std::vector<std::string> sources;  // For each layer, the name of its first tensor, if any.
};

/// The `listed` layers run in a row or in branches, stacked recurrent ones one by one. A missing,
/// spare or mis-shaped tensor is an error that names it.
Imported from_state_dict(Safetensors file, const Layers& listed, const ImportOptions& options = {});

}  // namespace neuma::nn
