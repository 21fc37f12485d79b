// The numbers of the file format, which the reader and the writer share.
#pragma once

#include <cstdint>

namespace neuma::midi {

namespace status {
inline constexpr std::uint8_t note_off = 0x80, note_on = 0x90, controller = 0xB0, program = 0xC0,
                              bend = 0xE0, exclusive = 0xF0, escape = 0xF7, meta = 0xFF;
}

namespace meta {
inline constexpr std::uint8_t first_text = 0x01, last_text = 0x07, device = 0x09, port = 0x21,
                              end_of_track = 0x2F, tempo = 0x51, time_signature = 0x58,
                              key_signature = 0x59;
}

inline constexpr std::uint32_t longest_delta = 0x0FFFFFFF;

/// Of the channel messages, a program change (Cn) and channel pressure (Dn) have one, the rest two.
constexpr int data_bytes_of(unsigned status) { return (status & 0xE0) == 0xC0 ? 1 : 2; }

}  // namespace neuma::midi
