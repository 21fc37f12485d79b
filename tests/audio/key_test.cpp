#include <neuma/audio/key.h>
#include <neuma/audio/reader.h>
#include <neuma/tests/support/audio_transformations.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::audio;

namespace {

constexpr int rate = 8000, no_key = -1, c_major = 0, a_minor = 21;
constexpr double turn = 6.283185307179586;
using Chords = std::vector<std::vector<int>>;

const Chords scale = {{60}, {62}, {64}, {65}, {67}, {69}, {71}, {72}};
const Chords cadence = {{48, 64, 67}, {53, 65, 69, 60}, {55, 62, 71}, {48, 64, 67}};
const Chords minor_tune = {{69}, {71}, {72}, {76}, {74}, {72}, {71}, {68}, {69}, {69}};

/// Half a second for each chord.
std::vector<float> played(const Chords& chords, double a4 = 440, int partials = 3) {
  std::vector<float> sound(chords.size() * rate / 2);
  for (std::size_t n = 0; n < chords.size(); ++n) {
    for (const int pitch : chords[n]) {
      const double step = turn * a4 * std::exp2((pitch - 69) / 12.0) / rate;
      for (int i = 0; i < rate / 2; ++i) {
        for (int k = 1; k <= partials; ++k)
          sound[n * rate / 2 + i] += static_cast<float>(0.1 / k * std::sin(k * step * i));
      }
    }
  }
  return sound;
}

int key_in(std::span<const float> sound) {
  KeyFinder finder(rate);
  finder.push(sound);
  const std::optional<KeyEstimate> key = finder.finish();
  return key ? key->tonic + (key->minor ? 12 : 0) : no_key;
}

TEST_CASE("a scale, a cadence and a minor tune have their keys, at any tuning") {
  for (const double a4 : {440, 432, 450}) {
    CAPTURE(a4);
    CHECK(key_in(played(scale, a4, 1)) == c_major);
    CHECK(key_in(played(scale, a4)) == c_major);
    CHECK(key_in(played(cadence, a4)) == c_major);
    CHECK(key_in(played(minor_tune, a4)) == a_minor);
  }
  CHECK(key_in(played(cadence, 440 * std::exp2(3 / 12.0))) == c_major + 3);
  CHECK(key_in(played(minor_tune, 440 * std::exp2(-5 / 12.0))) == a_minor - 5);
}

TEST_CASE("the key depends neither on gain nor on how the sound is cut") {
  std::vector<float> sound = played(cadence);
  KeyFinder whole(rate), cut(rate);
  whole.push(sound);
  for (std::size_t at = 0; at < sound.size(); at += 125)
    cut.push(std::span(sound).subspan(at, 125));
  REQUIRE(whole.finish());
  REQUIRE(cut.finish());
  CHECK((whole.cues() == cut.cues()));
  for (float& sample : sound) sample /= 300;
  CHECK(key_in(sound) == c_major);
}

TEST_CASE("the same music in another form has the same key") {
  const std::vector<float> music = resample(played(minor_tune), rate, 22050);
  Random random(1);
  for (const test::AudioTransformation& transformation : test::audio_transformations()) {
    CAPTURE(transformation.name);
    const test::Recording other = transformation.apply(music, random);
    Reader reader("other", other.samples, other.format.rate, other.format.channels);
    std::vector<float> mono;
    stream_mono(reader, rate, 3200, [&](auto x) { mono.insert(mono.end(), x.begin(), x.end()); });
    CHECK(key_in(mono) == a_minor);
  }
}

TEST_CASE("silence, noise, one note, a metronome and a gliding voice have no key") {
  CHECK(key_in({}) == no_key);
  CHECK(key_in(std::vector<float>(rate)) == no_key);
  CHECK(key_in(test::random_floats(std::size_t{5} * rate, 1)) == no_key);
  CHECK(key_in(played(Chords(6, {57}))) == no_key);
  CHECK(key_in(played({{88}, {}, {81}, {}, {81}, {}, {88}, {}, {81}, {}, {81}}, 440, 1)) == no_key);
  std::vector<float> voice;
  double phase = 0;
  for (int i = 0; i < 6 * rate; ++i) {
    phase += (150 + 40 * std::sin(4.0 * i / rate) + 15 * std::sin(11.0 * i / rate)) / rate;
    voice.push_back(static_cast<float>(phase - std::floor(phase) - 0.5));
  }
  CHECK(key_in(voice) == no_key);
}

}  // namespace
