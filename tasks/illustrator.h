// A recipe with figures of its own for the report of `train` and `eval` derives from this class
// too.
#pragma once

#include <neuma/tasks/experiment.h>
#include <neuma/train/report/page.h>

namespace neuma {

class Illustrator {
 public:
  virtual void illustrate(train::Page& page, const nn::ModelFile& model,
                          const train::Dataset& test) const = 0;

 protected:
  ~Illustrator() = default;
};

/// After cross-validation there are none, since the model has learned from all the data.
inline void add_illustrations(train::Page& page, const Recipe& recipe, const Outcome& outcome) {
  const auto* own = dynamic_cast<const Illustrator*>(&recipe);
  if (own != nullptr && outcome.model && outcome.test.size() > 0 &&
      !outcome.protocol.ends_with(" folds"))
    own->illustrate(page, *outcome.model, outcome.test);
}

}  // namespace neuma
