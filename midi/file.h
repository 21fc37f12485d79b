// Standard MIDI Files, in formats 0, 1 and 2. The reader takes what a player would play, and lists
// its repairs in the score. Aftertouch is not kept.
#pragma once

#include <neuma/midi/score.h>

#include <string_view>

namespace neuma::midi {

/// For `find_files`.
inline constexpr std::string_view file_endings[] = {".mid", ".midi", ".kar", ".rmi", ".smf"};

inline constexpr std::size_t most_file_bytes = std::size_t{128} << 20;
/// Notes, controls, system-exclusive messages, texts, tempos and signatures, all together.
inline constexpr std::size_t most_events = 10'000'000;
inline constexpr std::size_t most_tracks = 65'535;

struct ReadOptions {
  bool strict = false;  // The first repair is an error.
};

/// Errors start with the path.
Score read(const std::string& path, ReadOptions options = {});
Score parse(std::string_view bytes, ReadOptions options = {});

/// The bytes of a file of format 1, or of format 0 if the score says so and has one track. Notes
/// and controls may be in any order, and tracks, program changes and the messages that declare
/// drums are added as they need them. The format cannot say which release ends which of two
/// overlapping notes of one pitch and part.
std::string encode(const Score& score);
void write(const std::string& path, const Score& score);

}  // namespace neuma::midi
