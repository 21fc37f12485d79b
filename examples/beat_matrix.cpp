// From samples to a beat matrix, with a chart of each stage. See docs/course/2-beat-matrix.md.
//
//     examples/beat_matrix                 a synthetic house track
//     examples/beat_matrix FILE            the first 30 s of a recording
//     examples/beat_matrix PITCH PULSE     a tone of PITCH Hz that swells PULSE times a second
#include <neuma/api/outputs.h>
#include <neuma/audio/beat_matrix.h>
#include <neuma/base/math.h>
#include <neuma/nn/tensor.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace neuma;
namespace beat = audio::beat;

namespace {

constexpr std::size_t block = beat::frames * beat::frame_size;  // 30 s of samples.
constexpr std::size_t frames_shown = 120;
constexpr double frame_seconds = 1.0 * beat::frame_size / beat::rate;

std::vector<float> swelling_tone(double pitch, double pulse) {
  std::vector<float> samples(block);
  for (std::size_t n = 0; n < block; ++n) {
    const double t = 1.0 * n / beat::rate;
    samples[n] = (1 + math::sin_pi(2 * pulse * t)) / 2 * math::sin_pi(2 * pitch * t);
  }
  return samples;
}

std::vector<float> sound_for(const Arguments& arguments) {
  if (arguments.count == 1) return genre::synthesize(genre::Style::house, 30, 2);
  if (arguments.count > 2) {
    const double pitch = arguments.number(1, "PITCH", 0, 1, 11000);
    return swelling_tone(pitch, arguments.number(2, "PULSE", 0, 0, 1000));
  }
  audio::Reader reader(arguments.words[1]);
  std::vector<float> samples;
  audio::stream_mono(reader, beat::rate, audio::highest_band, [&](std::span<const float> more) {
    for (std::size_t i = 0; i < more.size() && samples.size() < block; ++i)
      samples.push_back(more[i]);
  });
  if (samples.size() < beat::frame_size) audio::fail_as_too_short(reader, frame_seconds);
  return samples;
}

/// Every `stride`th value, against time.
train::Series over_time(std::span<const float> values, std::size_t stride, double seconds_apart) {
  train::Series series;
  for (std::size_t i = 0; i < values.size(); i += stride) {
    series.x.push_back(series.x.size() * seconds_apart);
    series.y.push_back(values[i]);
  }
  return series;
}

/// The first FFT, summed into bands, and made independent of the gain: [frames, bands].
std::vector<float> levels_of(std::span<const float> samples) {
  audio::Stft stft(audio::band_energies(beat::bands));
  std::vector<float> levels(stft.frames_in(samples.size()) * beat::bands);
  stft.transform(samples, levels);
  double mean = 1e-12;
  for (const float energy : levels) mean += energy / levels.size();
  for (float& level : levels) level = std::sqrt(std::sqrt(level / mean));
  return levels;
}

train::Figure matrix_chart(std::span<const float> matrix) {
  std::vector<float> by_bin(beat::size);
  for (std::size_t i = 0; i < beat::size; ++i)
    by_bin[i % beat::bins * beat::bands + i / beat::bins] = matrix[i];
  train::Axis rates{"pulses a minute"};
  for (int rate = 15; rate < 900; rate *= 2)
    rates.ticks.push_back({beat::bins * math::log(rate / 15.0) / math::log(60), cat(rate)});
  return train::heat_map_chart({"4. The beat matrix, of all 30 s", rates, {"band"}, false, 170},
                               by_bin, beat::bands, "B");
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("beat_matrix.svg");
  const std::vector<float> samples = sound_for({argc, argv});

  // The analyser does all the stages. `levels_of` repeats the first ones, to show them.
  std::vector<float> matrix;
  const auto keep = [&](std::span<const float> result) {
    matrix.assign(result.begin(), result.end());
  };
  audio::BeatAnalyzer analyzer(beat::rate, {.keeps_all = true});
  analyzer.push(samples, keep);
  analyzer.finish(keep);

  const std::size_t peak = nn::argmax(matrix), band = peak / beat::bins, bin = peak % beat::bins;
  const std::vector<double> edges = audio::beat_bin_edges();
  std::printf("%s: %zu samples become %zu numbers.\n",
              argc == 2 ? "A recording" : "Synthetic sound", samples.size(), matrix.size());
  std::printf("The strongest pulse is in band %zu and bin %zu: %.0f to %.0f a minute.\n", band, bin,
              60 * edges[bin], 60 * edges[bin + 1]);

  std::vector<float> levels = levels_of(samples);
  const std::size_t frames = std::min(frames_shown, levels.size() / beat::bands);
  levels.resize(frames * beat::bands);
  const train::Axis time{"seconds", 0, frames * frame_seconds};
  train::save_picture(
      "beat_matrix.svg",
      {train::line_chart(
           {"1. Samples", time, {"x"}, false, 187},
           {over_time({samples.data(), frames * beat::frame_size}, 1, 1.0 / beat::rate)}),
       train::heat_map_chart({"2. The level of each band", time, {"band"}, false, 170}, levels,
                             beat::bands, "level"),
       train::line_chart({cat("3. Band ", band, " alone"), time, {"level"}, false, 187},
                         {over_time(std::span(levels).subspan(band), beat::bands, frame_seconds)}),
       matrix_chart(matrix)});
  std::puts("Saved beat_matrix.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "beat_matrix: %s\n", printable(error.what()).c_str());
  return 1;
}
