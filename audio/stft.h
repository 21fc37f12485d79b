// The short-time Fourier transform: the spectrum of each frame of a signal.
#pragma once

#include <neuma/audio/bands.h>
#include <neuma/audio/fft.h>
#include <neuma/audio/stream.h>
#include <neuma/base/floats.h>

namespace neuma::audio {

/// w[n] = gain (1 - cos(2 pi n / size)) / 2
std::vector<float> hann_window(std::size_t size, double gain = 1);

struct StftOptions {
  std::vector<float> window;  // Its size is a frame's.
  std::size_t fft_size = 0;   // Frames are padded with zeros to this size.
  std::size_t hop = 0;        // From the start of one frame to the next.
  Keep keep = Keep::power;
  Bands bands;  // If there are any, they take the place of the bins.
};

/// Frame t starts at sample t x hop, and yields one row. An incomplete last frame is dropped.
/// After construction, nothing allocates.
class Stft {
 public:
  explicit Stft(StftOptions options);
  Stft(Stft&&) = default;

  std::size_t columns() const { return tables_.columns; }
  std::size_t frames_in(std::size_t samples) const;
  /// A whole signal. `rows` is [frames_in(samples.size()), columns()].
  void transform(std::span<const float> samples, std::span<float> rows);

  /// The same in blocks of any size. `sink` gets up to 16 rows at a time.
  void push(std::span<const float> samples, Sink sink);
  /// Ends the signal, and starts a new one.
  void finish(Sink sink);

  const SpectrumTables& tables() const { return tables_; }

 private:
  void analyse(const float* first, std::size_t frames, float* rows);
  void emit(const float* first, std::size_t frames, Sink sink);

  StftOptions options_;
  Fft fft_;
  SpectrumTables tables_;
  Floats scratch_, waiting_, rows_;
  Framer framer_;
};

}  // namespace neuma::audio
