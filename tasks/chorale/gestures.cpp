#include <neuma/midi/instrument.h>
#include <neuma/tasks/chorale/gestures.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::chorale {
namespace {

using midi::Control;

constexpr std::uint8_t reverb = 91, chorus = 93;
constexpr std::uint8_t mix_controllers[] = {Control::volume, Control::pan, Control::expression,
                                            reverb, chorus};
constexpr std::uint8_t gestures[] = {Control::modulation, Control::sustain, Control::sostenuto,
                                     Control::soft};

/// Sends a voice's channel what it takes to be in the state of another.
class Follower {
 public:
  explicit Follower(int voice)
      : like_{.channel = static_cast<std::uint8_t>(voice),
              .track = static_cast<std::uint16_t>(voice + 1)} {}

  void follow(const midi::Instruments& source, const Cue& cue, midi::Ticks time) {
    like_.time = time;
    const midi::ChannelState& own = source.channel(cue.address);
    for (const std::uint8_t number : mix_controllers) set(number, own.controllers[number]);
    const midi::ChannelState& played = cue.kept ? own : at_rest_;
    if (cue.kept && own.bend_range() != sent_.bend_range())
      send(midi::bend_range_controls(own.bend_range(), like_));
    // New notes are tuned like the kept ones, or the two would clash.
    if (own.tuning() != sent_.tuning()) send(midi::tuning_controls(own.tuning(), like_));
    const std::uint8_t first = cue.kept ? 0 : midi::ChannelState::fine_tuning;
    std::copy(own.parameters.begin() + first, own.parameters.end(), &sent_.parameters[first]);

    // The bend of an MPE zone adds to the note's own.
    const double semitones = source.detuning(cue.address) - own.tuning();
    const double bend = cue.kept && own.bend_range() > 0 ? semitones / own.bend_range() * 8192 : 0;
    const auto value = static_cast<std::int16_t>(std::clamp(std::lround(bend), -8192L, 8191L));
    if (value != sent_.bend) send(Control::Kind::bend, 0, value);
    sent_.bend = value;
    for (const std::uint8_t number : gestures) set(number, played.controllers[number]);
  }

  std::vector<Control> controls;

 private:
  void send(const std::vector<Control>& more) {
    controls.insert(controls.end(), more.begin(), more.end());
  }
  void send(Control::Kind kind, std::uint8_t number, std::int16_t value) {
    controls.push_back({like_.time, kind, number, value, like_.channel, like_.track});
  }
  void set(std::uint8_t number, std::uint8_t value) {
    if (std::exchange(sent_.controllers[number], value) != value)
      send(Control::Kind::controller, number, value);
  }

  Control like_;
  midi::ChannelState sent_, at_rest_;
};

}  // namespace

std::vector<Control> carry_gestures(const midi::Score& source, std::vector<Cue> cues, int voice) {
  if (cues.empty()) return {};
  midi::sort_by_time(cues);
  midi::Instruments instruments(source);
  Follower follower(voice);
  // Before its first note, a voice already follows that note's channel.
  for (std::size_t n = 0; n < cues.size(); ++n) {
    const auto listen = [&](int /*address*/, const Control& control) {
      follower.follow(instruments, cues[n], control.time);
    };
    if (n == 0) instruments.advance(cues[0].time - midi::Ticks(1), listen);
    instruments.advance(cues[n].time);
    follower.follow(instruments, cues[n], cues[n].time);
    const bool last = n + 1 == cues.size();
    instruments.advance(last ? midi::latest_tick : cues[n + 1].time - midi::Ticks(1), listen);
  }
  return std::move(follower.controls);
}

}  // namespace neuma::chorale
