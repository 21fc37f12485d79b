// The system-exclusive messages that decide how notes sound: those of General MIDI 1 and 2, of
// Roland's GS and of Yamaha's XG. A GS or XG instrument has 16 parts, each of which listens to one
// channel: at first, that of its own number.
#pragma once

#include <neuma/midi/score.h>

#include <optional>

namespace neuma::midi {

enum class Standard : std::uint8_t { gm, gm2, gs, xg };

/// The standard to whose defaults this message returns its port, if it is a reset.
std::optional<Standard> reset_of(const Exclusive& message);

/// By time. Tracks have no order, so within a tick each one's resets, with what it sends before
/// them, come ahead of all other messages.
std::vector<Exclusive> in_order_of_arrival(const std::vector<Exclusive>& messages);

struct PartSetting {
  enum class Kind : std::uint8_t { channel, drums };

  Standard standard;
  int port, part;
  Kind kind;
  int value;  // The channel to listen to, or 16 and more for none; or 0 for no drums.
};
std::vector<PartSetting> part_settings_of(const Exclusive& message);

/// The bytes of GS's "use for rhythm part".
std::string gs_drums_message(int part, bool drums);

/// When each port is reset.
class Resets {
 public:
  explicit Resets(const Score& score);

  /// The last reset at or before `time`, or else tick 0.
  Ticks last(int port, Ticks time) const;

 private:
  std::vector<std::pair<int, Ticks>> resets_;  // Sorted.
};

}  // namespace neuma::midi
