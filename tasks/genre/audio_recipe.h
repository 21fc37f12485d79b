// What the recipes for audio share.
#pragma once

#include <neuma/audio/fingerprint.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/listening.h>

namespace neuma::genre {

inline constexpr Setting threshold_setting =
    Setting::real("threshold", 0,
                  "count a label only if it alone scores above this; 0 takes the largest", 0, 1)
        .for_scoring();

class AudioRecipe : public Recipe, public Explainer {
 public:
  /// See listening.h for the kinds.
  explicit AudioRecipe(std::string_view kind) : kind_(kind) {}

  std::span<const std::string_view> endings() const final { return audio::endings; }
  Json features(const Settings& settings) const override;
  nn::Shape shape(const Json& features) const final { return listening(features).shape; }
  std::vector<train::Clip> read(const std::string& path, const Json& features,
                                bool augment) const final {
    return hear(path, listening(features), augment).clips;
  }
  /// In data to train on, the copies of a recording are grouped. What is not music is left out,
  /// unless the data is about such sounds: drum hits, say, or spoken words.
  train::Dataset load(const DataRequest& request, const Run& run) const override;
  /// The scores of a short block lie nearer to equal ones; see `embed::temper`.
  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& run) const final;
  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& run) const final;
  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& run) const final;
  /// Whether most of its blocks are.
  Json is_unfamiliar(const nn::ModelFile& model, Samples file) const final;
  Subject subject() const final { return Subject::files; }

 protected:
  Listening listening(Json features) const;
  /// The sample for a row of the front end, and then any augmented ones.
  virtual std::vector<std::vector<float>> samples_of(std::span<const float> row,
                                                     const Listening& /*how*/,
                                                     bool /*augment*/) const {
    return {{row.begin(), row.end()}};
  }
  /// The model's own outputs, a row for each sample.
  virtual nn::Tensor outputs(const nn::ModelFile& model, const train::Dataset& data,
                             const Run& run) const {
    return Recipe::score(model, data, run);
  }

 private:
  struct Heard {
    std::vector<train::Clip> clips;
    std::vector<bool> is_music;  // Of each clip.
    audio::Fingerprint fingerprint;
  };

  Heard hear(const Content& input, const Listening& how, bool augment,
             bool fingerprints = false) const;

  std::string_view kind_;
};

}  // namespace neuma::genre
