#pragma once

#include <neuma/nn/model.h>
#include <neuma/nn/model_file.h>

namespace neuma::table {

/// Makes a network from elsewhere a model of the recipe `table`, so that it runs on tables and
/// arrays. Without `columns` it takes theirs in order; without `labels` its outputs are numbers.
nn::ModelFile model_around(const nn::Model& network, std::vector<std::string> columns,
                           const std::vector<std::string>& labels);

}  // namespace neuma::table
