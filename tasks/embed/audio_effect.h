// Plays sound through a network that gives sound, such as the capture of an amplifier.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::embed {

struct AudioEffectOptions {
  int rate = 48000;  // The host's, in Hz.
  int channels = 1;
};

/// A model of one channel plays each channel on its own. If its `info` has another "sample_rate",
/// the sound is resampled on the way in and out. After construction, nothing allocates, locks or
/// calls the system. However the sound is cut into blocks, the result has the same bits.
class AudioEffect {
 public:
  AudioEffect(nn::Model model, const AudioEffectOptions& options);
  AudioEffect(AudioEffect&&) noexcept;
  AudioEffect& operator=(AudioEffect&&) noexcept;
  ~AudioEffect();

  /// Takes any number of whole frames, channels interleaved, and gives as many. `out` may be `in`,
  /// if both have the same channels. A sample that is not finite counts as silence.
  void process(std::span<const float> in, std::span<float> out);

  /// The frames by which the output lags: none for a causal model at the host's rate.
  std::size_t latency() const;
  int output_channels() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace neuma::embed
