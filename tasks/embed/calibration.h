// 8-bit activations for a saved model, with their ranges measured on files.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/train/monitor.h>

namespace neuma::embed {

/// A copy of a model that is one network, as `nn::with_int8_activations` makes it. `data` is a
/// folder or a file that the model's recipe reads, such as its training data. Labels are not
/// needed.
nn::ModelFile calibrated(const nn::ModelFile& model, const std::string& data,
                         train::Monitor& monitor = train::Monitor::silent());

}  // namespace neuma::embed
