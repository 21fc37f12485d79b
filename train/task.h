// What a model learns of each file: one class, any number of tags (multi-label classification), or
// numbers (regression).
//
// For tags and numbers a data set has no `labels`. Its feature settings say what it "learns" and
// give the names of the "targets", and each sample has their values as `y`: for a tag, 0 or 1.
#pragma once

#include <neuma/train/metrics.h>

namespace neuma::train {

enum class Task { classes, tags, numbers };

Task task_of(const Json& features);
void record_task(Json& features, Task task, std::span<const std::string> targets);

/// The labels, or else the targets: a name for each output of a model.
std::vector<std::string> output_names(const Dataset& data);

/// [samples, targets]
nn::Tensor targets_of(const Dataset& data);

/// A file has the tags that score above this.
inline constexpr float tag_threshold = 0.5F;
std::vector<std::string> tags_of(std::span<const float> scores, std::span<const std::string> names);

/// One sample for each source, and the mean of its samples' scores.
struct BySource {
  Dataset data;
  nn::Tensor scores;

  BySource(const Dataset& samples, const nn::Tensor& their_scores);
};

/// `auc`, `average_precision` and `macro_f1`: means over the tags that some samples have and others
/// lack. A tag is given where it scores above `threshold`.
Evaluation evaluate_tags(const Dataset& data, const nn::Tensor& scores, double threshold);

}  // namespace neuma::train
