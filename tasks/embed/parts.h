// What export and the streams ask of a model file.
#pragma once

#include <neuma/nn/model.h>
#include <neuma/nn/model_file.h>

namespace neuma::embed {

/// "ridge (kernel_ridge), ..."
std::string list_parts(const nn::ModelFile& model);
/// The part of that name or, without a name, the only network or discriminant. A discriminant
/// becomes a dense layer and a softmax.
nn::Model network_of(const nn::ModelFile& model, std::string_view part = "");
/// Throws unless a part is a network, which alone can have smaller weights.
void require_network(const nn::ModelFile& model);
/// A copy whose networks have 8-bit matrices.
nn::ModelFile with_int8(const nn::ModelFile& model);

/// The names of the scores: the labels or, for regression, the targets. None if it has neither.
std::vector<std::string> score_names(const nn::ModelFile& model);
/// Throws unless that many outputs score the labels: one for each, or one for two.
void check_outputs(std::size_t outputs, std::size_t labels);

}  // namespace neuma::embed
