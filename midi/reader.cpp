// The reader's outer half: it finds the header and the tracks. A valid file is a row of chunks,
//
//     "MThd" length format tracks division    "MTrk" length events    "MTrk" length events ...
//
// but real files have wrappers, wrong counts and wrong lengths, so none of these is trusted alone.
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/midi/drums.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/order.h>
#include <neuma/midi/track_reader.h>

#include <algorithm>

namespace neuma::midi {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::size_t chunk_header = 8, longest_wrapper = 4096;
constexpr std::string_view zip_start = "PK\3\4";

std::size_t find_header(std::string_view bytes) {
  // An archive may hold MIDI files as they are, but it is not one piece.
  if (bytes.starts_with(zip_start)) return nowhere;
  const std::string_view start = bytes.substr(0, longest_wrapper);
  return start.starts_with("MThd") ? 0 : start.find("MThd\0\0\0"sv);
}

[[noreturn]] void refuse(std::string_view bytes) {
  if (bytes.empty()) fail("not a MIDI file: it is empty");
  fail("not a MIDI file: no \"MThd\" header in its first ", longest_wrapper, " bytes");
}

/// Or `latest_tick`.
Ticks first_reset_after(Ticks time, const Score& score) {
  Ticks first = latest_tick;
  for (const Exclusive& message : score.exclusives) {
    if (message.time > time && message.time < first && reset_of(message)) first = message.time;
  }
  return first;
}

/// Gives each note whose track chose no program the one that other tracks gave its channel. A reset
/// takes programs away, unless it comes before the music: many files set up in the wrong order.
void settle_programs(Score& score, const TrackReader& tracks, Ticks first_reset) {
  if (!tracks.has_unknown_programs() && first_reset == latest_tick) return;
  std::vector<Control> changes;
  for (const std::uint32_t i : tracks.program_changes()) changes.push_back(score.controls[i]);
  const auto place = [](std::int64_t address, Ticks time) {
    return address * (latest_tick.count + 1) + time.count;
  };
  sort_by(changes, [&](const Control& change) { return place(change.address(), change.time); });

  const Resets resets(score);
  auto after = changes.begin();
  for (Note& note : score.notes) {
    if (note.program != unknown_program && note.start < first_reset) continue;
    const auto precedes = [&](const Control& change) {
      return place(change.address(), change.time) <= place(note.address(), note.start);
    };
    // A note nearly always lies between the same two changes as the one before it.
    if ((after != changes.end() && precedes(*after)) ||
        (after != changes.begin() && !precedes(after[-1])))
      after = std::partition_point(changes.begin(), changes.end(), precedes);
    const bool found = after != changes.begin() && after[-1].address() == note.address();
    if (note.program == unknown_program) note.program = found ? after[-1].value : 0;
    if (note.start < first_reset) continue;
    const Ticks reset = resets.last(note.port, note.start);
    if (reset >= first_reset && (!found || after[-1].time < reset)) note.program = 0;
  }
}

class FileReader {
 public:
  FileReader(std::string_view bytes, ReadOptions options, TrackReader::Events events)
      : bytes_(bytes), tracks_(bytes, options, events, score_) {}

  Score read() {
    const std::size_t header = find_header(bytes_);
    if (header == nowhere) refuse(bytes_);
    if (header > 0) tracks_.repair(Fault::wrapper, header);
    std::size_t position = read_header(header);
    // A note takes at least six bytes, so the notes of a valid file are never moved.
    score_.notes.reserve(std::min(bytes_.size() / 6, most_events));
    score_.controls.reserve(std::min<std::size_t>(bytes_.size() / 16, 1 << 16));
    while ((position = find_track(position)) != nowhere) position = read_track(position);

    if (score_.tracks.size() != declared_tracks_) tracks_.repair(Fault::track_count, header + 10);
    drop_spare_tracks();
    if (score_.format > 2 || (score_.format == 0 && score_.tracks.size() > 1)) {
      tracks_.repair(Fault::format, header + 8);
    }
    if (frame_tempo_ != 0) score_.tempos = {{Ticks(0), frame_tempo_}};
    sort_by_time(score_.tempos);
    sort_by_time(score_.time_signatures);
    sort_by_time(score_.key_signatures);
    const Ticks first_reset = first_reset_after(tracks_.first_start(), score_);
    settle_programs(score_, tracks_, first_reset);
    if (tracks_.selects_high_bank() || has_drum_messages(score_)) mark_drums(score_);
    if (tracks_.last_notes_off() > tracks_.first_start() || first_reset < latest_tick)
      return apply_notes_off(std::move(score_));
    return std::move(score_);
  }

 private:
  std::size_t number(std::size_t position, int size) const {
    return read_unsigned(bytes_.data() + position, size, Endian::big);
  }

  bool is_track(std::size_t position) const {
    return position + chunk_header <= bytes_.size() && bytes_.substr(position, 4) == "MTrk";
  }

  /// Where the chunk at `position` says that it ends, if that lies within the file.
  std::size_t declared_end(std::size_t position) const {
    const std::size_t length = number(position + 4, 4), begin = position + chunk_header;
    return length <= bytes_.size() - begin ? begin + length : nowhere;
  }

  /// Whether a chunk of any type is here: four printable characters, and a length that fits.
  bool is_chunk(std::size_t position) const {
    if (position + chunk_header > bytes_.size()) return false;
    const std::string_view type = bytes_.substr(position, 4);
    return std::all_of(type.begin(), type.end(), [](char c) { return c >= ' ' && c <= '~'; }) &&
           declared_end(position) != nowhere;
  }

  bool is_boundary(std::size_t position) const {
    return position != nowhere &&
           (position == bytes_.size() || is_track(position) || is_chunk(position));
  }

  std::size_t read_header(std::size_t header) {
    const std::size_t usual_end = header + chunk_header + 6;
    if (usual_end > bytes_.size()) {
      fail("the MIDI header is cut off: expected 14 bytes, found ", bytes_.size() - header);
    }
    score_.format = static_cast<int>(number(header + 8, 2));
    declared_tracks_ = number(header + 10, 2);
    read_division(header + 12);
    const std::size_t end = declared_end(header);
    if (end == usual_end || (end > usual_end && !is_track(usual_end) && is_boundary(end)))
      return end;
    tracks_.repair(Fault::header_length, header + 4);
    return usual_end;
  }

  /// Ticks per beat, or, with the top bit set, minus the frames per second and the ticks per frame.
  void read_division(std::size_t position) {
    score_.ppq = static_cast<int>(number(position, 2));
    if (score_.ppq >= 0x8000) {
      const int rate = 256 - (score_.ppq >> 8);
      if (rate != 24 && rate != 25 && rate != 29 && rate != 30) {
        fail("byte ", position, ": expected 24, 25, 29 or 30 SMPTE frames a second, found ", rate);
      }
      // 29 stands for 30 frames in 1.001 seconds.
      frame_tempo_ = rate == 29 ? 1'001'000 : 1'000'000;
      score_.ppq = (rate == 29 ? 30 : rate) * (score_.ppq & 0xFF);
    }
    if (score_.ppq == 0) fail("byte ", position, ": the division is 0 ticks, so time is undefined");
  }

  std::size_t find_track(std::size_t position) {
    if (is_track(position)) return position;
    // The format allows chunks of other types.
    while (is_chunk(position) && !is_track(position) && is_boundary(declared_end(position))) {
      position = declared_end(position);
    }
    if (position == bytes_.size()) return nowhere;
    // What follows the declared tracks after a gap is left over, often from an older copy.
    const bool wanted = score_.tracks.size() < std::max<std::size_t>(declared_tracks_, 1);
    if (wanted && is_track(position)) return position;
    tracks_.repair(Fault::skipped_bytes, position);
    position = wanted ? bytes_.find("MTrk", position) : nowhere;
    return position != nowhere && is_track(position) ? position : nowhere;
  }

  /// Returns where to look for the next track.
  std::size_t read_track(std::size_t position) {
    const std::size_t begin = position + chunk_header, end = declared_end(position);
    const bool plausible = is_boundary(end);
    const std::size_t limit = plausible ? end : std::min(bytes_.find("MTrk", begin), bytes_.size());

    Ticks start;
    if (score_.format == 2 && !score_.tracks.empty()) {
      start = score_.tracks.back().end;
      if (!score_.tempos.empty()) score_.tempos.push_back({.time = start});
    }
    const std::size_t stop = tracks_.read(begin, limit, start);
    if (stop == end) return end;
    tracks_.repair(Fault::track_length, position + 4);
    const bool padded = plausible && bytes_.substr(stop, end - stop).find("MTrk") == nowhere;
    return padded ? end : stop;
  }

  /// Some editors leave a blank track after the declared ones.
  void drop_spare_tracks() {
    std::size_t used = declared_tracks_;
    const auto keep = [&](const auto& events) {
      if (!events.empty()) used = std::max<std::size_t>(used, events.back().track + 1);
    };
    keep(score_.notes);
    keep(score_.controls);
    keep(score_.texts);
    keep(score_.exclusives);
    if (used < score_.tracks.size()) score_.tracks.resize(used);
  }

  std::string_view bytes_;
  Score score_;
  TrackReader tracks_;
  std::size_t declared_tracks_ = 0;
  std::int32_t frame_tempo_ = 0;  // The fixed tempo that stands for an SMPTE division.
};

}  // namespace

Score parse(std::string_view bytes, ReadOptions options) {
  // An event takes at least two bytes of the file, but up to fifty of memory. So a file that might
  // have too many is counted first.
  if (bytes.size() > 2 * most_events) FileReader(bytes, {}, TrackReader::Events::counted).read();
  return FileReader(bytes, options, TrackReader::Events::kept).read();
}

Score read(const std::string& path, ReadOptions options) {
  try {
    const std::string bytes = read_file(path, most_file_bytes);
    return at_place(path, [&] { return parse(bytes, options); });
  } catch (const Error&) {
    check_kind(path, FileKind::midi);
    throw;
  }
}

}  // namespace neuma::midi
