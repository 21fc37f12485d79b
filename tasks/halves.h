#pragma once

#include <neuma/nn/model_file.h>

namespace neuma {

/// The model as a file in half precision would give it back, whatever layers it has.
nn::ModelFile in_half_precision(const nn::ModelFile& model);
/// In 16 bits if `train --half` saved it so, and nothing is lost by that.
std::string bytes_as_saved(const nn::ModelFile& model);

}  // namespace neuma
