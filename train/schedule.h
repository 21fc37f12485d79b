#pragma once

#include <cstddef>

namespace neuma::train {

/// How the learning rate changes during a fit, as a share of the optimizer's own: the pace.
struct Schedule {
  enum class Kind {
    constant,
    cosine,  // Down to `floor` along half a cosine.
    linear,  // Down to `floor` along a line.
    plateau  // Times `factor`, down to `floor`, after `patience` epochs without a better validation
             // loss.
  };

  Kind kind = Kind::constant;
  std::size_t warm_up = 0;  // Steps over which the pace first rises from zero.
  double floor = 0;
  double factor = 0.5;
  std::size_t patience = 5;
  double hold = 0;  // The share of the steps that pass at full pace before a cosine or line begins.

  /// The pace of step `step`, from 0, of `total`, after so many cuts at plateaus.
  double pace(std::size_t step, std::size_t total, std::size_t cuts) const;
};

}  // namespace neuma::train
