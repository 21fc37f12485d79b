// What controls and resets make of each channel, as an instrument keeps track of it.
//
//     Instruments instruments(score);
//     instruments.advance(note.start);
//     const double pitch = note.pitch + instruments.detuning(note.address());
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/midi/timeline.h>

#include <array>

namespace neuma::midi {

struct ChannelState {
  /// The registered parameters (RPN) that have an effect, by their numbers.
  enum Parameter { range = 0, fine_tuning = 1, coarse_tuning = 2, mpe_zone = 6 };

  std::array<std::uint8_t, 128> controllers{};
  int bend = 0;
  std::array<int, 3> parameters = {2 << 7, 64 << 7, 64 << 7};  // Of 14 bits each.
  bool nrpn_selected = false;
  int manager = -1;  // For a member of an MPE zone, the channel whose controls act on the zone.

  ChannelState();
  /// These two are in semitones.
  double bend_range() const;
  double tuning() const;
  bool is_down(std::uint8_t pedal) const { return controllers[pedal] >= 64; }
};

class Instruments {
 public:
  /// Told of each channel that a control has acted on. A reset comes as "all sound off".
  using Listener = FunctionRef<void(int address, const Control&)>;

  explicit Instruments(const Score& score);
  /// Deaf to all controls but those for which `wanted` is true, and those that set parameters.
  Instruments(const Score& score, FunctionRef<bool(const Control&)> wanted);

  /// Takes in what happens up to and including `time`, which must not go back.
  void advance(Ticks time);
  void advance(Ticks time, Listener listener);

  const ChannelState& channel(int address) const { return channels_[address]; }
  /// In semitones: the channel's tuning and bend, and the bend of its MPE zone.
  double detuning(int address) const;

 private:
  void apply(int address, const Control& control);
  void enter_data(int address, const Control& control);
  void set_zone(int address, int members);

  Timeline timeline_;
  std::vector<ChannelState> channels_;
};

/// Whether a control selects a parameter, registered or not, or gives it a value.
bool sets_parameter(const Control& control);
/// Whether it releases all of its channel's keys: "all sound off", "all notes off" or a mode.
inline bool releases_keys(const Control& control) {
  return control.is(Control::all_sound_off) ||
         (control.kind == Control::Kind::controller && control.number >= Control::all_notes_off);
}

/// The controls that set these, in semitones, at the time and place of `like`.
std::vector<Control> bend_range_controls(double semitones, Control like);
std::vector<Control> tuning_controls(double semitones, Control like);

}  // namespace neuma::midi
