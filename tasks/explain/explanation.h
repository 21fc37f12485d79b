// Which features a model leans on, over a set of files and for each one.
#pragma once

#include <neuma/tasks/explainer.h>
#include <neuma/train/report/page.h>
#include <neuma/train/shap.h>

namespace neuma::explain {

struct Options {
  /// Samples whose values stand in for hidden features. Null: the mean of the training data.
  const train::Dataset* background = nullptr;
  std::size_t orders = 0;  // Of sampled SHAP. Zero: from 4 to 128, the more the smaller the job.
  std::string only;        // Explains just the inputs whose names end in this.
};

struct Explanation {
  std::vector<std::string> files, features;
  std::vector<Json> unfamiliar;               // For each file, as `predict` says it.
  std::vector<std::string> without_evidence;  // Further files, which get no label.
  std::vector<std::string> outputs;           // The labels, or the targets.
  std::string unit;                           // Of the outputs: "probability", "log odds", "value".
  std::string method;                         // How the SHAP values were found, for people.
  bool exact = false, regression = false;
  bool grouped = false;  // The features are groups of channels, so their `inputs` mean little.

  // A file with several samples gets their means.
  nn::Tensor inputs;  // [files, features]
  nn::Tensor scores;  // [files, outputs]: what the SHAP values add up to.
  train::ShapValues shap;

  std::vector<float> gini;         // For trees only.
  std::vector<float> permutation;  // The fall in accuracy or R^2, if the right answers are known.

  std::span<const float> shap_of(std::size_t file, std::size_t output) const {
    return shap.values.row(file).subspan(output * features.size(), features.size());
  }
  /// Each feature's mean |SHAP value| over the files: for one output, or over all.
  std::vector<float> mean_sizes(std::size_t output) const;
  std::vector<float> mean_sizes() const;
};

/// Throws for a model that cannot be explained, such as one that writes music.
Explainer::Subject subject_of(const nn::ModelFile& model);

/// The samples of the files in a folder that the setting "labels" names.
train::Dataset read_labelled(const nn::ModelFile& model, const std::string& folder, const Run& run);

/// The samples of files, the rows of one table or, for a melody model, the parts of pieces. Answers
/// are known for files in a first-level folder that is named like a label, and for a table that has
/// the target's column.
train::Dataset read_samples(const nn::ModelFile& model, std::vector<train::LabelledFile> files,
                            const Run& run);

/// Neighbouring channels of one name, and a channel at all steps of a sequence, are one feature.
Explanation explain(const nn::ModelFile& model, const train::Dataset& data, const Run& run,
                    const Options& options = {});

/// For one file, the reasons for its answer; for several, the features by importance.
std::string text_of(const Explanation& explanation);
train::Page page_of(const Explanation& explanation);

}  // namespace neuma::explain
