// From samples to the beat matrix in real time, over tables and buffers that the caller supplies.
//
// Samples may come in blocks of any size, and the results have the same bits. Nothing here needs a
// heap, exceptions, locks or the system, so it also runs in an audio callback or in firmware.
// `Resampler`, `Stft` and `BeatAnalyzer` are the same functions with memory of their own.
#pragma once

#include <neuma/audio/gate.h>

namespace neuma::audio {

/// Receives results, which stay valid only during the call.
using Sink = FunctionRef<void(std::span<const float>)>;

struct ResamplerState {
  std::span<float> buffer;  // More floats than the filter has taps; a few hundred more is fastest.
  std::size_t filled = 0;
  ResamplerPosition position = {};
  std::int64_t owed = 0;  // Inputs x up, less outputs x down.
};

void resample(const ResamplerTables& tables, ResamplerState& state, std::span<const float> samples,
              Sink sink);
/// Ends the signal, so that n inputs have made ceil(n up / down) outputs, and starts a new one.
void finish_resampling(const ResamplerTables& tables, ResamplerState& state, Sink sink);

/// Gathers samples until there are enough frames to fill a kernel's lanes.
struct Framer {
  std::span<float> buffer;  // frame_size + (frames_at_once - 1) x hop floats
  std::size_t frame_size = 0, hop = 0;
  std::size_t filled = 0;
  std::size_t gap = 0;  // Samples to pass over before the next frame, if hop > frame_size.
};

/// Receives `count` frames that start `hop` apart.
using FrameSink = FunctionRef<void(const float* first, std::size_t count)>;

void cut_frames(Framer& framer, std::span<const float> samples, FrameSink take);
/// Hands over the whole frames that still wait, and starts a new signal.
void finish_frames(Framer& framer, FrameSink take);

/// The beat matrix B[band][beat bin] says how strongly each of 24 frequency bands pulses at each of
/// 32 rates, over 30 seconds. docs/audio.md defines it.
namespace beat {

inline constexpr std::size_t bands = 24, bins = 32, size = bands * bins;

struct Tables {
  ResamplerTables resampler;
  SpectrumTables spectrum;  // A frame of samples to its bands' energies.
  SpectrumTables rhythm;    // A band's 900 levels to its beat bins.
  GateOptions gate;
};

/// With one frame at a time, as on a Cortex-M4, the buffers take 110 KB.
struct State {
  ResamplerState resampler;
  Gate gate;
  std::span<float> energies;  // [bands, frames]
  std::span<float> scratch;
};

/// The floats that a `State` needs, on a CPU that takes so many frames at once.
constexpr std::size_t memory_size(const Tables& tables, std::size_t lanes = frames_at_once) {
  return scratch_size(tables.rhythm, lanes) + bands * frames + Gate::memory_size(lanes) +
         (tables.resampler.taps > 0 ? tables.resampler.taps + 64 * lanes : 0);
}

/// `memory` is aligned to 4 x frames_at_once bytes.
State start(const Tables& tables, std::span<float> memory);
/// Takes mono samples at the resampler's input rate. `sink` gets a matrix after each 30 s of
/// sound, which is then `state.gate.block()`. No call does more than its samples' share of the
/// work, plus 16 frames and one matrix.
void push(const Tables& tables, State& state, std::span<const float> samples, Sink sink);
/// Ends the recording and starts a new one. The last, short block repeats its frames to make a
/// matrix, unless it is under 15 s and follows another, or has no whole frame.
void finish(const Tables& tables, State& state, Sink sink);

}  // namespace beat
}  // namespace neuma::audio
