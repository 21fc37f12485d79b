// The files of Neural Amp Modeler: JSON with a network's sizes and one flat list of its weights.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

/// A network from samples to samples, [any_length, 1], which starts as if it had heard silence for
/// long. Of a container it is the largest model. Its `info` has "sample_rate", and the file's
/// metadata as "nam". A feature that we lack is an error that names it.
Model from_nam(std::string_view text);
/// Errors start with the path.
Model load_nam(const std::string& path);

/// The text of a .nam file, with "sample_rate" and "nam" from the model's `info`. The graph must be
/// an LSTM or a WaveNet without gates, as amp_models.h and `from_nam` make them.
std::string to_nam(const Model& model);

}  // namespace neuma::nn
