// Matrix scaling: a multinomial logistic regression from a classifier's held-out outputs f to the
// classes. It calibrates softmax(W f + b), and learns which outputs speak for another class. A
// Gaussian prior draws W towards a multiple of the identity, which is temperature scaling, so a few
// rows do no harm.
#pragma once

#include <neuma/nn/tensor.h>

namespace neuma::nn {

class MatrixScaling {
 public:
  /// Both are [rows, classes]. A row of `classes` has a 1 for each class that the row may have.
  /// Where it has none, the right probabilities are equal ones. The search for the temperature
  /// starts from logits of `sharpness` times the outputs.
  MatrixScaling(const Tensor& outputs, const Tensor& classes, float sharpness);

  Tensor logits(const Tensor& outputs) const;
  Tensor probabilities(const Tensor& outputs) const;

 private:
  Tensor weights_;  // [classes, classes + 1]: W, and then b.
};

}  // namespace neuma::nn
