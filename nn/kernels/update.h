#pragma once

namespace neuma::nn {

/// One step of an optimizer, for weights w with gradient g (see optimizer.h):
///
///     g = gradient_scale g + l2 w
///     SGD:   m = beta1 m + g
///            w = keep w - rate m
///     Adam:  m = beta1 m + (1 - beta1) g
///            v = beta2 v + (1 - beta2) g^2
///            w = keep w - rate m / (sqrt(v) + epsilon)
struct Update {
  float *w, *m, *v;  // Laid out alike. `v` is null for SGD.
  float rate, beta1, beta2, epsilon;
  float gradient_scale, l2, keep;
};

}  // namespace neuma::nn
