#include <neuma/audio/stream.h>
#include <neuma/base/denormals.h>

#include <algorithm>

namespace neuma::audio {
namespace {

/// Moves as many samples as fit into `buffer` after its first `filled`.
void top_up(std::span<float> buffer, std::size_t& filled, std::span<const float>& samples) {
  const std::size_t count = std::min(buffer.size() - filled, samples.size());
  std::copy_n(samples.data(), count, buffer.data() + filled);
  filled += count;
  samples = samples.subspan(count);
}

void drop_front(std::span<float> buffer, std::size_t& filled, std::size_t count) {
  std::copy(buffer.data() + count, buffer.data() + filled, buffer.data());
  filled -= count;
}

/// Makes all the outputs that the buffer allows, and then room in it.
void drain(const ResamplerTables& tables, ResamplerState& state, Sink sink) {
  float output[32 * frames_at_once];
  while (state.owed > 0) {
    const auto due = static_cast<std::uint64_t>(state.owed + tables.down - 1) / tables.down;
    const std::size_t made =
        kernels<SampleKernels>().resample(tables, state.position, state.buffer.data(), state.filled,
                                          output, std::min<std::uint64_t>(std::size(output), due));
    if (made == 0) break;
    state.owed -= static_cast<std::int64_t>(made) * tables.down;
    sink({output, made});
  }
  if (state.filled == state.buffer.size()) {
    drop_front(state.buffer, state.filled, state.position.sample);
    state.position.sample = 0;
  }
}

}  // namespace

void resample(const ResamplerTables& tables, ResamplerState& state, std::span<const float> samples,
              Sink sink) {
  if (samples.empty()) return;
  if (tables.taps == 0) return sink(samples);
  const FlushDenormals flush;
  if (state.filled == 0) {  // Silence before the start puts the filter's centre on sample 0.
    state.filled = tables.taps / 2 - 1;
    std::fill_n(state.buffer.data(), state.filled, 0.0F);
  }
  state.owed += static_cast<std::int64_t>(samples.size()) * tables.up;
  while (!samples.empty()) {
    top_up(state.buffer, state.filled, samples);
    drain(tables, state, sink);
  }
}

void finish_resampling(const ResamplerTables& tables, ResamplerState& state, Sink sink) {
  const FlushDenormals flush;
  while (state.owed > 0) {
    std::fill(state.buffer.data() + state.filled, state.buffer.data() + state.buffer.size(), 0.0F);
    state.filled = state.buffer.size();
    drain(tables, state, sink);
  }
  state = {state.buffer};
}

void cut_frames(Framer& framer, std::span<const float> samples, FrameSink take) {
  while (!samples.empty()) {
    const std::size_t skipped = std::min(framer.gap, samples.size());
    framer.gap -= skipped;
    samples = samples.subspan(skipped);

    constexpr std::size_t count = frames_at_once;
    const std::size_t needed = framer.frame_size + (count - 1) * framer.hop;
    top_up(framer.buffer.first(needed), framer.filled, samples);
    if (framer.filled < needed) return;
    take(framer.buffer.data(), count);
    const std::size_t advance = count * framer.hop;
    drop_front(framer.buffer, framer.filled, std::min(advance, needed));
    framer.gap = advance - std::min(advance, needed);
  }
}

void finish_frames(Framer& framer, FrameSink take) {
  if (framer.filled >= framer.frame_size) {
    take(framer.buffer.data(), (framer.filled - framer.frame_size) / framer.hop + 1);
  }
  framer = {framer.buffer, framer.frame_size, framer.hop};
}

namespace beat {
namespace {

void end_block(const Tables& tables, State& state, std::size_t heard, Sink sink) {
  float* energies = state.energies.data();
  for (float* band = energies; band < energies + bands * frames; band += frames) {
    for (std::size_t t = heard; t < frames; ++t) band[t] = band[t - heard];
  }
  kernels<SampleKernels>().level_rows(energies, bands, frames);
  // Each band is now a signal, and the second FFT is the first over again. Its rows land on bands
  // that it has already read.
  float* matrix = energies;
  kernels<SpectrumKernels>().analyse(tables.rhythm, energies, frames, bands, {matrix, bins, 1},
                                     state.scratch.data());
  kernels<SampleKernels>().compress(matrix, size, true, 1, 0.01F);
  sink({matrix, size});
}

void hear(const Tables& tables, State& state, std::span<const float> input, bool is_last,
          Sink sink) {
  const auto write = [&](std::size_t frame, std::span<const float> samples) {
    if (samples.size() < frame_size) return;
    kernels<SpectrumKernels>().analyse(tables.spectrum, samples.data(), frame_size,
                                       samples.size() / frame_size,
                                       {&state.energies[frame], 1, frames}, state.scratch.data());
  };
  const auto end = [&](const Block& block) { end_block(tables, state, block.frames(), sink); };
  const auto pass = [&](std::span<const float> samples) { state.gate.push(samples, {write, end}); };
  if (!is_last) return resample(tables.resampler, state.resampler, input, pass);
  finish_resampling(tables.resampler, state.resampler, pass);
  state.gate.finish({write, end});
}

}  // namespace

State start(const Tables& tables, std::span<float> memory) {
  const auto next = [&](std::size_t count) {
    const std::span<float> part = memory.first(count);
    memory = memory.subspan(count);
    return part;
  };
  State state;
  state.scratch = next(scratch_size(tables.rhythm));  // The first FFT has fewer bands.
  state.energies = next(bands * frames);
  state.gate = {tables.gate, next(Gate::memory_size()).data()};
  state.resampler = {memory};
  return state;
}

void push(const Tables& tables, State& state, std::span<const float> samples, Sink sink) {
  hear(tables, state, samples, false, sink);
}

void finish(const Tables& tables, State& state, Sink sink) { hear(tables, state, {}, true, sink); }

}  // namespace beat
}  // namespace neuma::audio
