#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/mel.h>
#include <neuma/base/math.h>
#include <neuma/course/course.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::audio;

namespace {

#include "librosa_mel.inc"

using Signal = std::vector<float>;
using test::largest_difference;

Signal sampled(std::size_t count, double rate, FunctionRef<double(double)> wave) {
  Signal x(count);
  for (std::size_t n = 0; n < count; ++n) x[n] = static_cast<float>(wave(n / rate));
  return x;
}

Signal tone(double hertz, int rate, std::size_t count) {
  return sampled(count, rate, [&](double t) { return math::sin_pi(2 * hertz * t); });
}

/// 1 kHz, swelling `pulse` times a second.
Signal pulsing_tone(double pulse, int rate, double seconds) {
  return sampled(static_cast<std::size_t>(seconds * rate), rate, [&](double t) {
    return 0.25 * (1 + math::cos_pi(2 * pulse * t)) * math::sin_pi(2000 * t);
  });
}

/// All that `stage` gives for `x`, pushed `block` samples at a time.
template <class Stage>
Signal run(Stage&& stage, std::span<const float> x, std::size_t block = 1 << 30) {
  Signal result;
  const auto append = [&](std::span<const float> y) {
    result.insert(result.end(), y.begin(), y.end());
  };
  for (std::size_t i = 0; i < x.size(); i += block) {
    stage.push(x.subspan(i, std::min(block, x.size() - i)), append);
  }
  stage.finish(append);
  return result;
}

double largest_size(std::span<const float> x) { return largest_difference(x, Signal(x.size())); }

TEST_CASE("the FFT agrees with a direct DFT, for every kind of length") {
  std::vector<std::size_t> sizes = {128, 243, 256, 286, 735, 961, 1009, 1024, 1470, 2018, 2048};
  for (std::size_t size = 1; size <= 76; ++size) sizes.push_back(size);
  for (const std::size_t size : sizes) {
    CAPTURE(size);
    const Signal x = test::random_floats(size, size);
    const course::Matrix expected = course::dft({x.data(), x.data() + size});
    test::for_each_isa([&] {
      CHECK(largest_difference(Fft(size).transform(x), expected) < 1e-6 * std::sqrt(size));
    });
  }
  CHECK(test::fails_with("found 0", [] { Fft(0); }));
}

TEST_CASE("each row of an STFT is its frame's spectrum, whole or streamed") {
  const Signal x = test::random_floats(3001, 1);
  const Signal window = hann_window(50);
  for (const std::size_t hop : {13, 50, 77}) {
    test::for_each_isa([&] {
      Stft stft({window, 60, hop, Keep::magnitude});
      Signal rows(stft.frames_in(x.size()) * stft.columns());
      stft.transform(x, rows);
      Signal expected;
      for (std::size_t start = 0; start + 50 <= x.size(); start += hop) {
        Signal frame(50);
        for (std::size_t n = 0; n < 50; ++n) frame[n] = x[start + n] * window[n];
        const Signal bins = Fft(60).transform(frame);
        for (std::size_t k = 0; k <= 30; ++k)
          expected.push_back(std::hypot(bins[2 * k], bins[2 * k + 1]));
      }
      CHECK(largest_difference(rows, expected) < 1e-5);
      for (const std::size_t block : {1, 64, 4096}) CHECK(run(stft, x, block) == rows);
    });
  }
}

TEST_CASE("mel spectrograms and MFCCs equal librosa's") {
  const Signal x = sampled(1500, 1, [](double n) {
    return 0.5 * math::sin_pi(n * n / 3200) + 0.25 * math::sin_pi(0.04 * n) + (n == 700);
  });
  const auto check_mel = [](std::span<const float> found, std::span<const float> expected) {
    REQUIRE(found.size() == expected.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
      CHECK(std::abs(found[i] - expected[i]) <= 1e-4 * expected[i] + 1e-8);
    }
  };
  test::for_each_isa([&] {
    const Signal mel = mel_spectrogram(x);
    check_mel(mel, default_mel);
    CHECK(largest_difference(mfcc(mel, 128), default_mfcc) < 2e-3);
    const Signal other = mel_spectrogram(x, {16000, 401, 450, 13, 100, 7000});
    check_mel(other, other_mel);
    CHECK(largest_difference(mfcc(other, 13, 5), other_mfcc) < 2e-3);
  });
  CHECK(test::fails_with("0 to 11025 Hz", [&] { mel_spectrogram(x, {.highest = 12000}); }));
}

TEST_CASE("resampling keeps tones in the band, in time, and removes those above it") {
  // 44,101 Hz has too many phases for a table of them all.
  for (const int rate : {8000, 44100, 44101, 48000, 192000}) {
    CAPTURE(rate);
    test::for_each_isa([&] {
      const double hertz = 0.45 * std::min(rate, 22050);
      const std::size_t count = rate / 10 + 1;
      const Signal y = resample(tone(hertz, rate, count), rate, 22050);
      CHECK(y.size() == std::ceil(count * 22050.0 / rate));
      const auto middle = [](const Signal& x) { return std::span(x).subspan(500, 1200); };
      CHECK(largest_difference(middle(y), middle(tone(hertz, 22050, 2205))) < 1e-4);
      if (rate < 22050) return;
      CHECK(largest_size(middle(resample(tone(11100, rate, rate / 10), rate, 22050))) < 4e-5);
    });
  }
  CHECK(test::fails_with("found 7", [] { Resampler(7, 22050, 8000); }));
}

TEST_CASE("resampling gives the same bits in blocks of any size") {
  const Signal x = test::random_floats(9001, 2);
  for (const int rate : {1234, 22050, 44101, 48000}) {
    Resampler resampler(rate, 22050, 8000);
    const Signal whole = run(resampler, x);
    for (const std::size_t block : {1, 64, 4096}) CHECK(run(resampler, x, block) == whole);
    CHECK(resampler.whole(x) == whole);
  }
}

TEST_CASE("the beat matrix has its defined values") {
  const Signal slow = pulsing_tone(2, beat::rate, 30);
  const Signal fast = pulsing_tone(2.9, beat::rate, 30);
  test::for_each_isa([&] {
    BeatAnalyzer analyzer(beat::rate, {.keeps_all = true});
    CHECK(largest_difference(run(analyzer, Signal(slow.size())), Signal(beat::size, -4.605170F)) <
          1e-6);
    Signal matrix = run(analyzer, slow);
    CHECK(matrix[8 * beat::bins + 16] == *std::max_element(matrix.begin(), matrix.end()));
    CHECK(std::abs(matrix[8 * beat::bins + 16] - 1.672151) < 1e-5);
    matrix = run(analyzer, fast);
    CHECK(matrix[8 * beat::bins + 19] == *std::max_element(matrix.begin(), matrix.end()));
    CHECK(std::abs(matrix[8 * beat::bins + 19] - 1.457248) < 1e-5);
  });
}

TEST_CASE("a recording gives a beat matrix for each 30 s, and for a remainder of 15 s") {
  const Signal x = test::random_floats(1350 * beat::frame_size, 3);
  BeatAnalyzer analyzer(beat::rate);
  const auto first = [&](std::size_t samples) {
    return run(analyzer, std::span(x).first(samples));
  };
  CHECK(first(beat::frame_size - 1).empty());
  CHECK(first(beat::frame_size).size() == beat::size);
  CHECK(first(x.size() - 1).size() == beat::size);
  CHECK(first(x.size()).size() == 2 * beat::size);

  Signal repeated;  // A short clip counts as if it were played again and again.
  for (int i = 0; i < 4; ++i) repeated.insert(repeated.end(), &x[0], &x[250 * beat::frame_size]);
  CHECK(first(250 * beat::frame_size + 100) == run(analyzer, repeated));
}

TEST_CASE(
    "beat matrices stream without allocating, to the same bits in any blocks and on any set") {
  const Signal x = test::random_floats(std::size_t{46} * 8000, 4);
  BeatAnalyzer analyzer(8000);
  const Signal whole = run(analyzer, x);
  REQUIRE(whole.size() == 2 * beat::size);
  for (const std::size_t block : {1, 64, 4096}) CHECK(run(analyzer, x, block) == whole);
  test::for_each_isa([&] {
    const bool has_fma = active_isa() != Isa::baseline;
    CHECK(largest_difference(run(analyzer, x), whole) <= (has_fma ? 0 : 1e-3));
  });

  int matrices = 0;
  const auto count = [&](std::span<const float> /*matrix*/) { ++matrices; };
  CHECK(test::allocations_in([&] {
          analyzer.push(std::span(x).first(30 * 8000 + 64), count);
          matrices *= 10;  // The first has come as soon as the filter has seen 30 s.
          analyzer.push(std::span(x).subspan(30 * 8000 + 64), count);
          analyzer.finish(count);
        }) == 0);
  CHECK(matrices == 11);
}

}  // namespace
