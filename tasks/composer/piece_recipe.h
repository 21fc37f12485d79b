#pragma once

#include <neuma/midi/score.h>
#include <neuma/tasks/recipe.h>

namespace neuma::composer {

/// What the composer recipes share: a MIDI file is one sample, and the copies and near copies of a
/// piece are one group, which no split divides.
class PieceRecipe : public Recipe {
 public:
  Json features(const Settings& settings) const override;
  std::span<const std::string_view> endings() const override;
  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool augment) const override;
  train::Dataset load(const DataRequest& request, const Run& run) const override;
  std::vector<bool> copies_in(const train::Dataset& test,
                              const train::Dataset& training) const override;
  std::vector<Prediction> predict(const nn::ModelFile& model, const std::string& path,
                                  const Run& run) const override;

  /// The prediction for a score. It has no label if the score has no material, and is less sure
  /// and unfamiliar if it has little.
  Prediction judge(const nn::ModelFile& model, const midi::Score& piece, const Run& run) const;

  /// The sample for a score that has pitched notes.
  virtual std::vector<float> describe_piece(const midi::Score& score,
                                            const Json& features) const = 0;
};

}  // namespace neuma::composer
