// A recording as blocks of 30 s, without its silences.
#pragma once

#include <neuma/audio/stream.h>
#include <neuma/base/json.h>

#include <string>
#include <vector>

namespace neuma::genre {

inline constexpr double block_seconds = 30;
inline constexpr std::size_t spectrum_bands = 70;

/// How a model with these feature settings listens.
audio::GateOptions gate_for(const Json& features);

/// Receives a block's mono samples at 22,050 Hz.
using BlockSink = FunctionRef<void(std::span<const float> samples, const audio::Block& block)>;
/// Hands mono samples at 22,050 Hz to the sink that it is given.
using Player = FunctionRef<void(audio::Sink)>;

void play_file(const std::string& path, audio::Sink sink);
/// `times`, if not null, holds for each frame of the block the second at which it starts.
void for_each_block(Player play, const audio::GateOptions& options, BlockSink take,
                    std::vector<double>* times = nullptr);
void for_each_block(const std::string& path, const audio::GateOptions& options, BlockSink take,
                    std::vector<double>* times = nullptr);

/// [frames, 70]: ln(1 + 100 E / mean E) for the energies E of each 1/30 s of a block.
std::vector<float> spectra_of(std::span<const float> block);
/// From the energies of the first `frames` of `block`, [900, 70], to its spectra, in place. A short
/// block repeats them.
void complete_spectra(std::span<float> block, std::size_t frames);
/// [900, 70]: the spectra of a block's samples, completed so.
std::vector<float> sequence_of(std::span<const float> samples);

}  // namespace neuma::genre
