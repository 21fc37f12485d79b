// From the network's activations to a train of beats, by the Viterbi algorithm.
//
// A state is a beat at time t, d after the one before it. With p the activation, a path scores
//
//     ln(p(t) / usual(t)) + tempo_weight d ln P(tempo d) - min(stiffness |ln(d / d')|, jump)
//
// for each beat, where d' is the interval before d, and usual(t) is the mean of p nearby plus some
// deviations. Where p is flat, no tempo is better than another.
#pragma once

#include <neuma/tasks/beats/network.h>

#include <vector>

namespace neuma::beats {

struct DecoderOptions {
  float stiffness = 60, jump = 15;
  float tempo_weight = 0.75F;  // For each second.
  float deviations = 1.2F, most_usual = 0.5F;
};

/// A beat of the path, which also ticks on through silence.
struct Tick {
  double time = 0;     // In seconds.
  float strength = 0;  // The activation at the beat.
  /// The activation in the whole interval around it, as a share of one clear beat's. It is near 1
  /// in music, even where the network cannot tell when the beat falls.
  float presence = 0;
  float downbeat = 0;    // The probability.
  float loudness = 0;    // Against the seconds around it.
  float weight = 0;      // The sum of the loudness of its frames.
  float brightness = 0;  // Of its loudest frame.
};

/// It decides a beat once it has seen 30 s beyond it, so its memory is bounded.
class Decoder {
 public:
  explicit Decoder(const DecoderOptions& options = {}) : options_(options) {}

  /// For each frame, `loudness` is from `describe`, and `brightness` is the centre of its power, in
  /// bands.
  void push(std::span<const Activation> frames, std::span<const float> loudness,
            std::span<const float> brightness);
  std::vector<Tick> finish();

 private:
  std::vector<float> usual(std::size_t reach) const;
  std::vector<int> best_path() const;
  Tick tick_at(int step, int interval) const;
  void decide(std::size_t frames);

  DecoderOptions options_;
  std::vector<Activation> frames_;
  std::vector<float> loudness_, brightness_;
  std::size_t dropped_ = 0;  // The frames before those.
  /// The last decided beat, in steps within `frames_`, and its tempo. It is -1 at the start.
  int anchor_ = -1, anchor_state_ = 0;
  std::vector<Tick> ticks_;
};

}  // namespace neuma::beats
