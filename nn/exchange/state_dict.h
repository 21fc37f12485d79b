// A PyTorch state_dict, with each weight under its own name and at the value that inference uses.
#pragma once

#include <neuma/nn/safetensors.h>

namespace neuma::nn {

/// Restores the tied tensors that safetensors' `save_model` lists in the metadata, and computes the
/// weights that `weight_norm`, `spectral_norm` and pruning keep in pieces. Any other
/// parametrization is an error that names it.
Arrays plain_weights(Safetensors state_dict);

}  // namespace neuma::nn
