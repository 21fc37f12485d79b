// Out-of-distribution detection for a class that lies among the known ones, as a new genre does.
// It has two weak signs: no label scores much, and the kernel ridge has no centres close by.
//
//     doubt = -ln(best score) - weight closeness
//
// The weight gives both the same deviation over held-out samples, and one in thirty of those is
// over the limit.
//
// A model that learned "none of these" has centres close to such sound, and says so by nearly equal
// scores. There the lowest hundredth of the best scores is doubtful at any closeness, and counts
// among the one in thirty.
#pragma once

#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/nn/model_file.h>

namespace neuma::train {

class Doubt {
 public:
  /// Stores the limit in a model whose first part is a `KernelRidge`. `scores` and `closeness` have
  /// a row for each held-out sample. With too few of them, it stores nothing.
  static void learn(nn::ModelFile& model, const nn::Tensor& scores, const nn::Tensor& closeness,
                    bool has_others = false);
  static bool is_in(const nn::ModelFile& model);
  explicit Doubt(const nn::ModelFile& model);

  /// Whether the one sample in `x`, to which the model gave `scores`, is over the limit.
  bool is_doubtful(const nn::Tensor& x, std::span<const float> scores) const;

 private:
  std::shared_ptr<const nn::KernelRidge> ridge_;
  float weight_, limit_, most_surprise_;
};

}  // namespace neuma::train
