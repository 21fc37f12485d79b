// Each standard has its own way to move the drums:
//
//     GS     a message to a part; banks have no say
//     XG     a message to a part, or bank 126 or 127 for drums and any other for none
//     GM2    bank 120 for drums and 121 for none
//
// A bank counts from the next program change. It means this only in its own standard: in GS, 126
// and 127 hold the MT-32's pitched sounds, and many files select those without any reset. So where
// no reset has named the standard, a bank is believed only if the channel's notes agree.
#include <neuma/midi/drums.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/timeline.h>

#include <algorithm>
#include <array>

namespace neuma::midi {
namespace {

constexpr int gm2_drums = 120, gm2_pitched = 121, xg_effects = 126, xg_drums = 127;

bool is_among(int value, std::initializer_list<int> values) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// For each address, whether most notes are the kicks, snares, cymbals and tambourine of a beat.
std::vector<bool> channels_with_a_beat(const Score& score) {
  std::vector<std::int64_t> votes(score.address_count());
  for (const Note& note : score.notes)
    votes[note.address()] += is_among(note.pitch, {35, 36, 38, 40, 42, 44, 46, 51, 54}) ? 1 : -3;
  std::vector<bool> beats;
  beats.reserve(votes.size());
  for (const std::int64_t vote : votes) beats.push_back(vote > 0);
  return beats;
}

class Port {
 public:
  Port() { reset(Standard::gm); }

  void reset(Standard standard) {
    standard_ = standard;
    suits_gs_ |= standard == Standard::gs;
    for (int i = 0; i < channel_count; ++i) parts_[i] = {.channel = i, .drums = i == drum_channel};
    banks_.fill(no_bank);
  }

  void set(const PartSetting& setting) {
    Slot& part = parts_[setting.part];
    if (setting.kind == PartSetting::Kind::channel) {
      part.channel = setting.value;
    } else {
      part.drums = setting.value != 0;
      part.ignores_banks = setting.standard == Standard::gs;
    }
  }

  void select_bank(int channel, int bank) { banks_[channel] = bank; }

  void change_program(int channel, int program, bool has_beat) {
    const std::optional<bool> drums = bank_has_drums(channel, program, has_beat);
    for (Slot& part : parts_) {
      if (drums && part.channel == channel && !part.ignores_banks) part.drums = *drums;
    }
  }

  /// Whether this part has a say in what a channel plays.
  bool serves(int part, int channel) const { return parts_[part].channel == channel; }

  bool has_drums(int channel) const {
    bool served = false;
    for (const Slot& part : parts_) {
      if (part.channel != channel) continue;
      if (part.drums) return true;
      served = true;
    }
    return !served && parts_[channel].drums;
  }

 private:
  static constexpr int no_bank = -1;
  struct Slot {
    int channel = 0;
    bool drums = false, ignores_banks = false;
  };

  std::optional<bool> bank_has_drums(int channel, int program, bool has_beat) const {
    const int bank = banks_[channel];
    if (bank == no_bank || standard_ == Standard::gs) return std::nullopt;
    if (standard_ == Standard::gm2) {
      if (bank == gm2_drums || bank == gm2_pitched) return bank == gm2_drums;
      return channel == drum_channel;
    }
    if (standard_ == Standard::xg) {
      // A file that resets GS too is meant for either, and GS has its kits in bank 0.
      return is_among(bank, {xg_effects, xg_drums, gm2_drums}) ||
             (channel == drum_channel && (suits_gs_ || has_beat));
    }
    if (channel == drum_channel) return bank != gm2_pitched || has_beat;
    const bool is_xg_kit = bank == xg_drums && is_among(program, {0, 1, 8, 16, 24, 25, 32, 40, 48});
    return has_beat && (bank == gm2_drums || is_xg_kit);
  }

  Standard standard_ = Standard::gm;
  bool suits_gs_ = false;
  std::array<Slot, channel_count> parts_;
  std::array<int, channel_count> banks_{};
};

bool may_move_drums(const Score& score) {
  return has_drum_messages(score) ||
         std::any_of(score.controls.begin(), score.controls.end(), [](const Control& control) {
           return control.is(Control::bank) && control.value >= lowest_drum_bank;
         });
}

/// Calls `visit(i, port)` for each note in order of time, with its port as it is then.
template <class Visit>
void visit_notes(const Score& score, const Visit& visit) {
  const std::vector<bool> beats = channels_with_a_beat(score);
  std::vector<Port> ports(beats.size() / channel_count + 1);  // GS can address one more.
  Timeline timeline(score, [](const Control& control) {
    return control.is(Control::bank) || control.kind == Control::Kind::program;
  });
  const auto take = [&]<class Event>(const Event& event) {
    Port& port = ports[event.port];
    if constexpr (std::is_same_v<Event, Exclusive>) {
      if (const std::optional<Standard> standard = reset_of(event)) port.reset(*standard);
      for (const PartSetting& setting : part_settings_of(event)) ports[setting.port].set(setting);
    } else if (event.is(Control::bank)) {
      port.select_bank(event.channel, event.value);
    } else {
      port.change_program(event.channel, event.value, beats[event.address()]);
    }
  };
  std::vector<std::int64_t> starts;
  starts.reserve(score.notes.size());
  for (const Note& note : score.notes) starts.push_back(note.start.count);
  for (const std::uint32_t i : rising_order(starts)) {
    timeline.advance(score.notes[i].start, take);
    visit(i, ports[score.notes[i].port]);
  }
}

}  // namespace

bool has_drum_messages(const Score& score) {
  return std::any_of(score.exclusives.begin(), score.exclusives.end(), [](const Exclusive& m) {
    return reset_of(m) == Standard::xg || !part_settings_of(m).empty();
  });
}

void mark_drums(Score& score) {
  visit_notes(score, [&](std::size_t i, const Port& port) {
    Note& note = score.notes[i];
    const bool drums = port.has_drums(note.channel);
    if (drums != note.is_drum()) note.kind = drums ? Note::Kind::drum : Note::Kind::pitched;
  });
}

std::vector<Exclusive> missing_drum_messages(const Score& score) {
  const auto is_moved = [](const Note& n) { return n.is_drum() != (n.channel == drum_channel); };
  if (!may_move_drums(score) && std::none_of(score.notes.begin(), score.notes.end(), is_moved))
    return {};
  // A message must follow the others of its tick, whichever tracks hold them.
  std::uint16_t last_track = 0;
  for (const Exclusive& message : score.exclusives)
    last_track = std::max(last_track, message.track);

  std::vector<Exclusive> messages;
  visit_notes(score, [&](std::size_t i, Port& port) {
    const Note& note = score.notes[i];
    if (port.has_drums(note.channel) == note.is_drum()) return;
    for (int part = 0; part < channel_count; ++part) {
      if (part != note.channel && !port.serves(part, note.channel)) continue;
      port.set({Standard::gs, note.port, part, PartSetting::Kind::drums, note.is_drum()});
      messages.push_back({note.start, gs_drums_message(part, note.is_drum()),
                          std::max(note.track, last_track), note.port});
    }
  });
  return messages;
}

}  // namespace neuma::midi
