// The report on one recording.
#pragma once

#include <neuma/tasks/recipe.h>
#include <neuma/train/report/page.h>

namespace neuma {

/// The spectrogram and the beat matrix. The file is read in blocks, so its length costs no memory.
void add_recording(train::Page& page, const std::string& path);

/// The beats and downbeats, in seconds, over the waveform; and the tempo over the whole recording.
void add_beats(train::Page& page, const std::string& path, double seconds,
               std::span<const double> beats, std::span<const double> downbeats);

/// A model's score for each label over a recording of this length. `recipe` is the model's, and
/// reads audio.
void add_outputs(train::Page& page, const std::string& path, double seconds, const Recipe& recipe,
                 const nn::ModelFile& model);

}  // namespace neuma
