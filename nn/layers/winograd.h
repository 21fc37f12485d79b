// A convolution of width 3 with four products for every two outputs, in place of six (Lavin and
// Gray, "Fast Algorithms for Convolutional Neural Networks"). Outputs t and t + 1 read the steps
// d0 to d3, and the taps are W0 to W2:
//
//     m0 = (d0 - d2) W0                    m1 = (d1 + d2) (W0 + W1 + W2) / 2
//     m3 = (d1 - d3) W2                    m2 = (d2 - d1) (W0 - W1 + W2) / 2
//
//     y[t] = m0 + m1 + m2                  y[t + 1] = m1 - m2 - m3
//
// So m_j = v_j U_j, where v mixes the steps, U mixes the taps, and y mixes the m. The backward pass
// applies the transposes of the three mixes. It rounds differently from the plain sum, so only
// training uses it: in inference, a sample's bits must not depend on its batch.
#pragma once

#include <neuma/nn/layer.h>
#include <neuma/nn/layers/window.h>

namespace neuma::nn {

/// The floats of `Pass::saved` and `Backward::scratch` that it would take; none if the layer never
/// uses it.
Needs winograd_needs(const Pass& pass, const Window& window);
/// Whether this pass is large enough to gain from it.
bool winograd_pays(const Pass& pass, const Window& window);

struct Winograd {
  void (*forward)(const Pass& pass, const Window& window);
  void (*backward)(const Pass& pass, const Window& window, Backward& gradients);
};

extern const Winograd winograd;

}  // namespace neuma::nn
