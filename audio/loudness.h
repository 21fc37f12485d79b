// Integrated loudness by ITU-R BS.1770, "Algorithms to measure audio programme loudness and
// true-peak audio level", as EBU R 128 and streaming services use it.
//
// Each channel passes the K filter: a shelf of +4 dB for the treble, and a high-pass at 38 Hz. With
// z the weighted sum of the channels' mean squares, loudness is -0.691 + 10 log10 z, in LUFS. It is
// taken over the blocks of 0.4 s, 0.1 s apart, that lie above -70 LUFS, and less than 10 LU under
// the loudness of all such blocks.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace neuma::audio {

/// It keeps one number for each 0.1 s.
class LoudnessMeter {
 public:
  /// Four to eight channels are taken for quad, 5.0, 5.1, 6.1 and 7.1, in WAV's order.
  LoudnessMeter(int rate, int channels);

  /// Takes whole frames, channels interleaved, full scale at -1 and 1.
  void push(std::span<const float> samples);
  /// None for silence, and for under 0.4 s.
  std::optional<double> lufs() const;

 private:
  struct Channel {
    double weight = 1, squares = 0;
    std::array<double, 4> state{};  // Two numbers for each stage.
  };

  void filter(const float* samples, std::size_t frames, std::size_t first_channel);

  std::array<double, 3> shelf_b_{};
  std::array<double, 2> shelf_a_{}, high_pass_a_{};
  std::size_t count_;
  std::vector<Channel> channels_;  // An even number: a spare one has no weight.
  std::size_t step_, filled_ = 0;  // The frames in 0.1 s, and of the current step so far.
  std::vector<double> steps_;      // z of each step.
};

}  // namespace neuma::audio
