// Every event of the score becomes a message; one sort puts them in order of track and time.
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/drums.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/file.h>
#include <neuma/midi/order.h>
#include <neuma/midi/status.h>

#include <algorithm>
#include <bit>
#include <map>

namespace neuma::midi {
namespace {

void expect_range(std::string_view what, std::int64_t value, std::int64_t least,
                  std::int64_t most) {
  if (value < least || value > most) {
    fail("cannot write MIDI: expected ", what, " from ", least, " to ", most, ", found ", value);
  }
}

void append_number(std::string& bytes, std::uint32_t value) {
  for (int shift = 21; shift > 0; shift -= 7) {
    if (value >> shift != 0) bytes += static_cast<char>(0x80 | (value >> shift & 0x7F));
  }
  bytes += static_cast<char>(value & 0x7F);
}

/// The bytes of one track, from events in order of time.
class TrackWriter {
 public:
  /// The program changes that it adds go into `added` too.
  TrackWriter(const Resets& resets, bool numbers_ports, std::vector<Control>& added)
      : resets_(resets), added_(added), port_(numbers_ports ? -1 : 0) {}

  void meta(Ticks time, std::uint8_t type, std::string_view data) {
    advance(time);
    bytes_ += {static_cast<char>(status::meta), static_cast<char>(type)};
    append_number(bytes_, data.size());
    bytes_ += data;
    running_ = 0;
  }

  void tempo(const Tempo& tempo) {
    expect_range("microseconds a beat", tempo.microseconds, 1, 0xFFFFFF);
    std::string data;
    append_unsigned(data, tempo.microseconds, 3, Endian::big);
    meta(tempo.time, meta::tempo, data);
  }

  void time_signature(const TimeSignature& signature) {
    expect_range("a numerator", signature.numerator, 1, 255);
    const unsigned denominator = signature.denominator;
    if (!std::has_single_bit(denominator) || denominator > 128) {
      fail("cannot write MIDI: expected a denominator of 1, 2, 4 ... 128, found ", denominator);
    }
    // The last two bytes say that a metronome clicks once a beat, of eight 32nd notes.
    const char data[] = {static_cast<char>(signature.numerator),
                         static_cast<char>(std::countr_zero(denominator)), 24, 8};
    meta(signature.time, meta::time_signature, {data, sizeof data});
  }

  void key_signature(const KeySignature& signature) {
    expect_range("sharps", signature.sharps, -7, 7);
    const char data[] = {static_cast<char>(signature.sharps), static_cast<char>(signature.minor)};
    meta(signature.time, meta::key_signature, {data, sizeof data});
  }

  void exclusive(const Exclusive& exclusive) {
    for (const std::uint8_t byte : exclusive.bytes)
      expect_range("a system-exclusive byte", byte, 0, 127);
    use_port(exclusive.port);
    advance(exclusive.time);
    bytes_ += static_cast<char>(status::exclusive);
    append_number(bytes_, exclusive.bytes.size() + 1);
    bytes_ += exclusive.bytes;
    bytes_ += static_cast<char>(status::escape);
    running_ = 0;
  }

  void control(const Control& control) {
    use_port(control.port);
    if (control.kind == Control::Kind::program) {
      message(control.time, status::program, control.channel, control.value, 0);
      programs_[control.address()] = control;
    } else if (control.kind == Control::Kind::controller) {
      message(control.time, status::controller, control.channel, control.number, control.value);
    } else {
      expect_range("a pitch bend", control.value, -8192, 8191);
      const int bend = control.value + 8192;
      message(control.time, status::bend, control.channel, bend & 0x7F, bend >> 7);
    }
  }

  void press(const Note& note) {
    expect_range("a velocity", note.velocity, 1, 127);
    use_port(note.port);
    const auto last = programs_.find(note.address());
    if (last == programs_.end() || last->second.value != note.program ||
        last->second.time < resets_.last(note.port, note.start)) {
      added_.push_back({note.start, Control::Kind::program, 0, note.program, note.channel,
                        note.track, note.port});
      control(added_.back());
    }
    message(note.start, status::note_on, note.channel, note.pitch, note.velocity);
    if (note.end == note.start) release(note);
  }

  void release(const Note& note) {
    use_port(note.port);
    message(note.end, status::note_off, note.channel, note.pitch, 64);
  }

  void finish(Ticks end, std::string& file) {
    meta(std::max(end, time_), meta::end_of_track, "");
    file += "MTrk";
    append_unsigned(file, bytes_.size(), 4, Endian::big);
    file += bytes_;
  }

 private:
  void use_port(std::uint8_t port) {
    if (port != port_) meta(time_, meta::port, std::string(1, static_cast<char>(port)));
    port_ = port;
  }

  void message(Ticks time, int type, int channel, int first, int second) {
    expect_range("a channel", channel, 0, channel_count - 1);
    expect_range("a pitch, controller or program", first, 0, 127);
    expect_range("a controller's value", second, 0, 127);
    advance(time);
    if (running_ != type + channel) bytes_ += static_cast<char>(running_ = type + channel);
    bytes_ += static_cast<char>(first);
    if (data_bytes_of(type) == 2) bytes_ += static_cast<char>(second);
  }

  void advance(Ticks time) {
    expect_range("a tick", time.count, 0, latest_tick.count);
    // Empty texts bridge a gap that is too long for one delta.
    for (; (time - time_).count > longest_delta; time_.count += longest_delta) {
      append_number(bytes_, longest_delta);
      bytes_ += {static_cast<char>(status::meta), meta::first_text, 0};
      running_ = 0;
    }
    append_number(bytes_, (time - time_).count);
    time_ = time;
  }

  const Resets& resets_;
  std::vector<Control>& added_;
  std::string bytes_;
  Ticks time_;
  int port_, running_ = 0;
  std::map<int, Control> programs_;  // The last change, by address.
};

/// At one tick, messages go out in this order.
enum class Kind : std::uint8_t {
  tempo,
  time_signature,
  key_signature,
  text,
  release,
  exclusive,
  control,
  press
};

struct Message {
  Ticks time;
  std::uint32_t index;  // In the score's list of this kind.
  std::uint16_t track;
  Kind kind;
};

std::vector<Message> messages_of(const Score& score) {
  std::vector<Message> messages;
  messages.reserve(2 * score.notes.size() + score.controls.size());
  const auto add = [&](Kind kind, std::size_t index, Ticks time, std::uint16_t track) {
    expect_range("a tick", time.count, 0, latest_tick.count);
    messages.push_back({time, static_cast<std::uint32_t>(index), track, kind});
  };
  const auto add_all = [&](Kind kind, const auto& events) {
    for (std::size_t i = 0; i < events.size(); ++i) {
      if constexpr (requires { events[i].track; }) {
        add(kind, i, events[i].time, events[i].track);
      } else {
        add(kind, i, events[i].time, 0);
      }
    }
  };
  add_all(Kind::tempo, score.tempos);
  add_all(Kind::time_signature, score.time_signatures);
  add_all(Kind::key_signature, score.key_signatures);
  add_all(Kind::text, score.texts);
  add_all(Kind::exclusive, score.exclusives);
  add_all(Kind::control, score.controls);
  for (std::size_t i = 0; i < score.notes.size(); ++i) {
    const Note& note = score.notes[i];
    expect_range("a note's end", note.end.count, note.start.count, latest_tick.count);
    add(Kind::press, i, note.start, note.track);
    if (note.end > note.start) add(Kind::release, i, note.end, note.track);
  }
  sort_by(messages, [](const Message& message) {
    const std::int64_t place = message.track * (latest_tick.count + 1) + message.time.count;
    return place * 8 + static_cast<int>(message.kind);
  });
  return messages;
}

void write_message(const Score& score, const Message& message, TrackWriter& track) {
  const std::size_t i = message.index;
  switch (message.kind) {
    case Kind::tempo: return track.tempo(score.tempos[i]);
    case Kind::time_signature: return track.time_signature(score.time_signatures[i]);
    case Kind::key_signature: return track.key_signature(score.key_signatures[i]);
    case Kind::release: return track.release(score.notes[i]);
    case Kind::exclusive: return track.exclusive(score.exclusives[i]);
    case Kind::control: return track.control(score.controls[i]);
    case Kind::press: return track.press(score.notes[i]);
    case Kind::text:
      const Text& text = score.texts[i];
      return track.meta(text.time, static_cast<std::uint8_t>(text.kind), text.bytes);
  }
}

std::string file_of(const Score& score, std::vector<Control>& added_programs) {
  expect_range("ticks a beat", score.ppq, 1, 0x7FFF);
  const std::vector<Message> messages = messages_of(score);
  const std::size_t track_count =
      std::max<std::size_t>(score.tracks.size(), messages.empty() ? 1 : messages.back().track + 1);
  expect_range("a number of tracks", track_count, 1, most_tracks);

  std::string file = "MThd";
  append_unsigned(file, 6, 4, Endian::big);
  append_unsigned(file, score.format == 0 && track_count == 1 ? 0 : 1, 2, Endian::big);
  append_unsigned(file, track_count, 2, Endian::big);
  append_unsigned(file, score.ppq, 2, Endian::big);
  const Resets resets(score);
  // Without a number, a device's name would be read back as a port of its own.
  const bool numbers_ports = score.address_count() > channel_count ||
                             std::any_of(score.tracks.begin(), score.tracks.end(),
                                         [](const Track& track) { return !track.device.empty(); });
  auto next = messages.begin();
  for (std::size_t i = 0; i < track_count; ++i) {
    const Track track = i < score.tracks.size() ? score.tracks[i] : Track{};
    TrackWriter writer(resets, numbers_ports, added_programs);
    if (!track.name.empty()) {
      writer.meta(Ticks(0), static_cast<std::uint8_t>(Text::Kind::name), track.name);
    }
    if (!track.device.empty()) writer.meta(Ticks(0), meta::device, track.device);
    for (; next != messages.end() && next->track == i; ++next) write_message(score, *next, writer);
    writer.finish(track.end, file);
  }
  return file;
}

}  // namespace

std::string encode(const Score& score) {
  std::vector<Control> programs;
  std::string file = file_of(score, programs);
  // A program change can turn drums on or off, so the added ones count too.
  Score written = score;
  written.controls.insert(written.controls.end(), programs.begin(), programs.end());
  const std::vector<Exclusive> missing = missing_drum_messages(written);
  if (missing.empty()) return file;
  written.controls = score.controls;
  written.exclusives.insert(written.exclusives.end(), missing.begin(), missing.end());
  return file_of(written, programs);
}

void write(const std::string& path, const Score& score) {
  write_file(path, at_place(path, [&] { return encode(score); }));
}

}  // namespace neuma::midi
