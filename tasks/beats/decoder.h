// From the network's activations to a train of beats, by the Viterbi algorithm.
//
// A state is a beat at time t, d after the one before it. With p the activation, a path scores
//
//     ln(p(t) / usual(t)) + tempo_weight d ln P(tempo d) - min(stiffness |ln(d / d')|, jump)
//
// for each beat, where d' is the interval before d, and usual(t) is the mean of p nearby plus a
// part of its deviation. Where p is flat, no tempo is better than another.
#pragma once

#include <neuma/tasks/beats/network.h>

#include <vector>

namespace neuma::beats {

struct DecoderOptions {
  float stiffness = 80, jump = 15;
  float tempo_weight = 0.5F;  // For each second.
  float deviations = 1.4F;
};

/// A beat of the path, which also ticks on through silence.
struct Tick {
  double time = 0;     // In seconds.
  float strength = 0;  // The activation at the beat.
  /// The activation in the whole interval around it, as a share of one clear beat's. It is near 1
  /// in music, even where the network cannot tell when the beat falls.
  float presence = 0;
  float downbeat = 0;  // The probability.
  float loudness = 0;  // Against the seconds around it.
};

/// It decides a beat once it has seen 30 s beyond it, so its memory is bounded.
class Decoder {
 public:
  explicit Decoder(const DecoderOptions& options = {}) : options_(options) {}

  /// `loudness` has a value for each frame, from `describe`.
  void push(std::span<const Activation> frames, std::span<const float> loudness);
  std::vector<Tick> finish();

 private:
  std::vector<float> salience() const;
  std::vector<int> best_path() const;
  Tick tick_at(int step, int interval) const;
  void decide(std::size_t frames);

  DecoderOptions options_;
  std::vector<Activation> frames_;
  std::vector<float> loudness_;
  std::size_t dropped_ = 0;  // The frames before those.
  /// The last decided beat and the interval before it, in steps within `frames_`; -1 at the start.
  int anchor_ = -1, anchor_interval_ = 0;
  std::vector<Tick> ticks_;
};

}  // namespace neuma::beats
