// Runs the network and the decoder along a spectrogram of any length, a window at a time.
#pragma once

#include <neuma/nn/model.h>
#include <neuma/tasks/beats/decoder.h>
#include <neuma/tasks/beats/features.h>

namespace neuma::beats {

/// Throws unless the model is one of the recipe `beats`.
const nn::Model& network_of(const nn::ModelFile& model);

class Follower {
 public:
  explicit Follower(const nn::Model& network, const DecoderOptions& options = {});

  void push(std::span<const Frame> powers);
  std::vector<Tick> finish();

 private:
  void listen(std::size_t count);

  const nn::Model& network_;
  Decoder decoder_;
  std::vector<Frame> powers_;
  std::size_t heard_ = 0;  // Those of them that are kept only as context.
};

}  // namespace neuma::beats
