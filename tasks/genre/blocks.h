// A recording as blocks of 30 s.
#pragma once

#include <neuma/base/function_ref.h>

#include <span>
#include <string>
#include <vector>

namespace neuma::genre {

inline constexpr double block_seconds = 30;
inline constexpr std::size_t spectrum_bands = 70;

/// What becomes of a last block under 15 s, if it is not the only one.
enum class Remainder { dropped, kept };

/// Hands over each block's mono samples at 22,050 Hz, and the second at which it starts.
void for_each_block(const std::string& path,
                    FunctionRef<void(std::span<const float> samples, double start)> take,
                    Remainder remainder = Remainder::dropped);

/// [frames, 70]: ln(1 + 100 E / mean E) for the energies E of each 1/30 s of a block.
std::vector<float> spectra_of(std::span<const float> block);
/// Its second half: from the energies to the spectra, in place.
void compress_energies(std::span<float> energies);

}  // namespace neuma::genre
