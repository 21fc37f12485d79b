// The networks that capture amplifiers and pedals. They take samples, [any_length, 1], and give
// samples.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

/// A run of residual layers, one for each dilation. NAM's standard WaveNet has two, of 16 and of 8
/// channels, with the dilations 1, 2, 4, ..., 512.
struct WaveNetArray {
  std::size_t channels;
  std::vector<std::size_t> dilations;
  std::size_t width = 3;
};

/// An array starts with x = dense(x), and ends with skip = dense(skip). Each of its layers computes
///
///     z = tanh(conv(x) + dense(input))    skip += z    x += dense(z)
///
/// The last skip is the output. Wright, Damskagg, Juvela and Valimaki, "Real-Time Guitar Amplifier
/// Emulation with Deep Learning".
Graph wavenet_graph(const std::vector<WaveNetArray>& arrays);
/// LSTMs in a row, and a dense layer.
Graph lstm_graph(std::size_t units, std::size_t layers = 1);

/// The same network, but its first step goes on from a long silence and not from a state of zeros.
/// Its LSTMs hear `steps` of that silence. The start becomes part of the weights, so it holds in
/// sessions, streams, files and firmware alike.
Model start_from_silence(const Model& model, std::size_t steps);

}  // namespace neuma::nn
