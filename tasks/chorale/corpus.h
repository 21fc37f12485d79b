// What the four-voice recipes share: reading a corpus, splitting it, and the score.
#pragma once

#include <neuma/tasks/chorale/grid.h>
#include <neuma/tasks/recipe.h>

namespace neuma::chorale {

/// A sample is a whole piece. The data is divided and mixed as tasks/parts.h says.
class CorpusRecipe : public Recipe {
 public:
  std::span<const std::string_view> endings() const override;
  Json features(const Settings& settings) const override;
  nn::Shape shape(const Json& features) const override;
  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool augment) const override;
  train::Dataset load(const DataRequest& request, const Run& run) const override;

  /// For each piece and voice, sums over its steps, from which `evaluate` takes `nll`: the mean of
  /// -ln p(symbol | all other symbols) over every voice and step (the pseudo-likelihood).
  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& run) const override;
  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& run) const override;
  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& run) const override;
};

struct Corpus {
  std::vector<Grid> training, validation;  // The latter may be empty.
  Ranges ranges;                           // Of the former.

  explicit Corpus(const train::Dataset& data);
};

}  // namespace neuma::chorale
