// Mixes channels to their mean, after turning over any that would cancel the others.
//
// Each channel is compared with the mix of those before it. It is turned over while their
// correlation is more negative than chance explains: -0.98 in the first instant, -0.25 after a
// second, -0.1 after six. Ordinary stereo thus gives exactly its mean, and stereo in opposite phase
// what it would have given in phase.
#pragma once

#include <neuma/base/function_ref.h>

#include <span>
#include <vector>

namespace neuma::audio {

/// After construction nothing allocates, and any cutting into pushes gives the same bits.
class Downmix {
 public:
  using Sink = FunctionRef<void(std::span<const float>)>;

  Downmix(int rate, std::size_t channels);

  /// Takes whole frames, channels interleaved. Of several channels, up to 299 frames wait.
  void push(std::span<const float> samples, Sink sink);
  /// Ends the signal, and starts a new one.
  void finish(Sink sink);

 private:
  /// Sums over the last few seconds, of a channel x and the mix m of those before it.
  struct Polarity {
    double mm = 0, xx = 0, mx = 0;
    double squared_energies = 0;  // Of each chunk's mm + xx.
    bool is_inverted = false;
  };

  void follow_polarities();
  void mix(Sink sink);

  std::size_t channels_;
  double chunk_seconds_;
  std::vector<Polarity> polarities_;
  std::vector<float> waiting_;
  std::size_t filled_ = 0;
};

}  // namespace neuma::audio
