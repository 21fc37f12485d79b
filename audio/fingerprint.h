// What copies of a recording have in common, whatever their format, rate and gain.
// After Haitsma and Kalker, "A highly robust audio fingerprinting system".
//
// E[t][b] is the energy of band b, of 33, around time t. Each 46 ms gives a word, whose bit b says
// whether band b has gained on its neighbour in the last 0.28 s:
//
//     E[t][b] / E[t][b + 1]  >  E[t - 6][b] / E[t - 6][b + 1]
//
// Neither a gain nor an equaliser changes that. Copies differ in few bits, other music in half.
#pragma once

#include <neuma/audio/stft.h>

namespace neuma::audio {

/// The words of a recording. Silence gives zeros.
using Fingerprint = std::vector<std::uint32_t>;

class Fingerprinter {
 public:
  Fingerprinter();

  /// Mono samples at 22,050 Hz, in blocks of any size.
  void push(std::span<const float> samples);
  Fingerprint finish();

 private:
  void analyse_waiting();
  void add_frames(std::span<const float> energies);

  Stft stft_;
  std::vector<float> waiting_;
  std::vector<float> frames_, smoothed_;  // The latest rows of energies.
  Fingerprint words_;
};

}  // namespace neuma::audio
