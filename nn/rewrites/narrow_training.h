#pragma once

#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {

/// In training, a narrow causal network from one channel to one keeps time in the vectors' lanes.
void train_on_lines(Draft& draft);

}  // namespace neuma::nn
