// What the recipes for audio share.
#pragma once

#include <neuma/audio/stream.h>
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
  /// In data to train on, the copies of a recording are grouped.
  train::Dataset load(const DataRequest& request, const Run& run) const final;
  std::vector<bool> copies_in(const train::Dataset& test,
                              const train::Dataset& training) const final;
  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& run) const final;
  Json annotate(const nn::ModelFile& model, const train::Dataset& file) const final;

 protected:
  /// The samples of a file. `also` gets its sound, in mono at 22,050 Hz.
  virtual std::vector<train::Clip> listen(const std::string& path, bool augment,
                                          audio::Sink also) const = 0;
  /// What a model records about its inputs.
  Json features_named(std::string_view kind) const;
};

}  // namespace neuma::genre
