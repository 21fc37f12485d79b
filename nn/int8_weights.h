// Quantization of weights to 8 bits. Each output's weights become whole numbers from -127 to 127,
// times a scale of their own. Weights that are already such numbers keep their bits.
#pragma once

#include <neuma/nn/graph.h>
#include <neuma/nn/safetensors.h>

namespace neuma::nn {

/// Between floats in the file's layout and the memory of kernels/int8.h.
void store_int8(const Shape& shape, std::span<const float> values, float* memory);
Tensor fetch_int8(const Shape& shape, const float* memory);

/// A file holds each 8-bit matrix of a graph as I8, and its scales as "NAME_scale". These convert
/// from and to floats.
Arrays quantized(const Graph& graph, const Arrays& floats);
Arrays dequantized(const Graph& graph, const Arrays& stored);

}  // namespace neuma::nn
