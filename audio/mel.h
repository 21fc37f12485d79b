// Mel spectrograms and mel-frequency cepstral coefficients, equal to librosa's.
#pragma once

#include <neuma/audio/reader.h>
#include <neuma/audio/stft.h>

#include <vector>

namespace neuma::audio {

/// The defaults are librosa's, whose names are in the comments.
struct MelOptions {
  int rate = 22050;             // sr
  std::size_t fft_size = 2048;  // n_fft
  std::size_t hop = 512;        // hop_length
  std::size_t bands = 128;      // n_mels
  double lowest = 0;            // fmin
  double highest = 0;           // fmax; zero is half the rate.

  /// Throws unless they make sense together, and have room for so many MFCCs.
  void check(std::size_t coefficients = 1) const;
  /// The window and the bands, for an `Stft` on samples as they come.
  StftOptions stft() const;
};

/// Powers, [frames, bands]. Frame t has a Hann window centred on sample t x hop, with silence
/// beyond both ends of the signal. The bands are triangles of equal area on Slaney's mel scale.
std::vector<float> mel_spectrogram(std::span<const float> samples, const MelOptions& options = {});
/// The same for a recording, mixed down and resampled. `sink` gets a few rows at a time.
void stream_mel(Reader&& reader, const MelOptions& options, Sink sink);

/// 10 log10(power), raised to at least -100 dB and to within 80 dB of the `largest` power.
void to_decibels(std::span<float> powers, float largest);

/// The first `count` rows of the orthonormal DCT-II of `size` points, [count, size].
std::vector<float> cosine_basis(std::size_t count, std::size_t size);

/// [frames, count]: the cosine transform of each row of a mel spectrogram, in decibels.
std::vector<float> mfcc(std::vector<float> mel, std::size_t bands, std::size_t count = 20);
/// The same for a recording. The floor depends on its loudest moment, so the rows come at its end.
void stream_mfcc(Reader&& reader, const MelOptions& options, std::size_t count, Sink sink);

}  // namespace neuma::audio
