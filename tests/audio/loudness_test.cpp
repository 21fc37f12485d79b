// The figures are those of ITU-R BS.1770, and of EBU Tech 3341's cases with shorter tones.
#include <neuma/audio/loudness.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::audio;

namespace {

constexpr double silent = -400;

/// A sine with a peak of so many decibels in each channel.
void play(LoudnessMeter& meter, int rate, double seconds, const std::vector<double>& levels,
          double hertz = 997) {
  std::vector<double> gains;
  for (const double level : levels) gains.push_back(std::pow(10, level / 20));
  std::vector<float> samples;
  for (int i = 0; i < seconds * rate; ++i) {
    for (const double gain : gains)
      samples.push_back(static_cast<float>(gain * std::sin(6.283185307179586 * hertz * i / rate)));
  }
  const std::size_t cut = 1001 * levels.size();
  meter.push(std::span(samples).first(cut));
  meter.push(std::span(samples).subspan(cut));
}

double lufs_of(int rate, const std::vector<double>& levels, double hertz = 997) {
  LoudnessMeter meter(rate, static_cast<int>(levels.size()));
  play(meter, rate, 0.8, levels, hertz);
  return meter.lufs().value_or(silent);
}

TEST_CASE("loudness has the standard's value for a tone, at any rate and in each channel") {
  CHECK(std::abs(lufs_of(48000, {0}) + 3.01) < 0.01);
  for (const int rate : {22050, 44100}) CHECK(std::abs(lufs_of(rate, {-23, -23}) + 23) < 0.1);
  CHECK(std::abs(lufs_of(22050, {-28, -28, -24, -30, -30}) + 23) < 0.1);
  CHECK(std::abs(lufs_of(22050, {-28, -28, -24, 0, -30, -30}) + 23) < 0.1);
  CHECK(std::abs(lufs_of(48000, {0}, 10000) - 0.34) < 0.05);
  CHECK(lufs_of(22050, {0}, 20) < -15);
}

TEST_CASE("loudness leaves out silence and quiet stretches") {
  LoudnessMeter meter(16000, 2);
  play(meter, 16000, 0.3, {-36, -36});
  CHECK(!meter.lufs());
  play(meter, 16000, 1, {-72, -72});
  play(meter, 16000, 8, {-23, -23});
  play(meter, 16000, 2, {-36, -36});
  CHECK(std::abs(meter.lufs().value_or(silent) + 23.1) < 0.15);
  CHECK(lufs_of(16000, {-72, -72}) == silent);
}

}  // namespace
