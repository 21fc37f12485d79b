#include <neuma/audio/downmix.h>
#include <neuma/base/math.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/listening.h>
#include <neuma/tests/support/audio_transformations.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace neuma;
using namespace neuma::audio;

namespace {

using Sound = std::vector<float>;
constexpr std::size_t second = beat::rate;

Sound gated(const Sound& x, const GateOptions& options = {}) {
  Sound all;
  Reader reader("x", x, beat::rate, 1);
  FrontEnd(FrontEnd::Kind::samples, options)
      .play(reader, [&](std::span<const float> samples, const Block& /*block*/) {
        all.insert(all.end(), samples.begin(), samples.end());
      });
  return all;
}

Sound with(Sound x, std::size_t at, const Sound& more) {
  x.insert(x.begin() + static_cast<std::ptrdiff_t>(at), more.begin(), more.end());
  return x;
}

Sound scaled(Sound x, float gain) {
  for (float& sample : x) sample *= gain;
  return x;
}

TEST_CASE("silence of any length is cut out at the sample, wherever it lies and at any gain") {
  Random random(1);
  for (const float gain : {1.0F, 0.01F}) {
    const Sound music = scaled(genre::synthesize(genre::Style::house, 4.01, 2), gain);
    CHECK((gated(music) == music));
    for (int trial = 0; trial < 12; ++trial) {
      const std::size_t at = trial % 3 == 0   ? 0
                             : trial % 3 == 1 ? music.size()
                                              : second + random.below(second);
      const Sound silence(second * 2 / 3 + random.below(second));
      CHECK((gated(with(music, at, silence)) == music));
    }
  }
}

TEST_CASE("rests and soft passages stay") {
  const Sound music = genre::synthesize(genre::Style::house, 4, 2);
  for (const Sound& more : {Sound(second / 3), scaled(music, 0.03F)}) {
    const Sound whole = with(music, 2 * second, more);
    CHECK((gated(whole) == whole));
  }
}

TEST_CASE("hiss and hum go even if the music starts softly, or a click comes first") {
  Random random(2);
  const Sound music = scaled(genre::synthesize(genre::Style::house, 4, 2), 0.05F);
  Sound hiss = test::hiss(2 * second, -60, random), hum(2 * second + 100);
  hiss[0] = 0.1F;
  for (std::size_t n = 0; n < hum.size(); ++n) hum[n] = 0.001 * math::sin_pi(100.0 * n / second);
  for (const Sound& lead : {hiss, hum}) {
    const std::size_t heard = gated(with(music, 0, lead)).size();
    CHECK((heard > music.size() - beat::frame_size && heard < music.size() + beat::frame_size));
  }
}

TEST_CASE("long hiss and rumble go even if they lie little under the music") {
  Random random(3);
  Sound music = genre::synthesize(genre::Style::house, 4, 2);
  const float power = std::inner_product(music.begin(), music.end(), music.begin(), 0.0F);
  music = scaled(music, 0.02F / std::sqrt(power / music.size()));  // -34 dB
  Sound rumble = test::hiss(16 * second, -72, random);             // -55 dB, once filtered
  for (std::size_t n = 1; n < rumble.size(); ++n) rumble[n] += 0.99F * rumble[n - 1];
  for (const Sound& noise : {test::hiss(16 * second, -45, random), rumble}) {
    for (const std::size_t at : {music.size() / 2, music.size()}) {
      const std::size_t heard = gated(with(music, at, noise)).size();
      CHECK((heard > music.size() - second / 4 && heard < music.size() + second / 4));
    }
  }
}

TEST_CASE("a note whose strings beat as it dies away is not music, but two such notes are") {
  Sound note(5 * second);
  for (std::size_t n = 0; n < note.size(); ++n) {
    const double t = static_cast<double>(n) / second;
    note[n] = 0.3 * math::exp(-t) * (math::sin_pi(440 * t) + 0.6 * math::sin_pi(442 * t));
  }
  CHECK(gated(note, {.needs_music = true}).empty());
  CHECK(!gated(with(note, note.size(), note), {.needs_music = true}).empty());
}

TEST_CASE("a model that was trained with its clips' silences keeps the short ones") {
  const Json features = Json::object({{"kind", "beat"}});
  const GateOptions options = listening_for(&features).value().gate;
  const Sound music = genre::synthesize(genre::Style::house, 2.01, 2);
  const Sound clip = with(music, music.size(), Sound(3 * second));
  CHECK((gated(clip, options) == clip));
  CHECK((gated(with(with(music, music.size(), Sound(16 * second)), 0, Sound(2 * second)),
               options) == music));
}

TEST_CASE("channels mix to their mean, unless one would cancel the others") {
  const Sound a = test::random_floats(3 * second, 1), b = test::random_floats(3 * second, 2);
  const auto mixed = [&](float from_a, float from_b) {
    Sound stereo, mono;
    for (std::size_t i = 0; i < a.size(); ++i)
      stereo.insert(stereo.end(), {a[i], from_a * a[i] + from_b * b[i]});
    mono.reserve(a.size());
    Downmix downmix(beat::rate, 2);
    const auto keep = [&](std::span<const float> x) {
      mono.insert(mono.end(), x.begin(), x.end());
    };
    CHECK(test::allocations_in([&] {
            downmix.push(stereo, keep);
            downmix.finish(keep);
          }) == 0);
    return mono;
  };
  Sound mean(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) mean[i] = (a[i] + b[i]) / 2;
  CHECK((mixed(0, 1) == mean));
  CHECK((mixed(-1, 0) == a));
  // A wide image takes a moment to tell from chance.
  const Sound wide = mixed(0.5F, 1), inverted = mixed(-0.5F, -1);
  CHECK(std::equal(wide.begin() + second, wide.end(), inverted.begin() + second));
}

}  // namespace
