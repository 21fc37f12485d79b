// What a recipe can tell about its models beyond their scores, for `explain`, `inspect` and the
// reports. A recipe that has something to tell derives from this class too.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::explain {
struct Explanation;
}

namespace neuma {

class Explainer {
 public:
  using Samples = std::span<const std::span<const float>>;

  virtual ~Explainer() = default;

  /// What `train` and `inspect` say about a model, such as its coefficients.
  virtual std::string describe(const nn::ModelFile& /*model*/) const { return ""; }
  /// Whether the file with these samples is unlike the training data; null if it cannot tell.
  virtual Json is_unfamiliar(const nn::ModelFile& /*model*/, Samples /*file*/) const { return {}; }
  /// That, for each source with samples in `data`.
  std::vector<Json> unfamiliar_sources(const nn::ModelFile& model,
                                       const train::Dataset& data) const;

  /// What `explain` shares a score out among.
  enum class Subject {
    none,
    files,     // The channels of what `read` gives, once `name_features` has named them.
    evidence,  // The terms, [groups, labels], that `name_features` makes of it. They sum to logits.
    rows       // The channels of `read_rows`, which go straight to the model's first part.
  };
  virtual Subject subject() const { return Subject::none; }
  /// Sets the data's `columns`. Neighbours of one name are one feature.
  virtual void name_features(const nn::ModelFile& /*model*/, train::Dataset& /*data*/) const {}
  virtual train::Dataset read_rows(const nn::ModelFile& /*model*/,
                                   std::span<const train::LabelledFile> /*files*/,
                                   const Run& /*run*/) const {
    return {};
  }
  /// Adds whatever `predict` takes from a file besides its samples.
  virtual void amend(const nn::ModelFile& /*model*/, const Run& /*run*/,
                     explain::Explanation& /*explanation*/) const {}
};

/// The recipe itself, or one with nothing to tell.
const Explainer& explainer_of(const Recipe& recipe);

}  // namespace neuma
