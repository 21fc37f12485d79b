// The discrete Fourier transform of real values, for any length, in N log N time.
#pragma once

#include <neuma/audio/kernels.h>

#include <span>
#include <vector>

namespace neuma::audio {

inline constexpr std::size_t largest_fft = 1 << 20;

/// The tables for one length. To transform many frames, use `Stft`.
class Fft {
 public:
  explicit Fft(std::size_t size);

  /// X[k] = sum over n of x[n] e^(-2 pi i k n / size) for k = 0 .. size/2: the real part of each,
  /// then the imaginary. A shorter x is padded with zeros.
  std::vector<float> transform(std::span<const float> x) const;
  FftTables tables() const;

 private:
  void prepare_chirp();

  std::size_t size_, points_, length_;
  std::vector<std::uint8_t> radices_;
  std::vector<std::uint32_t> places_;
  std::vector<float> roots_, split_roots_, chirp_, chirp_spectrum_;
};

}  // namespace neuma::audio
