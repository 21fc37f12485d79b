// The inner loops of audio/, and the constant tables that they work from.
//
// A table here only points at its numbers. `Fft`, `Stft` and `Resampler` compute and own them; in
// firmware they can be constants. Nothing here needs a heap, exceptions or threads.
#pragma once

#include <neuma/base/isa.h>

#include <cstddef>
#include <cstdint>

namespace neuma::audio {

/// The most frames that a kernel transforms at once, one in each lane of a register.
#if defined(__arm__)
inline constexpr std::size_t frames_at_once = 1;
#else
inline constexpr std::size_t frames_at_once = 16;
#endif

/// The largest prime that the FFT splits off directly.
inline constexpr std::size_t largest_radix = 31;

/// For the FFT of `size` real values; spectra.simd.cpp explains the names. A complex number is two
/// floats, the real part first.
struct FftTables {
  std::size_t size;
  std::size_t points;           // M: size / 2, or size if that is odd.
  std::size_t length;           // L: M, or with Bluestein's method a power of two >= 2M - 1.
  const std::uint8_t* radices;  // The factors of L.
  const float* roots;           // [L] e^(-2 pi i n / L)
  const std::uint32_t* places;  // [L] where the passes leave frequency k
  const float* split_roots;     // [M / 2 + 1] e^(-2 pi i k / size) / 2i
  const float* chirp;           // [M] c[n] = e^(-pi i n^2 / M), if L > M
  const float* chirp_spectrum;  // [L] the transform of conj(c), divided by L, if L > M
};

/// Band b is the sum of the bins from `first_bins[b]` on, times the weights from `starts[b]` up to
/// `starts[b + 1]`.
struct BandTables {
  std::size_t count;  // Zero keeps the bins as they are.
  const std::uint32_t* first_bins;
  const std::uint32_t* starts;
  const float* weights;
};

/// What is kept of a bin X: |X|^2, |X|, or its real and imaginary parts.
enum class Keep { power, magnitude, complex };

/// A frame of `frame_size` samples is multiplied by `window`, padded with zeros and transformed.
struct SpectrumTables {
  FftTables fft;
  std::size_t frame_size;
  const float* window;
  Keep keep;
  BandTables bands;
  std::size_t columns;  // Floats that a frame yields.
};

/// The floats of scratch memory that `SpectrumKernels::analyse` needs.
constexpr std::size_t scratch_size(const SpectrumTables& tables,
                                   std::size_t lanes = frames_at_once) {
  const FftTables& fft = tables.fft;
  const std::size_t transform = (fft.length > fft.points ? 4 : 2) * fft.length;
  const std::size_t bins = (fft.size / 2 + 1) * (tables.keep == Keep::complex ? 2 : 1);
  return (transform + bins + tables.bands.count) * lanes;
}

/// Column c of frame f goes to `values[f * frame_step + c * column_step]`.
struct SpectrumOutput {
  float* values;
  std::size_t frame_step, column_step;
};

struct SpectrumKernels {
  /// Frame f starts at `samples[f * hop]`. `scratch` is aligned to 4 x frames_at_once bytes.
  void (*analyse)(const SpectrumTables& tables, const float* samples, std::size_t hop,
                  std::size_t frames, SpectrumOutput output, float* scratch);
};

/// Output n lies at input position n x `down` / `up`. Row p of `filters` is the filter for a
/// position that is p / `phases` past a sample. Where phases < up, neighbouring rows are blended.
struct ResamplerTables {
  std::uint32_t up, down;
  std::uint32_t phases;
  std::uint32_t taps;    // A multiple of 16; zero if the rates are equal.
  const float* filters;  // [phases + 1, taps]
};

/// The next output's filter starts at `sample`, and its position is `phase` / up further on.
struct ResamplerPosition {
  std::size_t sample;
  std::uint32_t phase;
};

struct Level {
  float peak, squares;
};

/// The mean of some samples; their mean square about it; and that of their change from each to the
/// next, which stresses the treble, and to the eighth, which stresses all but the bass.
struct Spread {
  float mean = 0, power = 0, change = 0, slow_change = 0;
};

struct SampleKernels {
  void (*decode_16_bits)(const char* bytes, std::size_t count, bool big_endian, float* samples);
  /// The mean of each frame's interleaved channels.
  void (*mix_down)(const float* samples, std::size_t frames, std::size_t channels, float* mono);
  /// The largest size, and the sum of squares.
  Level (*measure)(const float* samples, std::size_t count);
  Spread (*spread)(const float* samples, std::size_t count);
  /// Makes as many outputs as `count` inputs allow, up to `room`, and returns how many.
  std::size_t (*resample)(const ResamplerTables& tables, ResamplerPosition& position,
                          const float* input, std::size_t count, float* output, std::size_t room);
  /// x = (x / max(mean of all, 1e-12))^(1/4), less the mean of its row.
  void (*level_rows)(float* x, std::size_t rows, std::size_t columns);
  /// x = ln(gain x + offset), or with `root`, ln(gain sqrt(x) + offset).
  void (*compress)(float* x, std::size_t count, bool root, float gain, float offset);
  /// y[i][k] = x[i] . basis[k], for `rows` rows of x and `count` of the basis, all `size` long.
  void (*project)(const float* x, std::size_t rows, const float* basis, std::size_t count,
                  std::size_t size, float* y);
};

}  // namespace neuma::audio
