#include <neuma/base/random.h>
#include <neuma/midi/key.h>
#include <neuma/tasks/pianist/synthetic.h>

#include <algorithm>

namespace neuma::pianist {

midi::Score synthetic_performance(std::uint64_t seed, int bars) {
  constexpr int roots[] = {0, 5, 3, 4, 0, 3, 1, 4};
  constexpr int figure[] = {0, 4, 7, 9, 7, 4, 7, 4};  // In steps of the scale above the root.
  Random random(seed);
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random.below(high - low + 1));
  };
  const int tonic = between(36, 47);
  const int eighth = between(160, 320);
  const int touch = between(45, 75);

  midi::Score score{.tracks = {{.name = "Synthetic piano"}}};
  const auto play = [&](int step, int eighths, int degree, int velocity) {
    const midi::Ticks start(step * eighth + between(0, 12));
    const auto pitch = static_cast<std::uint8_t>(tonic + midi::Key().pitch_of(degree));
    score.notes.push_back({start, start + midi::Ticks(eighths * eighth - 30), pitch,
                           static_cast<std::uint8_t>(velocity + between(-4, 4))});
  };
  const auto pedal = [&](int tick, std::int16_t value) {
    score.controls.push_back(
        {.time = midi::Ticks(tick), .number = midi::Control::sustain, .value = value});
  };
  int tune = 18;
  for (int step = 0; step < 8 * bars; ++step) {
    play(step, 1, roots[step / 8 % 8] + figure[step % 8], touch);
    if (step % 2 == 0) play(step, 2, tune = std::clamp(tune + between(-2, 2), 15, 25), touch + 20);
    if (step % 8 == 0) pedal(step * eighth + 60, 127);
    if (step % 8 == 7) pedal((step + 1) * eighth, 0);
  }
  return score;
}

}  // namespace neuma::pianist
