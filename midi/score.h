// A piece of music as flat lists of plain events. Channels and ports count from 0 here, and from 1
// wherever a user sees them. Each port is an instrument of its own, with 16 channels.
#pragma once

#include <neuma/midi/repairs.h>
#include <neuma/midi/time.h>

#include <string>
#include <vector>

namespace neuma::midi {

inline constexpr int channel_count = 16;
inline constexpr int pitch_count = 128;
/// Where the drums are unless a file says otherwise. To tell drums, ask `is_drum()`.
inline constexpr int drum_channel = 9;

struct Note {
  enum class Kind : std::uint8_t { by_channel, pitched, drum };

  Ticks start, end;  // Key down and key up, which may be equal. The pedal is not applied.
  std::uint8_t pitch = 60, velocity = 80, channel = 0;
  std::uint8_t program = 0;  // The one in force at `start`.
  std::uint16_t track = 0;
  std::uint8_t port = 0;
  Kind kind = Kind::by_channel;

  Ticks duration() const { return end - start; }
  bool is_drum() const {
    return kind == Kind::by_channel ? channel == drum_channel : kind == Kind::drum;
  }
  /// Its channel among those of all ports: the index of anything that is kept for each channel.
  int address() const { return port * channel_count + channel; }
  bool operator==(const Note& other) const {
    return start == other.start && end == other.end && pitch == other.pitch &&
           velocity == other.velocity && address() == other.address() && program == other.program &&
           track == other.track && is_drum() == other.is_drum();
  }
};

/// A change to one channel.
struct Control {
  enum class Kind : std::uint8_t { controller, program, bend };
  static constexpr std::uint8_t bank = 0, modulation = 1, data_entry = 6, volume = 7, pan = 10,
                                expression = 11, fine_data_entry = 38, sustain = 64, sostenuto = 66,
                                soft = 67, data_increment = 96, data_decrement = 97, nrpn_low = 98,
                                nrpn_high = 99, rpn_low = 100, rpn_high = 101, all_sound_off = 120,
                                reset_controllers = 121, all_notes_off = 123;

  Ticks time;
  Kind kind = Kind::controller;
  std::uint8_t number = 0;  // Which controller.
  std::int16_t value = 0;   // 0 to 127; a bend is -8192 to 8191.
  std::uint8_t channel = 0;
  std::uint16_t track = 0;
  std::uint8_t port = 0;

  int address() const { return port * channel_count + channel; }
  bool is(std::uint8_t controller) const {
    return kind == Kind::controller && number == controller;
  }
  bool operator==(const Control&) const = default;
};

/// A system-exclusive message, such as a reset. It acts before the controls and notes of its tick.
struct Exclusive {
  Ticks time;
  std::string bytes;  // Those between F0 and F7.
  std::uint16_t track = 0;
  std::uint8_t port = 0;
  bool operator==(const Exclusive&) const = default;
};

struct Text {
  /// The values are the file's meta types.
  enum class Kind : std::uint8_t { text = 1, copyright, name, instrument, lyric, marker, cue };

  Ticks time;
  Kind kind = Kind::text;
  std::string bytes;  // In the file's encoding, whatever that is.
  std::uint16_t track = 0;
  bool operator==(const Text&) const = default;
};

struct Tempo {
  Ticks time;
  std::int32_t microseconds = 500'000;  // Per beat.

  double bpm() const { return 60e6 / microseconds; }
  bool operator==(const Tempo&) const = default;
};

struct TimeSignature {
  Ticks time;
  int numerator = 4, denominator = 4;
  bool operator==(const TimeSignature&) const = default;
};

struct KeySignature {
  Ticks time;
  int sharps = 0;  // -7 to 7; flats are negative.
  bool minor = false;

  /// A pitch class, with C = 0.
  int tonic() const { return (7 * (sharps + 12) + (minor ? 9 : 0)) % 12; }
  bool operator==(const KeySignature&) const = default;
};

struct Track {
  std::string name;    // The first that it gives; any others are among the texts.
  Ticks end;           // Its last message, which may lie after its last note.
  std::string device;  // The name of its port, if it gives one.
};

struct Score {
  int format = 1;
  int ppq = 480;  // Ticks per beat. In a file timed in SMPTE frames, a "beat" is one second.
  std::vector<Track> tracks;

  // As read, these are in file order: track by track, and by time within a track.
  std::vector<Note> notes;
  std::vector<Control> controls;
  std::vector<Text> texts;
  std::vector<Exclusive> exclusives;

  // These are ordered by time, whichever track held them. Of several at one time the last counts.
  std::vector<Tempo> tempos;
  std::vector<TimeSignature> time_signatures;
  std::vector<KeySignature> key_signatures;

  std::vector<Repair> repairs;

  /// The end of the last note.
  Ticks notes_end() const;
  /// The end of the last note or track, whichever is later.
  Ticks end() const;
  /// More than the `address()` of any note or control, and of any channel of a port in use.
  int address_count() const;
  double beats(Ticks time) const { return static_cast<double>(time.count) / ppq; }
  /// 4/4 until the score says otherwise.
  TimeSignature time_signature_at(Ticks time) const;
};

/// The notes of one channel within one track: either its drums or its pitched notes.
struct Part {
  int track = 0, channel = 0;
  std::vector<Note> notes;  // By start; never empty.
  int port = 0;

  bool is_drum() const { return notes.empty() ? channel == drum_channel : notes.front().is_drum(); }
  int address() const { return port * channel_count + channel; }
  bool has(const Note& note) const {
    return note.track == track && note.address() == address() && note.is_drum() == is_drum();
  }
};

/// By track, then port, then channel, with pitched notes before drums.
std::vector<Part> parts_of(const Score& score);
/// All notes but drums, by start, then pitch, then their order in the score.
std::vector<Note> pitched_notes(const Score& score);

}  // namespace neuma::midi
