// Open-set recognition: a classifier that can answer "none of these", having learned from examples
// of other things (outlier exposure). Whatever the learner, it gives a sample K + 1 logits: one for
// each label, and a last one, g, from a second model that tells the others from all the labels.
//
//     excess = g - (best label's logit) / 2 - (that label's limit)
//     q      = sigmoid(slope excess), the chance of none of these
//     scores = (1 - q) softmax(sharpness logits) + q / K
//
// A sample with an excess above zero is unfamiliar. Its scores keep their order, and none is much
// over a half. The limits, the slope and the sharpness (temperature scaling) are calibrated on
// logits that were held out.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/train/dataset.h>

namespace neuma::train {

/// Takes a label out of the data's labels. Its samples stay, with `no_label` and as augmented ones:
/// they are trained on, and never scored.
void set_aside_as_others(Dataset& data, std::string_view label);
/// The reverse, with the others as the last class.
Dataset with_others_as_class(Dataset data, std::string label);

class OpenSet {
 public:
  /// `logits` is [samples, K + 1], and the others have the class K.
  OpenSet(const nn::Tensor& logits, std::span<const int> classes);
  static bool is_in(const nn::ModelFile& model);
  explicit OpenSet(const nn::ModelFile& model);
  void store(nn::ModelFile& model) const;

  float sharpness() const { return sharpness_; }
  bool is_other(std::span<const float> logits) const { return excess(logits) > 0; }
  /// Writes K scores.
  void score(std::span<const float> logits, std::span<float> scores) const;

 private:
  float excess(std::span<const float> logits) const;
  void set_limits(const nn::Tensor& logits, std::span<const int> classes);
  double loss(const nn::Tensor& logits, std::span<const int> classes) const;

  std::vector<float> limits_;
  float slope_ = 1, sharpness_ = 1;
};

}  // namespace neuma::train
