#pragma once

#include <neuma/midi/score.h>

#include <string_view>

namespace neuma::midi {

/// The General MIDI name of a program, from 0 to 127.
std::string_view program_name(int program);

/// Its program's name, or "Drums".
inline std::string_view instrument_of(const Note& note) {
  return note.is_drum() ? "Drums" : program_name(note.program);
}

}  // namespace neuma::midi
