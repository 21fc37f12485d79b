// A network from sound to sound at its own rate, whether it streams or runs on windows.
#pragma once

#include <neuma/audio/stream.h>
#include <neuma/nn/model.h>

namespace neuma::embed {

class SoundNetwork {
 public:
  static constexpr std::size_t block = 256;
  /// The frames that a network of any length gets at once, if it cannot stream.
  static constexpr std::size_t window = 1 << 16;

  /// Throws unless the model takes sound and gives sound. It must outlive the result.
  static std::unique_ptr<SoundNetwork> of(const nn::Model& model);
  virtual ~SoundNetwork() = default;

  /// Takes up to `block` frames, interleaved, and hands on those that they complete.
  virtual void push(std::span<const float> frames, audio::Sink sink) = 0;

  std::size_t inputs = 1, outputs = 1;  // Channels.
  std::size_t backlog = 0;              // The most frames that it has taken and not given yet.
};

}  // namespace neuma::embed
