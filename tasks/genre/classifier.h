// Kernel ridge for classes, calibrated on what it would say of each artist if it had not heard
// them.
#pragma once

#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/train/dataset.h>

namespace neuma::genre {

struct Classifier {
  nn::KernelRidge ridge;
  /// Each sample's scores and closeness without its group. Empty for very little data.
  nn::Tensor scores, closeness;
};

/// `x` has a row for each sample of `data`, whose labels may be broad (train/broad_labels.h).
Classifier fit_classifier(const nn::Tensor& x, const train::Dataset& data,
                          const nn::KernelRidgeOptions& options);

}  // namespace neuma::genre
