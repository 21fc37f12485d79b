// From samples to the windows that a model of sounds scores. Training, files, streams and firmware
// all listen through it. Like audio/stream.h it needs no heap, and any cutting of the input into
// pushes gives the same bits. docs/sound.md defines each step.
//
// A window is `frames` rows of mel band powers, and the next starts a quarter of that later. So the
// windows' middle quarters tile the recording, and each is scored with what lies around it.
#pragma once

#include <neuma/audio/stream.h>

namespace neuma::sound {

struct Tables {
  audio::ResamplerTables resampler;
  audio::SpectrumTables spectrum;  // A frame of samples to the powers of its bands.
  std::size_t hop;                 // Samples from one frame to the next.
  std::size_t frames;              // Of a window; a multiple of 8.
  float range;                     // See `log_level`.
  float background;                // A steady sound under this power is silence.
  /// Where the rates are equal these may be null, so that firmware links no resampler.
  void (*resample)(const audio::ResamplerTables&, audio::ResamplerState&, std::span<const float>,
                   audio::Sink) = audio::resample;
  decltype(&audio::finish_resampling) finish_resampling = audio::finish_resampling;

  constexpr std::size_t bands() const { return spectrum.columns; }
  constexpr std::size_t window_size() const { return frames * bands(); }
  /// The frames from one window to the next, and those on each side of its middle.
  constexpr std::size_t stride() const { return frames / 4; }
  constexpr std::size_t margin() const { return frames / 8 * 3; }
  /// The samples, at the resampler's input rate, that tell a DC offset: those of about one frame.
  constexpr std::size_t opening_size() const {
    return spectrum.frame_size * resampler.down / resampler.up + 1;
  }
};

/// y = ln(1 + x range / peak) / ln(1 + range), for powers x from 0 to `peak`: from 0 for silence to
/// 1, whatever the gain. Any cutting into calls gives the same bits, and y may be x.
void log_level(float* y, const float* x, std::size_t count, float peak, float range);
/// The largest of some powers.
float peak_of(std::span<const float> powers);

// The rules of `weight_of`, as powers. A frame's level is the mean of its bands.
inline constexpr float nothing = 1e-10F;          // -100 dB: under the step of 16-bit samples.
inline constexpr float loudest_hiss = 1e-5F;      // -50 dB
inline constexpr float faint_middle = 0.03F;      // -15 dB, beside the window's loudest frame,
inline constexpr float dip = 0.1F;                // and -10 dB.
inline constexpr std::size_t frames_for_dip = 8;  // Under one dip in so many frames is steady.
inline constexpr float white_spread = 4;          // White noise has all bands within 6 dB.
/// An opening's mean is a DC offset if so many times its square pass the power around it.
inline constexpr float offset_margin = 4;

/// Whether the window's sound lasts, and its level hardly changes.
bool is_steady(const Tables& tables, const float* window);
/// How much a window counts in its recording's scores: about the summed amplitudes of its middle
/// frames. Zero for silence, and for the fringe of a sound that another window has in its middle.
float weight_of(const Tables& tables, const float* window);

struct Window {
  std::span<const float> powers;  // [frames, bands], valid only during the call.
  float weight;                   // Above zero.
  std::uint64_t number;           // The windows before it, the silent ones too.
};
using WindowSink = FunctionRef<void(const Window&)>;

struct State {
  audio::ResamplerState resampler;
  audio::Framer framer;
  std::span<float> scratch, rows, window, opening;
  std::size_t rows_filled = 0, opening_filled = 0;
  std::uint64_t windows = 0;
  std::uint64_t skipped = 0;  // The zeros that the recording began with.
  float offset = 0;
  bool has_begun = false;  // The opening has been passed on.
};

/// The floats that a `State` needs, on a CPU that takes so many frames at once.
constexpr std::size_t memory_size(const Tables& tables, std::size_t lanes = audio::frames_at_once) {
  return audio::scratch_size(tables.spectrum, lanes) + lanes * tables.bands() +
         tables.window_size() + tables.opening_size() + tables.spectrum.frame_size +
         (lanes - 1) * tables.hop +
         (tables.resampler.taps > 0 ? tables.resampler.taps + 64 * lanes : 0);
}

/// `memory` is aligned to 4 x frames_at_once bytes.
State start(const Tables& tables, std::span<float> memory);
/// Takes mono samples at the resampler's input rate. `sink` gets the windows that are not silence.
void push(const Tables& tables, State& state, std::span<const float> samples, WindowSink sink);
/// Ends the recording as if silence followed, and starts a new one.
void finish(const Tables& tables, State& state, WindowSink sink);

}  // namespace neuma::sound
