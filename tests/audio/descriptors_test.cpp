#include <neuma/audio/descriptors.h>
#include <neuma/audio/fft.h>
#include <neuma/audio/resampler.h>
#include <neuma/audio/signal_kernels.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::audio;

namespace {

using test::largest_difference;

TEST_CASE("the autocorrelation by FFT equals the plain sum") {
  const Signals x({3, 101}, test::random_floats(303, 1));
  const Fft fft(256);
  test::for_each_isa([&] {
    const Signals found = autocorrelation(power_spectra(x, fft.tables()), fft.tables(), 101, 50);
    for (std::size_t c = 0; c < 3; ++c) {
      for (const std::size_t lag : {0, 1, 2, 49}) {
        double sum = 0;
        for (std::size_t t = 0; t + lag < 101; ++t) sum += x(c, t) * x(c, t + lag);
        CHECK(std::abs(found(c, lag) - sum / (101 - lag)) < 1e-6);
      }
    }
    const Signals turned = transposed(x, 5, 42);
    for (std::size_t j = 0; j < 37; ++j) CHECK(turned(j, j % 3) == x(j % 3, 5 + j));
  });
}

TEST_CASE("mixed channels equal the plain sum, with zeros among the weights") {
  const Signals x({3, 85}, test::random_floats(255, 1));
  Signals weights({6, 3}, test::random_floats(18, 2));
  for (const std::size_t i : {0, 2, 4, 12, 13, 14, 15}) weights.data()[i] = 0;
  Signals expected = zeros({6, 85});
  for (std::size_t k = 0; k < 6; ++k) {
    for (std::size_t t = 0; t < 85; ++t) {
      for (std::size_t c = 0; c < 3; ++c) expected(k, t) += weights(k, c) * x(c, t);
    }
  }
  test::for_each_isa([&] { CHECK(largest_difference(mixed(x, weights), expected) < 1e-6); });
}

TEST_CASE("many products at once have the bits of one at a time") {
  const Signals x({dots_at_once, 60}, test::random_floats(60 * dots_at_once, 1));
  const float* rows[dots_at_once];
  for (std::size_t k = 0; k < dots_at_once; ++k) rows[k] = x.row(k).data();
  test::for_each_isa([&] {
    float means[dots_at_once];
    kernels<SignalKernels>().mean_products(means, rows[3], rows, 5, 42);
    for (std::size_t k = 0; k < dots_at_once; ++k)
      CHECK(means[k] == mean_product(x.row(3).subspan(5, 37), x.row(k).subspan(5)));
  });
}

TEST_CASE("a resampler that may alias leaves the band that is heard clean") {
  const auto tone = [](double hertz, double rate, std::size_t n) {
    return static_cast<float>(math::sin_pi(2 * hertz * n / rate));
  };
  // The tone at 19 kHz would come back at 3 kHz.
  std::vector<float> tones(9000);
  for (std::size_t n = 0; n < tones.size(); ++n)
    tones[n] = tone(7900, 48000, n) + tone(19000, 48000, n);
  const std::vector<float> found =
      Resampler(48000, 22050, 8000, Resampler::Aliases::above_highest).whole(tones);
  float error = 0;
  for (std::size_t n = 100; n + 100 < found.size(); ++n)
    error = std::max(error, std::abs(found[n] - tone(7900, 22050, n)));
  CHECK(error < 2e-4);
}

TEST_CASE("the descriptors find the tempo of a beat") {
  for (const double tempo : {100, 124, 174}) {
    const std::vector<float> noise = test::random_floats(std::size_t{8} * genre::synthetic_rate, 1);
    std::vector<float> hits(noise.size());
    for (std::size_t n = 0; n < hits.size(); ++n) {
      hits[n] = noise[n] * std::exp(-20 * std::fmod(n * tempo / 60 / genre::synthetic_rate, 1.0));
    }
    const Descriptors found = descriptors_of(hits);
    const float octaves_above_90 = found.values[found.group_ends[10]];
    CHECK(std::abs(90 * math::pow(2, octaves_above_90) - tempo) < 1);
  }
}

TEST_CASE("the descriptors ignore gain, and have the same bits on every set with FMA") {
  std::vector<float> track = genre::synthesize(genre::Style::jungle, 4, 1);
  const std::vector<float> expected = descriptors_of(track).values;
  for (float& sample : track) sample /= 64;
  test::for_each_isa([&] {
    CHECK(largest_difference(descriptors_of(track).values, expected) <=
          (active_isa() == Isa::baseline ? 1e-2 : 0));
  });
}

TEST_CASE("rounding noise above a narrow recording does not reach its descriptors") {
  const std::vector<float> track = genre::synthesize(genre::Style::jungle, 4, 1);
  const std::vector<float> narrow = resample(resample(track, 22050, 8000), 8000, 22050);
  std::vector<float> quiet = narrow;
  for (float& sample : quiet) sample = std::round(sample * 2048) / 32768;
  const auto mean_change = [&](int version) {
    const std::vector<float> a = descriptors_of(narrow, {version}).values;
    const std::vector<float> b = descriptors_of(quiet, {version}).values;
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
    return sum / a.size();
  };
  CHECK(mean_change(2) < mean_change(1) / 10);
}

TEST_CASE("the chord descriptors tell major from minor, in any key and tuning") {
  const auto chords = [](double hertz, int third) {
    std::vector<float> x(std::size_t{4} * genre::synthetic_rate);
    for (std::size_t n = 0; n < x.size(); n += 1 + (n % 32768 == 8191 ? 24576 : 0)) {
      for (const int step : {0, third, 7})
        x[n] += std::sin(2 * math::pi * hertz * std::exp2(step / 12.0) * n / genre::synthetic_rate);
    }
    const Descriptors all = descriptors_of(x);
    return std::vector(&all.values[all.group_ends[19]], &all.values[all.group_ends[20]]);
  };
  const std::vector<float> major = chords(880, 4);
  CHECK(largest_difference(chords(1075, 4), major) < largest_difference(chords(880, 3), major) / 3);
}

TEST_CASE("silence, a click and a constant have finite descriptors of the usual size") {
  std::vector<float> click(70000);
  click[30000] = 1e9F;
  for (const auto& samples : {std::vector<float>(900), click, std::vector<float>(70000, 0.5F)}) {
    const std::vector<float> values = descriptors_of(samples).values;
    CHECK(values.size() == descriptor_count());
    CHECK(std::all_of(values.begin(), values.end(), [](float x) { return std::abs(x) < 1e3; }));
  }
}

}  // namespace
