#include <neuma/base/denormals.h>
#include <neuma/tasks/sound/windows.h>

#include <algorithm>
#include <cmath>

namespace neuma::sound {
namespace {

using Samples = std::span<const float>;

/// Sums in four chains, which is as many as hide an addition's latency.
float level_of(const Tables& tables, const float* window, std::size_t frame) {
  const std::size_t bands = tables.bands();
  const float* const row = window + frame * bands;
  float sums[4] = {};
  std::size_t b = 0;
  for (; b + 4 <= bands; b += 4) {
    for (std::size_t i = 0; i < 4; ++i) sums[i] += row[b + i];
  }
  for (; b < bands; ++b) sums[0] += row[b];
  return (sums[0] + sums[1] + (sums[2] + sums[3])) / static_cast<float>(bands);
}

float loudest_of(const Tables& tables, const float* window) {
  float loudest = 0;
  for (std::size_t t = 0; t < tables.frames; ++t)
    loudest = std::max(loudest, level_of(tables, window, t));
  return loudest;
}

bool is_white(const Tables& tables, const float* window) {
  float least = 0, most = 0;
  for (std::size_t b = 0; b < tables.bands(); ++b) {
    float sum = 0;
    for (std::size_t t = 0; t < tables.frames; ++t) sum += window[t * tables.bands() + b];
    least = b == 0 ? sum : std::min(least, sum);
    most = std::max(most, sum);
  }
  return most < white_spread * least;
}

/// How a window's level goes on in time.
struct Envelope {
  bool lasts;  // From the window's start on, or for as long as the first window can show.
  bool is_level;

  Envelope(const Tables& tables, const float* window) {
    const float loudest = loudest_of(tables, window);
    std::size_t sounding = 0, dips = 0;
    for (std::size_t t = 0; t < tables.frames; ++t) {
      const float level = level_of(tables, window, t);
      sounding += level > 0 ? 1 : 0;
      dips += level > 0 && level < dip * loudest ? 1 : 0;
    }
    lasts = sounding >= tables.frames - tables.margin() || level_of(tables, window, 0) > 0;
    is_level = frames_for_dip * dips < sounding;
  }
};

/// The bands ignore a DC offset, but not the steps that it makes at the recording's ends. One that
/// is small beside the sound does no harm, and cannot be told from it.
float offset_of(Samples opening) {
  const auto count = static_cast<float>(opening.size());
  float mean = 0, power = 0;
  for (const float x : opening) mean += x / count;
  for (const float x : opening) power += (x - mean) * (x - mean) / count;
  return offset_margin * mean * mean > power ? mean : 0;
}

/// The stages after the opening, last first.
struct Chain {
  const Tables& tables;
  State& state;
  WindowSink sink;

  /// Null is a row of silence.
  void add_row(const float* row) const {
    const std::size_t bands = tables.bands();
    float* const window = state.window.data();
    float* const place = window + state.rows_filled * bands;
    row != nullptr ? std::copy_n(row, bands, place) : std::fill_n(place, bands, 0.0F);
    if (++state.rows_filled < tables.frames) return;
    if (const float weight = weight_of(tables, window); weight > 0)
      sink({state.window, weight, state.windows});
    ++state.windows;
    state.rows_filled -= tables.stride();
    std::copy(window + tables.stride() * bands, window + tables.window_size(), window);
  }

  void add_frames(const float* first, std::size_t count) const {
    kernels<audio::SpectrumKernels>().analyse(tables.spectrum, first, tables.hop, count,
                                              {state.rows.data(), tables.bands(), 1},
                                              state.scratch.data());
    for (std::size_t t = 0; t < count; ++t) add_row(&state.rows[t * tables.bands()]);
  }

  void frame(Samples samples) const {
    audio::cut_frames(state.framer, samples,
                      [&](const float* first, std::size_t count) { add_frames(first, count); });
  }

  void frame_silence(std::size_t count) const {
    static constexpr float zeros[16] = {};
    for (std::size_t done = 0; done < count; done += std::size(zeros))
      frame({zeros, std::min(std::size(zeros), count - done)});
  }

  /// `opening` serves as the buffer, and may be where the samples are.
  void resample(Samples samples) const {
    while (!samples.empty()) {
      Samples part = samples;
      if (state.offset != 0) {
        part = state.opening.first(std::min(samples.size(), state.opening.size()));
        for (std::size_t i = 0; i < part.size(); ++i) state.opening[i] = samples[i] - state.offset;
      }
      tables.resample == nullptr
          ? frame(part)
          : tables.resample(tables.resampler, state.resampler, part, [&](Samples x) { frame(x); });
      samples = samples.subspan(part.size());
    }
  }

  /// The first frame ends a hop into the sound, and opens the middle of the first window.
  void begin() const {
    state.has_begun = true;
    state.offset = offset_of(state.opening);
    for (std::size_t t = 0; t < tables.margin(); ++t) add_row(nullptr);
    frame_silence(tables.spectrum.frame_size - tables.hop);
    resample(state.opening);
  }
};

}  // namespace

void log_level(float* y, const float* x, std::size_t count, float peak, float range) {
  const auto compress = kernels<audio::SampleKernels>().compress;
  float top = range;
  compress(&top, 1, false, 1, 1);
  if (y != x) std::copy_n(x, count, y);
  compress(y, count, false, range / std::max(peak, nothing), 1);
  const float scale = 1 / top;
  for (std::size_t i = 0; i < count; ++i) y[i] *= scale;
}

float peak_of(std::span<const float> powers) {
  float peaks[4] = {};  // Four chains, as in `level_of`.
  std::size_t i = 0;
  for (; i + 4 <= powers.size(); i += 4) {
    for (std::size_t k = 0; k < 4; ++k) peaks[k] = std::max(peaks[k], powers[i + k]);
  }
  for (; i < powers.size(); ++i) peaks[0] = std::max(peaks[0], powers[i]);
  return std::max({peaks[0], peaks[1], peaks[2], peaks[3]});
}

bool is_steady(const Tables& tables, const float* window) {
  const Envelope envelope(tables, window);
  return envelope.lasts && envelope.is_level;
}

float weight_of(const Tables& tables, const float* window) {
  const float loudest = loudest_of(tables, window);
  float sum = 0, middle = 0;
  for (std::size_t t = 0; t < tables.stride(); ++t) {
    const float level = level_of(tables, window, tables.margin() + t);
    sum += level;
    middle = std::max(middle, level);
  }
  if (!(middle > std::max(nothing, faint_middle * loudest))) return 0;
  if (loudest < std::max(tables.background, loudest_hiss)) {
    const Envelope envelope(tables, window);
    const bool is_background = envelope.lasts && loudest < tables.background;
    if (envelope.is_level &&
        (is_background || (loudest < loudest_hiss && is_white(tables, window))))
      return 0;
  }
  return sum / std::sqrt(loudest);
}

State start(const Tables& tables, std::span<float> memory) {
  const auto take = [&](std::size_t count) {
    const std::span<float> part = memory.first(count);
    memory = memory.subspan(count);
    return part;
  };
  constexpr std::size_t lanes = audio::frames_at_once;
  const std::size_t frame_size = tables.spectrum.frame_size;
  State state;
  state.scratch = take(audio::scratch_size(tables.spectrum));
  state.rows = take(lanes * tables.bands());
  state.window = take(tables.window_size());
  state.opening = take(tables.opening_size());
  state.framer = {take(frame_size + (lanes - 1) * tables.hop), frame_size, tables.hop};
  state.resampler = {memory};
  return state;
}

void push(const Tables& tables, State& state, std::span<const float> samples, WindowSink sink) {
  const FlushDenormals flush;
  const Chain chain{tables, state, sink};
  for (; !state.has_begun && !samples.empty(); samples = samples.subspan(1)) {
    if (state.opening_filled == 0 && samples[0] == 0) {
      ++state.skipped;
      continue;
    }
    state.opening[state.opening_filled++] = samples[0];
    if (state.opening_filled == state.opening.size()) chain.begin();
  }
  chain.resample(samples);
}

void finish(const Tables& tables, State& state, WindowSink sink) {
  const FlushDenormals flush;
  const Chain chain{tables, state, sink};
  if (!state.has_begun && state.opening_filled > 0) {
    std::ranges::fill(state.opening.subspan(state.opening_filled), 0.0F);
    chain.begin();
  }
  if (state.has_begun) {
    if (tables.finish_resampling != nullptr)
      tables.finish_resampling(tables.resampler, state.resampler,
                               [&](Samples x) { chain.frame(x); });
    chain.frame_silence(tables.spectrum.frame_size - 1);
    audio::finish_frames(state.framer,
                         [&](const float* first, std::size_t n) { chain.add_frames(first, n); });
    for (std::size_t t = 1; t < tables.margin() + tables.stride(); ++t) chain.add_row(nullptr);
  }
  state = {state.resampler, state.framer, state.scratch, state.rows, state.window, state.opening};
}

}  // namespace neuma::sound
