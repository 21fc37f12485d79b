// The emulated board. Files and the console are the host's, reached through semihosting; on a real
// board, a microphone and a display take their place.
#pragma once

#include <cstddef>
#include <cstdint>

/// The program, which starts once memory is set up.
void run_firmware();

namespace board {

void print(const char* text);
/// With at least that many digits.
void print(std::uint32_t number, int digits = 1);
/// The instructions so far, to the nearest 40: the Makefile has QEMU take 1 ns for each.
std::uint64_t instructions();
/// Reads on in input.raw, and returns how many bytes there were.
std::size_t read_input(void* bytes, std::size_t count);
/// Adds to scores.raw.
void write_scores(const void* bytes, std::size_t count);

}  // namespace board
