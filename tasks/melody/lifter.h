// Lifts the tune out of a strand that also accompanies it, such as a piano part. Small networks
// judge each note in turn: the first starts from the skyline, and the next from its answers.
#pragma once

#include <neuma/nn/model.h>
#include <neuma/tasks/melody/texture.h>

namespace neuma::melody {

struct Lifter {
  static constexpr std::size_t pass_count = 2, hidden = 32;
  static constexpr std::size_t weight_count =
      (Texture::feature_count + 1) * hidden + 2 * hidden + 2;

  /// One pass, untrained. It gives each note's probabilities of [accompaniment, tune].
  static nn::Model network();
  /// In the order of `lifter_weights`.
  static std::vector<float> weights_of(const nn::Model& pass);
  static const Lifter& shipped();

  std::vector<float> beliefs(const Texture& texture) const;
  /// One note at a time, with the tune's rests. A single line stays whole.
  Notes lift(const Notes& notes, int ppq) const;

  std::vector<nn::Model> passes;
};

/// In thousandths. examples/melody_line prints them.
extern const std::int16_t lifter_weights[Lifter::pass_count][Lifter::weight_count];

}  // namespace neuma::melody
