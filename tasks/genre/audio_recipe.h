// What the recipes for audio share.
#pragma once

#include <neuma/tasks/genre/blocks.h>
#include <neuma/tasks/recipe.h>

namespace neuma::genre {

inline constexpr Setting threshold_setting = Setting::real(
    "threshold", 0, "count a label only if it alone scores above this; 0 takes the largest", 0, 1);

class AudioRecipe : public Recipe {
 public:
  std::span<const std::string_view> endings() const override;
  std::vector<Setting> scoring_settings() const override { return {threshold_setting}; }
  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool augment) const final;
  /// In data to train on, the copies of a recording are grouped. What is not music is left out,
  /// unless the data is about such sounds: drum hits, say, or spoken words.
  train::Dataset load(const DataRequest& request, const Run& run) const final;
  std::vector<bool> copies_in(const train::Dataset& test,
                              const train::Dataset& training) const final;
  /// The scores of a short block lie nearer to equal ones; see confidence.h.
  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& run) const final;
  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& run) const final;
  Json annotate(const nn::ModelFile& model, const train::Dataset& file) const final;

 protected:
  using ClipSink = FunctionRef<void(const audio::Block&, std::vector<float> x, bool augmented)>;
  /// Hands over the samples of each block of a recording.
  virtual void listen(Player play, const audio::GateOptions& gate, bool augment,
                      ClipSink take) const = 0;
  /// The model's own outputs, a row for each sample.
  virtual nn::Tensor outputs(const nn::ModelFile& model, const train::Dataset& data,
                             const Run& run) const {
    return Recipe::score(model, data, run);
  }
  /// What a model records about its inputs.
  Json features_named(std::string_view kind) const;
};

}  // namespace neuma::genre
