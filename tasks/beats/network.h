// A temporal convolutional network that tells, for each frame, whether a beat falls there, whether
// that would be a downbeat, and the tempo.
#pragma once

#include <neuma/nn/graph.h>
#include <neuma/nn/loss.h>

#include <array>

namespace neuma::beats {

/// An output depends on the features of so many frames to either side.
inline constexpr std::size_t network_reach = 510;
inline constexpr double slowest_tempo = 40, fastest_tempo = 230;

/// A frame's logits, probabilities or targets. A negative target is unknown.
struct Activation {
  float beat = 0, downbeat = 0;
  std::array<float, 30> tempo{};  // From the slowest to the fastest, in equal ratios.
};
inline constexpr std::size_t output_count = sizeof(Activation) / sizeof(float);

/// The target `beat` is a Gaussian around each beat, whose deviation is so many frames. Its centre
/// thus gives the time to less than a frame.
inline constexpr double beat_width = 1.3;

/// Where a tempo lies among `Activation::tempo`.
double tempo_bin(double tempo);

nn::Graph network(std::size_t channels);

/// Binary cross-entropy on the targets that are known, in which the many tempos count for less.
class BeatLoss final : public nn::Loss {
 public:
  std::string_view kind() const override { return "masked binary cross-entropy"; }
  Link link() const override { return Link::sigmoid; }
  nn::MeanLoss compute(const nn::LossPass& pass) const override;
};

}  // namespace neuma::beats
