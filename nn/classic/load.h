#pragma once

#include <neuma/nn/predictor.h>

#include <memory>

namespace neuma::nn {

/// The classic learner that `part` holds, checked; null if its kind is none of theirs.
std::unique_ptr<Predictor> load_classic(const Part& part);

}  // namespace neuma::nn
