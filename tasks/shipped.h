// The models that are linked into the program: tasks/NAME/NAME.safetensors.
#pragma once

#include <neuma/nn/model_file.h>

namespace neuma {

std::vector<std::string> shipped_names();
nn::ModelFile load_shipped(std::string_view name);
/// The model file at that path or, if there is none, the shipped model of that name.
nn::ModelFile load_model(const std::string& path_or_name);

}  // namespace neuma
