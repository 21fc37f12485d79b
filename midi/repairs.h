// What the reader can find wrong with a file, and read past.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace neuma::midi {

enum class Fault : std::uint8_t {
  wrapper,
  header_length,
  format,
  track_count,
  track_length,
  skipped_bytes,
  no_end_of_track,
  no_status,
  stale_status,
  system_message,
  long_number,
  data_byte,
  short_meta,
  bad_tempo,
  bad_key,
  bad_time_signature,
  no_note_off,
};

/// All the cases of one fault in a file.
struct Repair {
  Fault fault;
  std::size_t first_byte = 0, count = 1;
};

/// One word for a table: "no-note-off".
std::string_view name_of(Fault fault);
/// What is wrong: "a note is never released".
std::string_view problem_of(Fault fault);
/// One line with the place, the problem and what was done about it.
std::string describe(const Repair& repair);

}  // namespace neuma::midi
