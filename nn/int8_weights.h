// Quantization of weights to 8 bits. Each output's weights become whole numbers from -127 to 127,
// times a scale of their own. Weights that are already such numbers keep their bits.
#pragma once

#include <neuma/nn/graph.h>
#include <neuma/nn/safetensors.h>

namespace neuma::nn {

/// In memory a matrix has the layout of kernels/int8.h or, if it is several `groups`, that of
/// kernels/quantized.h. These give its size in floats, and convert from and to the file's layout.
std::size_t int8_size(const Parameter& matrix);
void store_int8(const Parameter& matrix, std::span<const float> values, float* memory);
Tensor fetch_int8(const Parameter& matrix, const float* memory);

/// A file holds each 8-bit matrix of a graph as I8, and its scales as "NAME_scale". These convert
/// from and to floats.
Arrays quantized(const Graph& graph, const Arrays& floats);
Arrays dequantized(const Graph& graph, const Arrays& stored);

}  // namespace neuma::nn
