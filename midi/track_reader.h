// The reader's inner half: the events of one track after another. Callers want file.h.
#pragma once

#include <neuma/midi/file.h>

#include <array>
#include <map>

namespace neuma::midi {

/// The program of a note whose track has not chosen one, until all tracks are read.
inline constexpr std::uint8_t unknown_program = 0xFF;

class TrackReader {
 public:
  /// Whether events go into the score, or are only counted against `most_events`.
  enum class Events { kept, counted };

  TrackReader(std::string_view file, ReadOptions options, Events events, Score& score);

  /// Adds to the score a track that starts at time `start`, from the bytes `begin` up to its
  /// end-of-track or else to `limit`. Returns where it stopped.
  std::size_t read(std::size_t begin, std::size_t limit, Ticks start);
  /// Records a repair, or throws if strict.
  void repair(Fault fault, std::size_t position);

  /// What is noted on the way spares most files further passes over their events.
  bool selects_high_bank() const { return selects_high_bank_; }
  bool has_unknown_programs() const { return programs_used_ == unknown_program; }
  Ticks first_start() const { return first_start_; }
  Ticks last_notes_off() const { return last_notes_off_; }
  /// Their places among the score's controls.
  const std::vector<std::uint32_t>& program_changes() const { return program_changes_; }

 private:
  using Byte = std::uint8_t;
  enum class Outcome { go_on, ended, cut_off };

  Outcome read_events(const Byte*& position, const Byte* limit, Ticks& time);
  Outcome read_system_event(const Byte*& position, const Byte* limit, Ticks time);
  bool read_number(const Byte*& position, const Byte* limit, std::uint32_t& value);
  void add_meta(Byte type, const Byte* data, std::size_t size, Ticks time);
  void add_exclusive(Byte status, std::string_view bytes, Ticks time);
  void set_port(Byte port);
  void move_to_port(Byte port);
  void follow_controller();
  void add_control(Control::Kind kind, unsigned channel, unsigned number, int value, Ticks time);
  void change_program(unsigned channel, Byte program, Ticks time);
  void add_message(unsigned status, unsigned first, unsigned second, Ticks time);
  void press(unsigned channel, unsigned pitch, unsigned velocity, Ticks time);
  void release(unsigned channel, unsigned pitch, Ticks time);
  void release_all(unsigned channel, Ticks time);
  bool admit_event();
  void repair(Fault fault, const Byte* position) { repair(fault, position - file_); }

  /// The notes that are down on one key, oldest first, as indices plus one. Until a note is
  /// released, its `end` holds the next in the queue.
  struct Queue {
    std::uint32_t oldest, newest;
  };

  const Byte* file_;
  ReadOptions options_;
  bool keeps_events_;
  Score& score_;
  std::uint16_t track_ = 0;
  std::size_t events_ = 0, notes_down_ = 0;

  /// What the track has done on one port.
  struct Port {
    std::array<Byte, channel_count> programs{};
    std::array<Queue, channel_count * pitch_count> keys{};
    int track = -1;
  };
  std::map<Byte, Port> ports_;
  Port* port_ = nullptr;
  Byte port_number_ = 0;
  std::map<std::string, Byte, std::less<>> devices_;  // The port that each name stands for.
  bool names_port_ = false, numbers_port_ = false;    // Whether the track has done so yet.
  std::vector<std::uint32_t> program_changes_;
  Byte programs_used_ = 0;  // The bits of all notes' programs.
  bool selects_high_bank_ = false;
  Ticks first_start_ = latest_tick, last_notes_off_;
  bool exclusive_is_open_ = false;  // The last one awaits a further packet.
};

}  // namespace neuma::midi
