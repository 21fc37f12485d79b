// A performance as a stream of 388 kinds of event, after Oore and others, "This Time with Feeling".
//
//     0 to 127      a note starts            256 to 355    wait 1 to 100 ticks of 10 ms
//     128 to 255    a note ends              356 to 387    the velocity of the next notes, div 4
//
// Within a tick, notes end and then notes start, each by rising pitch.
#pragma once

#include <neuma/midi/score.h>

#include <span>

namespace neuma::pianist {

inline constexpr int ticks_per_second = 100;
inline constexpr int longest_wait = 100, velocity_bins = 32;
inline constexpr int first_on = 0, first_off = 128, first_wait = 256, first_velocity = 356;
inline constexpr int event_count = 388;
inline constexpr midi::Seconds longest_piece{24 * 3600};

inline constexpr int lowest_key = 21, key_count = 88;
inline bool is_piano_key(int pitch) {
  return pitch >= lowest_key && pitch < lowest_key + key_count;
}

struct Event {
  enum class Kind { on, off, wait, velocity };
  std::uint16_t id = 0;

  static Event numbered(int id) { return {static_cast<std::uint16_t>(id)}; }
  static Event on(int pitch) { return numbered(first_on + pitch); }
  static Event off(int pitch) { return numbered(first_off + pitch); }
  static Event wait(int ticks) { return numbered(first_wait + ticks - 1); }
  static Event velocity(int bin) { return numbered(first_velocity + bin); }

  Kind kind() const {
    return id < first_off        ? Kind::on
           : id < first_wait     ? Kind::off
           : id < first_velocity ? Kind::wait
                                 : Kind::velocity;
  }
  /// The pitch, the ticks or the bin.
  int value() const {
    return id < first_wait       ? id % midi::pitch_count
           : id < first_velocity ? id - first_wait + 1
                                 : id - first_velocity;
  }
  /// A pitch must stay within 0 to 127.
  Event transposed(int semitones) const { return numbered(id < first_wait ? id + semitones : id); }
  bool operator==(const Event&) const = default;
};

/// The pitched notes, as one piano would sound them: the sustain pedal is applied, striking a pitch
/// ends the note before, and each note lasts at least a tick. Throws past `longest_piece`.
std::vector<Event> to_events(const midi::Score& score);

/// A score whose ticks are those of the events, with one track. Notes that still sound at the last
/// event end there, and the end of a note that does not sound is ignored.
midi::Score to_score(std::span<const Event> events);

}  // namespace neuma::pianist
