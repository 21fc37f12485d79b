// A track is a run of events, each after a delta time:
//
//     8n..En data [data]       a message to channel n; the status is left out if it repeats
//     FF type length bytes     a meta event
//     F0 or F7 length bytes    a system-exclusive message
//
// Times and lengths have seven bits a byte, with the top bit set in all bytes but the last.
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/midi/drums.h>
#include <neuma/midi/instrument.h>
#include <neuma/midi/status.h>
#include <neuma/midi/track_reader.h>

#include <algorithm>
#include <utility>

namespace neuma::midi {

constexpr std::size_t most_ports = 256;

TrackReader::TrackReader(std::string_view file, ReadOptions options, Events events, Score& score)
    : file_(reinterpret_cast<const Byte*>(file.data())),
      options_(options),
      keeps_events_(events == Events::kept),
      score_(score) {}

void TrackReader::repair(Fault fault, std::size_t position) {
  if (options_.strict) fail("byte ", position, ": ", problem_of(fault));
  for (Repair& earlier : score_.repairs) {
    if (earlier.fault != fault) continue;
    ++earlier.count;
    return;
  }
  score_.repairs.push_back({fault, position});
}

/// Counts an event, and says whether to keep it.
inline bool TrackReader::admit_event() {
  if (++events_ > most_events) fail("more than the limit of ", most_events, " events");
  return keeps_events_;
}

[[gnu::always_inline]] inline void TrackReader::press(unsigned channel, unsigned pitch,
                                                      unsigned velocity, Ticks time) {
  if (!admit_event()) return;
  // The state is read first, since a store of a byte might alias any of it.
  const std::uint32_t number = score_.notes.size() + 1;
  Queue& key = port_->keys[channel * pitch_count + pitch];
  const Byte program = port_->programs[channel], port = port_number_;
  const std::uint16_t track = track_;
  programs_used_ |= program;
  // Filled in place: a copy would have to wait for these narrow stores.
  Note& note = score_.notes.emplace_back();
  note.start = time;
  note.pitch = pitch;
  note.velocity = velocity;
  note.channel = channel;
  note.program = program;
  note.track = track;
  note.port = port;

  if (key.oldest == 0) {
    key.oldest = number;
  } else {
    score_.notes[key.newest - 1].end.count = number;
  }
  key.newest = number;
  ++notes_down_;
}

inline void TrackReader::release(unsigned channel, unsigned pitch, Ticks time) {
  Queue& key = port_->keys[channel * pitch_count + pitch];
  if (key.oldest == 0) return;
  Note& note = score_.notes[key.oldest - 1];
  key.oldest = note.end.count;
  note.end = time;
  --notes_down_;
}

/// A key that is released in this way must not wait for the next note's note-off.
void TrackReader::release_all(unsigned channel, Ticks time) {
  for (unsigned pitch = 0; pitch < pitch_count && notes_down_ > 0; ++pitch) {
    const Queue& key = port_->keys[channel * pitch_count + pitch];
    while (key.oldest != 0 && score_.notes[key.oldest - 1].start < time)
      release(channel, pitch, time);
  }
}

/// Acts on the controller that has just been added.
[[gnu::noinline]] void TrackReader::follow_controller() {
  Control& control = score_.controls.back();
  selects_high_bank_ |= control.is(Control::bank) && control.value >= lowest_drum_bank;
  if (releases_keys(control) && control.time > Ticks(0)) {
    last_notes_off_ = std::max(last_notes_off_, control.time);
    release_all(control.channel, control.time);
  }
  // In a score a tick's controls come before its notes, but this pedal must find their keys down.
  if (control.is(Control::sostenuto) && !score_.notes.empty() &&
      score_.notes.back().track == track_ && score_.notes.back().start == control.time)
    control.time = std::min(control.time + Ticks(1), latest_tick);
}

[[gnu::always_inline]] inline void TrackReader::add_control(Control::Kind kind, unsigned channel,
                                                            unsigned number, int value,
                                                            Ticks time) {
  if (!admit_event()) return;
  Control& control = score_.controls.emplace_back();
  control.time = time;
  control.kind = kind;
  control.number = number;
  control.value = value;
  control.channel = channel;
  control.track = track_;
  control.port = port_number_;
}

void TrackReader::change_program(unsigned channel, Byte program, Ticks time) {
  port_->programs[channel] = program;
  if (keeps_events_) program_changes_.push_back(score_.controls.size());
  add_control(Control::Kind::program, channel, 0, program, time);
}

/// One with two data bytes.
[[gnu::always_inline]] inline void TrackReader::add_message(unsigned status, unsigned first,
                                                            unsigned second, Ticks time) {
  const unsigned type = status & 0xF0, channel = status & 0x0F;
  if (type <= status::note_on) {
    // A note-on with no velocity is a note-off. The product makes one branch of the two tests.
    if ((type - status::note_off) * second != 0) return press(channel, first, second, time);
    release(channel, first, time);
  } else if (type == status::controller) {
    add_control(Control::Kind::controller, channel, first, second, time);
    if ((first == Control::bank || first == Control::sostenuto ||
         first >= Control::all_sound_off) &&
        keeps_events_) [[unlikely]]
      follow_controller();
  } else if (type == status::bend) {
    add_control(Control::Kind::bend, channel, 0, static_cast<int>(second << 7 | first) - 8192,
                time);
  }
}

void TrackReader::set_port(Byte port) {
  port_number_ = port;
  port_ = &ports_[port];
  if (port_->track != track_) port_->programs.fill(unknown_program);
  port_->track = track_;
}

/// A track's first choice of a port also covers what it has sent before its first note.
void TrackReader::move_to_port(Byte port) {
  const bool has_notes = !score_.notes.empty() && score_.notes.back().track == track_;
  const auto programs = port_->programs;
  if (names_port_ || numbers_port_ || has_notes) return set_port(port);
  port_->programs.fill(unknown_program);
  set_port(port);
  port_->programs = programs;
  const auto move = [&](auto& events) {
    for (auto event = events.rbegin(); event != events.rend() && event->track == track_; ++event)
      event->port = port;
  };
  move(score_.controls);
  move(score_.exclusives);
}

/// A message may come in packets, of which all but the first have the status F7. Otherwise that
/// status escapes any bytes, which may be a whole message.
void TrackReader::add_exclusive(Byte status, std::string_view bytes, Ticks time) {
  const bool escaped = bytes.starts_with(static_cast<char>(status::exclusive));
  const bool begins = status == status::exclusive || escaped;
  if (!std::exchange(exclusive_is_open_, false) && !begins) return;
  const bool ends = bytes.ends_with(static_cast<char>(status::escape));
  bytes.remove_prefix(escaped ? 1 : 0);
  bytes.remove_suffix(ends ? 1 : 0);
  if (std::any_of(bytes.begin(), bytes.end(), [](Byte byte) { return byte > 127; })) return;
  if (!admit_event()) return;
  if (begins) score_.exclusives.push_back({.time = time, .track = track_, .port = port_number_});
  score_.exclusives.back().bytes += bytes;
  exclusive_is_open_ = !ends;
}

void TrackReader::add_meta(Byte type, const Byte* data, std::size_t size, Ticks time) {
  const char* bytes = reinterpret_cast<const char*>(data);
  if (type >= meta::first_text && type <= meta::last_text) {
    if (!admit_event()) return;
    const auto kind = static_cast<Text::Kind>(type);
    std::string& name = score_.tracks.back().name;
    if (kind == Text::Kind::name && name.empty()) {
      name.assign(bytes, size);
    } else {
      score_.texts.push_back({time, kind, {bytes, size}, track_});
    }
  } else if (type == meta::port && size > 0) {
    move_to_port(data[0]);
    numbers_port_ = true;
  } else if (type == meta::device && size > 0) {
    const std::string_view name(bytes, size);
    if (score_.tracks.back().device.empty()) score_.tracks.back().device = name;
    if (numbers_port_) return;
    if (devices_.size() < most_ports) devices_.emplace(name, devices_.size());
    const auto device = devices_.find(name);
    if (device == devices_.end()) fail("more than the limit of ", most_ports, " named ports");
    move_to_port(device->second);
    names_port_ = true;
  } else if (type == meta::tempo) {
    if (size < 3) return repair(Fault::short_meta, data);
    const auto microseconds = static_cast<std::int32_t>(read_unsigned(bytes, 3, Endian::big));
    if (microseconds == 0) return repair(Fault::bad_tempo, data);
    if (admit_event()) score_.tempos.push_back({time, microseconds});
  } else if (type == meta::time_signature) {
    if (size < 2) return repair(Fault::short_meta, data);
    if (data[0] == 0 || data[1] > 7) return repair(Fault::bad_time_signature, data);
    if (admit_event()) score_.time_signatures.push_back({time, data[0], 1 << data[1]});
  } else if (type == meta::key_signature) {
    if (size < 2) return repair(Fault::short_meta, data);
    const int sharps = data[0] < 128 ? data[0] : data[0] - 256;
    if (sharps < -7 || sharps > 7 || data[1] > 1) return repair(Fault::bad_key, data);
    if (admit_event()) score_.key_signatures.push_back({time, sharps, data[1] == 1});
  }
}

/// False if the bytes run out first.
bool TrackReader::read_number(const Byte*& position, const Byte* limit, std::uint32_t& value) {
  const Byte* first = position;
  value = 0;
  do {
    if (position == limit) return false;
    value = (value << 7 | (*position & 0x7F)) & longest_delta;
  } while (*position++ & 0x80);
  if (position - first > 4) repair(Fault::long_number, first);
  return true;
}

/// Reads an event whose status, at `position`, is F0 or above.
TrackReader::Outcome TrackReader::read_system_event(const Byte*& position, const Byte* limit,
                                                    Ticks time) {
  const Byte status = *position++;
  Byte type = 0;
  std::uint32_t size = 0;
  if (status == status::meta) {
    if (position == limit) return Outcome::cut_off;
    type = *position++;
  }
  if (status == status::meta || status == status::exclusive || status == status::escape) {
    if (!read_number(position, limit, size)) return Outcome::cut_off;
  } else {
    repair(Fault::system_message, position - 1);
    size = status == 0xF2 ? 2 : status == 0xF1 || status == 0xF3 ? 1 : 0;
  }
  if (type == meta::end_of_track) return Outcome::ended;
  if (size > static_cast<std::size_t>(limit - position)) return Outcome::cut_off;
  if (status == status::meta) add_meta(type, position, size, time);
  if (status == status::exclusive || status == status::escape)
    add_exclusive(status, {reinterpret_cast<const char*>(position), size}, time);
  position += size;
  return Outcome::go_on;
}

/// The hot loop. It works on copies of `position` and `time`, which can then stay in registers.
TrackReader::Outcome TrackReader::read_events(const Byte*& position, const Byte* limit,
                                              Ticks& time) {
  const Byte* at = position;
  Ticks now = time;
  unsigned running = 0, interrupted = 0;  // The status, and what it was before a system event.
  Outcome outcome = Outcome::cut_off;
  while (limit - at >= 2) {
    if (at[0] < 0x80) {
      now.count += *at++;
    } else if (at[1] < 0x80 && limit - at > 2) {
      now.count += (at[0] & 0x7F) << 7 | at[1];
      at += 2;
    } else {
      std::uint32_t delta = 0;
      if (!read_number(position = at, limit, delta) || position == limit) break;
      at = position;
      now.count += delta;
    }

    if (*at >= status::exclusive) [[unlikely]] {
      const Outcome result = read_system_event(position = at, limit, now);
      at = position;
      if (result != Outcome::go_on) {
        outcome = result;
        break;
      }
      if (running != 0) interrupted = running;
      running = 0;
      continue;
    }
    if (*at >= 0x80) {
      running = *at++;
    } else if (running == 0) [[unlikely]] {
      repair(interrupted != 0 ? Fault::stale_status : Fault::no_status, at);
      running = interrupted;
      if (running == 0) {
        outcome = Outcome::ended;
        break;
      }
    }

    // With a branch here, the next event's position need not wait for this one's status.
    if (data_bytes_of(running) == 1) [[unlikely]] {
      if (at == limit) break;
      if (*at > 127) repair(Fault::data_byte, at);
      if ((running & 0xF0) == status::program)
        change_program(running & 0x0F, std::min<Byte>(*at, 127), now);
      ++at;
      continue;
    }
    if (limit - at < 2) break;
    unsigned first = at[0], second = at[1];
    at += 2;
    if ((first | second) > 127) [[unlikely]] {
      repair(Fault::data_byte, at - (first > 127 ? 2 : 1));
      // Below a program change, the first byte names a key or a controller: none is near enough.
      if (first > 127 && running < status::program) continue;
      first = first > 127 ? 127 : first;
      second = second > 127 ? 127 : second;
    }
    add_message(running, first, second, now);
  }
  position = at;
  time = now;
  return outcome;
}

std::size_t TrackReader::read(std::size_t begin, std::size_t limit, Ticks start) {
  if (score_.tracks.size() == most_tracks) fail("more than the limit of ", most_tracks, " tracks");
  track_ = score_.tracks.size();
  score_.tracks.emplace_back();
  set_port(0);
  names_port_ = numbers_port_ = exclusive_is_open_ = false;
  const std::size_t first_note = score_.notes.size();

  const Byte* position = file_ + begin;
  Ticks time = start;
  if (read_events(position, file_ + limit, time) == Outcome::cut_off) {
    repair(Fault::no_end_of_track, position);
    position = file_ + limit;
  }
  if (time > latest_tick) {
    fail("track ", track_ + 1, " lasts ", time.count, " ticks; the limit is ", latest_tick.count);
  }
  score_.tracks.back().end = time;
  if (first_note < score_.notes.size())
    first_start_ = std::min(first_start_, score_.notes[first_note].start);

  for (std::size_t i = first_note; notes_down_ > 0; ++i) {
    const Note& note = score_.notes[i];
    set_port(note.port);
    if (port_->keys[note.channel * pitch_count + note.pitch].oldest != i + 1) continue;
    repair(Fault::no_note_off, position);
    release(note.channel, note.pitch, time);
  }
  return position - file_;
}

}  // namespace neuma::midi
