// After the MIDI Association's "MIDI 1.0 Detailed Specification", its recommended practices 15
// (reset all controllers) and 18 (data increment and decrement), and "MIDI Polyphonic Expression".
#include <neuma/midi/exclusives.h>
#include <neuma/midi/instrument.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi {
namespace {

constexpr int no_parameter = 127, centre = 64 << 7, largest_value = (1 << 14) - 1;

/// Volume, pan, banks and the parameters' values stay.
void reset_controllers(ChannelState& channel) {
  auto& controllers = channel.controllers;
  channel.bend = controllers[Control::modulation] = 0;
  controllers[Control::expression] = 127;
  std::fill(&controllers[Control::sustain], &controllers[Control::soft + 1], 0);
  std::fill(&controllers[Control::nrpn_low], &controllers[Control::rpn_high + 1], no_parameter);
}

int value_after(const Control& entry, int parameter, int value) {
  if (entry.is(Control::data_entry)) return entry.value << 7;
  if (entry.is(Control::fine_data_entry)) return (value & ~127) | entry.value;
  const int step = entry.is(Control::data_increment) ? 1 : -1;
  if (parameter == ChannelState::range) {
    const int cents = std::clamp((value >> 7) * 100 + (value & 127) + step, 0, 12799);
    return cents / 100 << 7 | cents % 100;
  }
  return std::clamp(value + step * (parameter == ChannelState::coarse_tuning ? 128 : 1), 0,
                    largest_value);
}

/// Sets parameters to values, and then selects none, so that a stray data entry does no harm.
std::vector<Control> parameter_controls(std::initializer_list<std::pair<int, long>> settings,
                                        Control control) {
  std::vector<Control> controls;
  control.kind = Control::Kind::controller;
  const auto send = [&](std::uint8_t number, long value) {
    control.number = number;
    control.value = static_cast<std::int16_t>(value);
    controls.push_back(control);
  };
  for (const auto& [parameter, value] : settings) {
    const long clamped = std::clamp<long>(value, 0, largest_value);
    send(Control::rpn_high, 0);
    send(Control::rpn_low, parameter);
    send(Control::data_entry, clamped >> 7);
    send(Control::fine_data_entry, clamped & 127);
  }
  send(Control::rpn_high, no_parameter);
  send(Control::rpn_low, no_parameter);
  return controls;
}

}  // namespace

ChannelState::ChannelState() {
  controllers[Control::volume] = 100;
  controllers[Control::pan] = 64;
  reset_controllers(*this);
}

double ChannelState::bend_range() const {
  return (parameters[range] >> 7) + (parameters[range] & 127) / 100.0;
}

double ChannelState::tuning() const {
  return (parameters[coarse_tuning] >> 7) - 64 + (parameters[fine_tuning] - centre) / 8192.0;
}

bool sets_parameter(const Control& control) {
  return control.is(Control::data_entry) || control.is(Control::fine_data_entry) ||
         (control.kind == Control::Kind::controller && control.number >= Control::data_increment &&
          control.number <= Control::rpn_high);
}

Instruments::Instruments(const Score& score)
    : Instruments(score, [](const Control&) { return true; }) {}

Instruments::Instruments(const Score& score, FunctionRef<bool(const Control&)> wanted)
    : timeline_(score, [&](const Control& c) { return sets_parameter(c) || wanted(c); }),
      channels_(score.address_count()) {}

void Instruments::advance(Ticks time) {
  advance(time, [](int, const Control&) {});
}

void Instruments::advance(Ticks time, Listener listener) {
  timeline_.advance(time, [&]<class Event>(const Event& event) {
    const int first = event.port * channel_count;
    if constexpr (std::is_same_v<Event, Exclusive>) {
      if (!reset_of(event)) return;
      for (int address = first; address < first + channel_count; ++address) {
        channels_[address] = {};
        listener(address, {.time = event.time, .number = Control::all_sound_off});
      }
    } else {
      apply(event.address(), event);
      listener(event.address(), event);
      const bool may_manage = event.channel == 0 || event.channel == channel_count - 1;
      if (!may_manage || event.kind != Control::Kind::controller || sets_parameter(event)) return;
      for (int address = first; address < first + channel_count; ++address) {
        if (channels_[address].manager != event.channel) continue;
        apply(address, event);
        listener(address, event);
      }
    }
  });
}

double Instruments::detuning(int address) const {
  const auto own = [](const ChannelState& channel) {
    return channel.tuning() + channel.bend * channel.bend_range() / 8192;
  };
  const ChannelState& channel = channels_[address];
  if (channel.manager < 0) return own(channel);
  return own(channel) + own(channels_[address - address % channel_count + channel.manager]);
}

void Instruments::apply(int address, const Control& control) {
  ChannelState& channel = channels_.at(address);
  if (control.kind == Control::Kind::bend) channel.bend = control.value;
  if (control.kind != Control::Kind::controller) return;
  channel.controllers[control.number % 128] = static_cast<std::uint8_t>(control.value);
  if (control.is(Control::reset_controllers)) reset_controllers(channel);
  if (!sets_parameter(control)) return;
  if (control.number < Control::nrpn_low) return enter_data(address, control);
  channel.nrpn_selected = control.number <= Control::nrpn_high;
}

void Instruments::enter_data(int address, const Control& control) {
  ChannelState& channel = channels_[address];
  if (channel.nrpn_selected || channel.controllers[Control::rpn_high] != 0) return;
  const int parameter = channel.controllers[Control::rpn_low];
  if (parameter == ChannelState::mpe_zone && control.is(Control::data_entry))
    return set_zone(address, control.value);
  if (parameter >= std::ssize(channel.parameters)) return;
  const int value = value_after(control, parameter, channel.parameters[parameter]);
  channel.parameters[parameter] = value;
  if (parameter != ChannelState::range || channel.manager < 0) return;
  // The members of a zone have one range.
  for (int i = 0; i < channel_count; ++i) {
    ChannelState& other = channels_[address - address % channel_count + i];
    if (other.manager == channel.manager) other.parameters[parameter] = value;
  }
}

/// The lower zone grows up from the first channel, and the upper one down from the last.
void Instruments::set_zone(int address, int members) {
  const int manager = address % channel_count;
  if (manager != 0 && manager != channel_count - 1) return;
  for (int distance = 0; distance < channel_count; ++distance) {
    ChannelState& channel = channels_[manager == 0 ? address + distance : address - distance];
    if (distance > members && channel.manager != manager) continue;
    const bool is_member = distance > 0 && distance <= members;
    channel.manager = is_member ? manager : -1;
    channel.parameters[ChannelState::range] = (is_member ? 48 : 2) << 7;
  }
}

std::vector<Control> bend_range_controls(double semitones, Control like) {
  const long cents = std::lround(100 * semitones);
  return parameter_controls({{ChannelState::range, cents / 100 << 7 | cents % 100}}, like);
}

std::vector<Control> tuning_controls(double semitones, Control like) {
  const long coarse = std::lround(semitones);
  const long fine = std::lround((semitones - static_cast<double>(coarse)) * 8192);
  return parameter_controls({{ChannelState::fine_tuning, centre + fine},
                             {ChannelState::coarse_tuning, centre + coarse * 128}},
                            like);
}

}  // namespace neuma::midi
