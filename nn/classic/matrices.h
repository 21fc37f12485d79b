// Dense linear algebra in floats for the classic learners. All of it comes down to the products of
// points.h, and so has the same bits on every CPU.
#pragma once

#include <neuma/nn/tensor.h>

namespace neuma::nn {

Tensor transposed(const Tensor& x);
/// a b^T: the dot product of each row of a with each row of b.
Tensor dots(const Tensor& a, const Tensor& b);
/// a b
Tensor product(const Tensor& a, const Tensor& b);
/// x becomes x w^T, for a square w, with no second copy of x.
void transform_rows(Tensor& x, const Tensor& w);
/// x^T x. Only its lower triangle is complete.
Tensor gram(const Tensor& x);
/// The inverse W of the Cholesky factor of A = a + shift I, so that A^-1 = W^T W, and W whitens
/// rows whose covariance is A. `a` is positive semi-definite, and only its lower triangle is read.
Tensor inverse_factor(const Tensor& a, float shift);

}  // namespace neuma::nn
