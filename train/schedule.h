#pragma once

#include <cstddef>

namespace neuma::train {

/// How the learning rate changes during a fit: a factor on the optimizer's own.
struct Schedule {
  enum class Kind {
    constant,
    cosine,  // Down to `floor` along half a cosine.
    linear,  // Down to `floor` along a line.
    plateau  // Times `factor`, down to `floor`, after `patience` epochs without a better validation
             // loss.
  };

  Kind kind = Kind::constant;
  std::size_t warm_up = 0;  // Steps over which the rate first rises from zero.
  double floor = 0;
  double factor = 0.5;
  std::size_t patience = 5;
  double hold = 0;  // The share of the steps at the full rate, before a cosine or line begins.

  /// The factor for step `step`, from 0, of `total`, after so many reductions at plateaus.
  double rate_scale(std::size_t step, std::size_t total, std::size_t reductions) const;
};

}  // namespace neuma::train
