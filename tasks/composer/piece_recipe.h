#pragma once

#include <neuma/midi/score.h>
#include <neuma/tasks/explainer.h>

namespace neuma::composer {

/// What the composer recipes share: a MIDI file is one sample, and the copies and near copies of a
/// piece are one group, which no split divides.
class PieceRecipe : public Recipe, public Explainer {
 public:
  Json features(const Settings& settings) const override;
  std::span<const std::string_view> endings() const override;
  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool augment) const override;
  train::Dataset load(const DataRequest& request, const Run& run) const override;
  /// A piece has no label if it has no material, and is less sure and unfamiliar if it has little.
  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& run) const override;
  /// What `predict` is less sure than the learner is credited to one more feature, so that the
  /// values still add up to its scores.
  void amend(const nn::ModelFile& model, const Run& run,
             explain::Explanation& result) const override;

  /// The sample for a score that has pitched notes.
  virtual std::vector<float> describe_piece(const midi::Score& score,
                                            const Json& features) const = 0;
};

}  // namespace neuma::composer
