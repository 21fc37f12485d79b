#include <neuma/audio/stft.h>
#include <neuma/base/text.h>
#include <neuma/tasks/effect/page.h>
#include <neuma/tasks/effect/pair.h>
#include <neuma/train/report/charts.h>
#include <neuma/train/report/players.h>

#include <algorithm>
#include <cmath>

namespace neuma::effect {
namespace {

struct Version {
  std::string name;
  std::span<const float> samples;
};

train::Series waveform(const Version& sound, std::size_t first, std::size_t count, int rate) {
  train::Series curve{sound.name};
  for (std::size_t t = 0; t < count; ++t) {
    curve.x.push_back(1000.0 * static_cast<double>(t) / rate);
    curve.y.push_back(sound.samples[first + t]);
  }
  return curve;
}

/// The mean power in sixths of an octave, in dB, against the logarithm of the frequency.
train::Series spectrum(const Version& sound, int rate) {
  const std::size_t size = std::min<std::size_t>(4096, sound.samples.size() / 2 * 2);
  audio::Stft stft({audio::hann_window(size, 4.0 / static_cast<double>(size)), size, size / 2});
  const std::size_t bins = stft.columns(), frames = stft.frames_in(sound.samples.size());
  std::vector<float> power(frames * bins);
  stft.transform(sound.samples, power);
  train::Series curve{sound.name};
  for (std::size_t low = 3, high = 4; high <= bins; low = high, high += high / 8 + 1) {
    double sum = 1e-20;
    for (std::size_t i = 0; i < power.size(); i += bins) {
      for (std::size_t k = low; k < high; ++k) sum += power[i + k];
    }
    curve.x.push_back(
        std::log10(0.5 * static_cast<double>(low + high - 1) * rate / static_cast<double>(size)));
    curve.y.push_back(10 * std::log10(sum / static_cast<double>(frames * (high - low))));
  }
  return curve;
}

/// Stretches in a row, until they have `length` samples.
train::Sample loudest_passage(const train::Dataset& test, std::size_t length) {
  train::Sample best = test.samples[0];
  for (std::size_t first = 0; first < test.size(); ++first) {
    train::Sample passage = test.samples[first];
    for (std::size_t n = first + 1; n < test.size() && passage.y.size() < length; ++n) {
      const std::span<const float> next = test.samples[n].y;
      if (next.data() != passage.y.data() + passage.y.size()) break;
      passage.x = {passage.x.data(), passage.x.size() + next.size()};
      passage.y = {passage.y.data(), passage.y.size() + next.size()};
    }
    if (energy_of(passage.y) > energy_of(best.y)) best = passage;
  }
  return best;
}

}  // namespace

void add_comparison(train::Page& page, const nn::Model& network, const train::Dataset& test) {
  const int rate = rate_of(test);
  const train::Sample sample = loudest_passage(test, std::size_t{4} * rate);
  const std::vector<float> played = play(network, sample);
  const std::size_t length = std::min<std::size_t>(played.size(), std::size_t{4} * rate);
  std::vector<float> error(length);
  nn::add(error.data(), played.data(), sample.y.data(), length, -1);
  const Version versions[] = {{"target", sample.y.first(length)},
                              {"capture", std::span(played).first(length)},
                              {"their difference", error},
                              {"clean", sample.x.last(played.size()).first(length)}};

  const auto magnitude = [](float value) { return std::abs(value); };
  const std::size_t shown = std::min<std::size_t>(length, rate / 100);
  const std::size_t worst = std::ranges::max_element(error, {}, magnitude) - error.begin();
  const std::size_t first = std::min(worst - std::min(worst, shown / 2), length - shown);
  std::vector<train::Series> waveforms, spectra;
  train::TextRows rows;
  std::vector<std::string> players;
  float peak = 1e-9F;
  for (const Version& sound : versions)
    peak = std::max(peak, std::abs(std::ranges::max(sound.samples, {}, magnitude)));
  for (const Version& sound : versions) {
    if (waveforms.size() < 2) waveforms.push_back(waveform(sound, first, shown, rate));
    if (spectra.size() < 3) spectra.push_back(spectrum(sound, rate));
    const double power = energy_of(sound.samples) / static_cast<double>(length);
    rows.push_back({sound.name, fixed(10 * std::log10(power + 1e-20), 1)});
    players.push_back(train::player(sound.samples, rate, 1 / peak));
  }

  page.heading("The capture beside its target");
  page.paragraph(cat("From ", fixed(sample.start, 1),
                     " s of the clean recording, the loudest passage that was scored."));
  page.add(train::line_chart({"Waveform", {"milliseconds"}, {"amplitude"}}, waveforms),
           "Around the largest error.");
  const train::Axis frequency{.title = "frequency",
                              .ticks = {{2, "100 Hz"}, {3, "1 kHz"}, {4, "10 kHz"}}};
  page.add(train::line_chart({"Spectrum", frequency, {"dB"}}, spectra));
  page.add(train::table_with_players("Listen", {"sound", "level in dB"}, rows, players));
}

}  // namespace neuma::effect
