#include <neuma/midi/synthesiser.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;

namespace {

/// The root mean square frequency of a drum, from how fast its samples change.
double hertz_of(std::uint8_t key) {
  constexpr int rate = 22050;
  const midi::Score score{
      .notes = {{.end = midi::Ticks(10), .pitch = key, .channel = midi::drum_channel}}};
  double power = 0, change = 0, last = 0;
  midi::synthesise(score, rate, [&](std::span<const float> block) {
    for (std::size_t i = 0; i < block.size(); last = block[i], i += 2) {
      power += block[i] * block[i];
      change += (block[i] - last) * (block[i] - last);
    }
  });
  return std::asin(std::sqrt(change / power) / 2) * rate / 3.14159;
}

}  // namespace

TEST_CASE("General MIDI's drums lie where a kit has them") {
  constexpr std::uint8_t kick = 36, snare = 38, low_tom = 41, hi_hat = 42, high_tom = 50,
                         crash = 49;
  CHECK(hertz_of(kick) < hertz_of(high_tom));
  CHECK(hertz_of(low_tom) < hertz_of(high_tom));
  CHECK(hertz_of(high_tom) < hertz_of(snare));
  CHECK(hertz_of(snare) < hertz_of(hi_hat));
  CHECK(hertz_of(crash) > 4000);
}
