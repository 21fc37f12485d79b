#include <neuma/audio/descriptors.h>
#include <neuma/audio/mel.h>
#include <neuma/base/text.h>
#include <neuma/tasks/listening.h>
#include <neuma/tasks/pooled_rows.h>
#include <neuma/tasks/recording_page.h>
#include <neuma/train/report/charts.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

using namespace train;
using audio::FrontEnd, audio::spectrum_bands;
namespace beat = audio::beat;

constexpr std::size_t picture_bands = 128, picture_columns = 2048;

/// An axis of bands, where `edges[i]` lies at `first + i`, marked at round values of their unit.
Axis banded_axis(std::string title, const std::vector<double>& edges, double first, double scale,
                 std::initializer_list<double> marks) {
  Axis axis{std::move(title)};
  for (const double mark : marks) {
    const auto above = std::upper_bound(edges.begin() + 1, edges.end() - 1, mark / scale);
    const double within = (mark / scale - above[-1]) / (above[0] - above[-1]);
    axis.ticks.push_back({first + (above - 1 - edges.begin()) + within, cat(mark)});
  }
  return axis;
}

/// Band b is a triangle that peaks at corner b + 1, and is drawn from b to b + 1.
Axis frequency_axis(std::size_t bands, double lowest, double highest, audio::MelScale scale) {
  return banded_axis("frequency in Hz", audio::mel_frequencies(bands + 2, lowest, highest, scale),
                     -0.5, 1, {100, 500, 1000, 2000, 4000, 7000});
}

Figure beat_matrix_chart(const std::string& path) {
  const std::vector<float> matrices = audio::beat_matrices(audio::Reader(path));
  const std::size_t blocks = matrices.size() / beat::size;
  std::vector<float> mean(beat::size);  // [bins, bands]
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    mean[i % beat::bins * beat::bands + i / beat::bins % beat::bands] += matrices[i] / blocks;
  }
  const Axis pulses =
      banded_axis("pulses a minute", audio::beat_bin_edges(), 0, 60, {30, 60, 120, 240, 480});
  const Axis bands =
      frequency_axis(beat::bands, audio::lowest_band, audio::highest_band, audio::MelScale::htk);
  Figure figure = heat_map_chart({"Beat matrix", pulses, bands}, mean, beat::bands, "strength");
  figure.note = cat("How strongly each band pulses at each rate",
                    blocks > 1 ? cat(": the mean of ", blocks, " blocks of 30 s.") : ".");
  return figure;
}

/// The lowest and highest sample of each fraction of a pixel, as shares of the peak.
Series waveform(const std::string& path, double from, double to) {
  constexpr std::size_t columns = 1500;
  std::vector<double> extremes(2 * columns);
  audio::Reader reader(path);
  const double rate = reader.format().rate, step = (to - from) / columns;
  const std::size_t channels = reader.format().channels;
  double peak = 1e-9;
  for (std::span<const float> block;
       reader.frames_read() < to * rate && !(block = reader.read()).empty();) {
    const std::size_t first = reader.frames_read() - block.size() / channels;
    for (std::size_t i = 0; i < block.size(); ++i) {
      const std::size_t frame = first + i / channels;
      const double column = (frame / rate - from) / step, sample = block[i];
      if (column < 0 || column >= columns) continue;
      double& extreme = extremes[2 * static_cast<std::size_t>(column) + (sample > 0 ? 1 : 0)];
      if (std::abs(sample) > std::abs(extreme)) extreme = sample;
      peak = std::max(peak, std::abs(sample));
    }
  }
  Series series{"sound"};
  for (std::size_t i = 0; i < extremes.size(); ++i) {
    series.x.push_back(from + step * i / 2);
    series.y.push_back(extremes[i] / peak);
  }
  return series;
}

/// Scores at points in time, one series for each label.
struct Outputs {
  std::vector<Series> series;
  std::string note;

  /// The scores hold for `duration`. The lines break at a silence, which was not scored.
  void add(double second, std::span<const float> scores, double duration = 0) {
    constexpr double longest_step = 3;
    for (std::size_t label = 0; label < series.size() && label < scores.size(); ++label) {
      Series& line = series[label];
      const auto point = [&](double x, double y) {
        line.x.push_back(x);
        line.y.push_back(y);
      };
      if (!line.x.empty() && second > line.x.back() + longest_step) point(second, NAN);
      point(second, scores[label]);
      if (duration > 0) point(second + duration, scores[label]);
    }
  }
};

/// A recurrent network answers at every step. Its answers are averaged over each half second.
void add_steps(Outputs& outputs, const std::string& path, FrontEnd front_end,
               const nn::ModelFile& model) {
  constexpr std::size_t pooled = 15;
  const nn::Predictor& network = model.part("network");
  const auto take = [&](std::span<const float> spectra, const audio::Block& block) {
    const std::size_t steps = block.frames();
    const std::span<const float> x = spectra.first(steps * spectrum_bands);
    const nn::Tensor y = network.predict(nn::Tensor({1, steps, spectrum_bands}, x));
    const std::size_t width = y.size() / steps;
    for (std::size_t first = 0; first < steps; first += pooled) {
      const std::size_t count = std::min(pooled, steps - first);
      std::vector<float> mean(width);
      for (std::size_t i = 0; i < count * width; ++i)
        mean[i % width] += y[first * width + i] / count;
      outputs.add(front_end.second_of(first + count / 2), mean);
    }
  };
  front_end.play(audio::Reader(path), take);
  outputs.note = "The network's output at each step, averaged over half a second.";
}

/// The descriptor model also trains on 8 s clips, so it can follow a short recording more closely
/// than block by block.
void add_windows(Outputs& outputs, const std::string& path, FrontEnd front_end,
                 const Recipe& recipe, const nn::ModelFile& model) {
  constexpr std::size_t second = beat::rate;
  Dataset data;
  data.shape = recipe.shape(model.info["features"]);
  data.labels = model.info["labels"].strings();
  std::vector<float> samples;
  std::vector<double> times;
  const auto take = [&](std::span<const float> more, const audio::Block& block) {
    samples.insert(samples.end(), more.begin(), more.end());
    for (std::size_t t = 0; t < block.frames(); ++t) times.push_back(front_end.second_of(t));
  };
  front_end.play(audio::Reader(path), take);
  const int version = listening_for(&model.info["features"]).value_or(Listening()).version;
  const std::size_t window = std::clamp<std::size_t>(samples.size() / second / 2, 3, 8) * second;
  for (std::size_t at = 0; at + window <= samples.size(); at += window / 4) {
    data.samples.push_back(
        {.x = data.keep(audio::descriptors_of({&samples[at], window}, {version}).values),
         .start = times[(at + window / 2) / beat::frame_size]});
  }
  if (data.samples.empty()) return;
  const nn::Tensor scores = recipe.score(model, data, {settings_for(recipe)});
  for (std::size_t i = 0; i < data.size(); ++i) outputs.add(data.samples[i].start, scores.row(i));
  outputs.note = cat("Each point scores the ", window / second, " s around it.");
}

}  // namespace

void add_recording(Page& page, const std::string& path) {
  PooledRows spectrogram(picture_bands, picture_columns);
  double seconds = 0;
  const auto take = [&](std::span<const float> samples, const audio::Block& block) {
    const std::vector<float> frames =
        audio::mel_spectrogram(samples, {.hop = beat::frame_size, .bands = picture_bands});
    for (std::size_t t = 0; t * beat::frame_size < samples.size(); ++t) {
      spectrogram.add(std::span(frames).subspan(t * picture_bands, picture_bands));
    }
    seconds = static_cast<double>(block.start + block.samples) / beat::rate;
  };
  const Figure beat_matrix = beat_matrix_chart(path);  // This refuses a file without a frame.
  FrontEnd(FrontEnd::Kind::samples, {.keeps_all = true}).play(audio::Reader(path), take);
  std::vector<float> levels = spectrogram.means();
  audio::to_decibels(levels, levels[nn::argmax(levels)]);
  const Axis bands = frequency_axis(picture_bands, 0, beat::rate / 2.0, audio::MelScale::slaney);
  page.add(heat_map_chart({"Mel spectrogram", {"seconds", 0, seconds}, bands, true}, levels,
                          picture_bands, "dB"));
  page.add(beat_matrix);
}

void add_beats(Page& page, const std::string& path, double seconds, std::span<const double> beats,
               std::span<const double> downbeats) {
  constexpr double longest_view = 30;
  constexpr std::size_t beats_a_point = 8;
  if (beats.empty()) return;
  const double from = std::floor(std::clamp(beats[0], 0.0, std::max(seconds - longest_view, 0.0)));
  const double to = std::min(seconds, from + longest_view);
  std::vector<Series> lines = {waveform(path, from, to), {"beats"}, {"downbeats"}};
  for (const double time : beats) {
    if (time < from || time > to) continue;
    // Strokes above the waveform, and through it where a bar starts.
    const bool is_down = std::ranges::binary_search(downbeats, time);
    Series& line = lines[is_down ? 2 : 1];
    line.x.insert(line.x.end(), {time, time, time});
    line.y.insert(line.y.end(), {is_down ? -1.1 : 1.05, is_down ? 1.5 : 1.3, NAN});
  }
  const Axis height{"waveform", -1.1, 1.5, false, {{-1, "-peak"}, {0, "0"}, {1, "peak"}}};
  page.add(line_chart({"Beats", {"seconds", from, to}, height, true, 150}, lines),
           to - from < seconds - 1 ? "The first half minute of the pulse." : "");

  Series tempo;
  for (std::size_t i = beats_a_point; i < beats.size(); ++i) {
    const auto some = beats.subspan(i - beats_a_point, beats_a_point + 1);
    const double span = some.back() - some.front();
    const auto is_pause = [&](double a, double b) { return b - a > 2 * span / beats_a_point; };
    tempo.x.push_back(some.front() + span / 2);
    tempo.y.push_back(
        std::ranges::adjacent_find(some, is_pause) == some.end() ? 60 * beats_a_point / span : NAN);
  }
  Axis rate{"beats a minute", INFINITY, 0};
  for (const double value : tempo.y) {
    rate.low = std::fmin(rate.low, 0.95 * value);
    rate.high = std::fmax(rate.high, 1.05 * value);
  }
  if (rate.high == 0) return;
  page.add(line_chart({"Tempo", {"seconds", 0, seconds}, rate, true, 120}, {tempo}),
           cat("Over each ", beats_a_point, " beats."));
}

void add_outputs(Page& page, const std::string& path, double seconds, const Recipe& recipe,
                 const nn::ModelFile& model) {
  constexpr std::size_t most_blocks_for_windows = 10;
  const Prediction whole = recipe.predict(model, path, {settings_for(recipe)}).at(0);
  if (whole.label.empty()) return page.paragraph("No label: too little evidence.");
  const std::vector<std::string> labels = model.info["labels"].strings();
  Outputs outputs;
  for (const std::string& label : labels) outputs.series.push_back({label});
  const Listening how = listening_for(model.info.find("features")).value_or(Listening());
  if (how.kind == FrontEnd::Kind::spectra) add_steps(outputs, path, how.front_end(), model);
  if (how.kind == FrontEnd::Kind::samples && whole.timeline.size() <= most_blocks_for_windows)
    add_windows(outputs, path, how.front_end(), recipe, model);
  if (outputs.note.empty()) {
    for (const auto& [start, scores] : whole.timeline)
      outputs.add(start, scores, std::min(beat::seconds, seconds - start));
    outputs.note = "The model answers once for each block of up to 30 s.";
  }
  page.add(horizontal_bar_chart({"Scores of the whole recording", {"score"}, {"label"}}, labels,
                                {{"", {whole.scores.begin(), whole.scores.end()}}}),
           whole.is_unfamiliar() ? "Unfamiliar: this is unlike the model's training data." : "");
  page.add(
      line_chart(
          {"The model's outputs over time", {"seconds", 0, seconds}, {"score", -0.02, 1.02}, true},
          outputs.series),
      outputs.note);
}

}  // namespace neuma
