#pragma once

#include <neuma/nn/model_file.h>

namespace neuma {

/// The model as a file in half precision would give it back, whatever layers it has.
nn::ModelFile in_half_precision(const nn::ModelFile& model);

}  // namespace neuma
