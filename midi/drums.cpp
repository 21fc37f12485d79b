// Each standard has its own way to move the drums:
//
//     GS     a message to a part; banks have no say
//     XG     a message to a part, or bank 126 or 127 for drums and any other for none
//     GM2    bank 120 for drums and 121 for none
//
// A bank counts from the next program change. In GS, 126 and 127 hold the MT-32's pitched sounds,
// and many files select those without any reset. So unless a reset has named XG, bank 127 is
// believed only if the channel's notes agree. Bank 120 has no other meaning.
#include <neuma/base/function_ref.h>
#include <neuma/midi/drums.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/timeline.h>

#include <algorithm>
#include <array>
#include <map>

namespace neuma::midi {
namespace {

constexpr int gm2_drums = 120, gm2_pitched = 121, xg_effects = 126, xg_drums = 127;

bool is_among(int value, std::initializer_list<int> values) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// For each address, whether most notes are the kicks, snares, claps, cymbals and tambourine of a
/// beat.
std::vector<bool> channels_with_a_beat(const Score& score) {
  std::vector<std::int64_t> votes(score.address_count());
  for (const Note& note : score.notes)
    votes[note.address()] +=
        is_among(note.pitch, {35, 36, 37, 38, 39, 40, 42, 44, 46, 49, 51, 54, 57}) ? 1 : -3;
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
    suits_xg_ |= standard == Standard::xg;
    for (int i = 0; i < channel_count; ++i) parts_[i] = {.channel = i, .drums = i == drum_channel};
    banks_.fill(no_bank);
  }

  void set(const PartSetting& setting, Ticks time) {
    Slot& part = parts_[setting.part];
    if (setting.kind == PartSetting::Kind::channel) {
      part.channel = setting.value;
    } else {
      part.drums = setting.value != 0;
    }
    // A score does not say whether a tick's banks came before this message, so drums prevail.
    part.banks_count_from =
        setting.standard == Standard::gs && (part.drums || setting.kind == PartSetting::Kind::drums)
            ? latest_tick
            : time + Ticks(part.drums ? 1 : 0);
  }

  void select_bank(int channel, int bank) { banks_[channel] = bank; }

  void change_program(const Control& change, FunctionRef<bool()> has_beat) {
    const std::optional<bool> drums = bank_has_drums(change.channel, change.value, has_beat);
    for (Slot& part : parts_) {
      if (drums && part.channel == change.channel && change.time >= part.banks_count_from)
        part.drums = *drums;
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

  bool is_as_after_reset() const {
    for (int i = 0; i < channel_count; ++i) {
      if (parts_[i].channel != i || parts_[i].drums != (i == drum_channel)) return false;
    }
    return true;
  }

 private:
  static constexpr int no_bank = -1;
  struct Slot {
    int channel = 0;
    bool drums = false;
    Ticks banks_count_from;
  };

  std::optional<bool> bank_has_drums(int channel, int program, FunctionRef<bool()> has_beat) const {
    const int bank = banks_[channel];
    if (bank == no_bank) return std::nullopt;
    if (bank == gm2_drums) return true;
    if (standard_ == Standard::gm2) return channel == drum_channel && bank != gm2_pitched;
    if (standard_ == Standard::xg) {
      // A file that resets GS too is meant for either, and GS has its kits in bank 0.
      return is_among(bank, {xg_effects, xg_drums}) ||
             (channel == drum_channel && (suits_gs_ || has_beat()));
    }
    const bool is_gs = standard_ == Standard::gs;
    if (channel == drum_channel) return is_gs || bank != gm2_pitched || has_beat();
    if (bank < xg_effects) return false;
    const bool is_xg_kit = bank == xg_drums && is_among(program, {0, 1, 8, 16, 24, 25, 32, 40, 48});
    return is_xg_kit && (!is_gs || suits_xg_) && has_beat() ? std::optional(true) : std::nullopt;
  }

  Standard standard_ = Standard::gm;
  bool suits_gs_ = false, suits_xg_ = false;
  std::array<Slot, channel_count> parts_;
  std::array<int, channel_count> banks_{};
};

bool may_move_drums(const Score& score) {
  return has_drum_messages(score) ||
         std::any_of(score.controls.begin(), score.controls.end(), [](const Control& control) {
           return control.is(Control::bank) && control.value >= lowest_drum_bank;
         });
}

/// All ports, as a score's messages and banks set them up in the course of time.
class Ports {
 public:
  explicit Ports(const Score& score)
      : score_(score), timeline_(score, [](const Control& control) {
          return control.is(Control::bank) || control.kind == Control::Kind::program;
        }) {}

  void advance(Ticks time) {
    timeline_.advance(time, [&](const auto& event) { take(event); });
  }
  Port& operator[](int port) { return ports_[port]; }
  /// Whether any has so far been other than a reset leaves it.
  bool have_changed() const { return have_changed_; }

 private:
  void take(const Exclusive& message) {
    if (const std::optional<Standard> standard = reset_of(message))
      ports_[message.port].reset(*standard);
    for (const PartSetting& setting : part_settings_of(message)) {
      ports_[setting.port].set(setting, message.time);
      have_changed_ |= !ports_[setting.port].is_as_after_reset();
    }
  }

  void take(const Control& control) {
    Port& port = ports_[control.port];
    if (control.is(Control::bank)) return port.select_bank(control.channel, control.value);
    port.change_program(control, [&]() -> bool {
      if (beats_.empty()) beats_ = channels_with_a_beat(score_);
      return beats_[control.address()];
    });
    have_changed_ |= !port.is_as_after_reset();
  }

  const Score& score_;
  Timeline timeline_;
  std::map<int, Port> ports_;
  std::vector<bool> beats_;
  bool have_changed_ = false;
};

/// Calls `visit(i, port)` for each note in order of time, with its port as it is then.
template <class Visit>
void visit_notes(const Score& score, const Visit& visit) {
  Ports ports(score);
  std::vector<std::int64_t> starts;
  starts.reserve(score.notes.size());
  for (const Note& note : score.notes) starts.push_back(note.start.count);
  for (const std::uint32_t i : rising_order(starts)) {
    ports.advance(score.notes[i].start);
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
  // Most files only confirm the usual drums, and their notes need not be put in order.
  Ports ports(score);
  ports.advance(latest_tick);
  if (!ports.have_changed()) return;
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
      port.set({Standard::gs, note.port, part, PartSetting::Kind::drums, note.is_drum()},
               note.start);
      messages.push_back({note.start, gs_drums_message(part, note.is_drum()),
                          std::max(note.track, last_track), note.port});
    }
  });
  return messages;
}

}  // namespace neuma::midi
