// Genre from audio, after Weil, "Music Analysis and Characterization". Each 30 s of a recording is
// a sample, and a file gets the mean of its samples' scores.
#pragma once

#include <neuma/base/image.h>
#include <neuma/tasks/feature_kind.h>
#include <neuma/tasks/recipe.h>

namespace neuma::genre {

/// The published networks: on beat matrices, and on sequences of spectra.
const Recipe& mlp_recipe();
const Recipe& elman_recipe();
/// Our best: kernel ridge on the descriptors of audio/descriptors.h.
const Recipe& best_recipe();

/// beat, spectrum, genre, mel and mfcc.
std::vector<const FeatureKind*> feature_kinds();

/// The beat matrices, [768], of the audio in a folder that has one sub-folder for each label.
train::Dataset load(const std::string& folder, train::Monitor& monitor = train::Monitor::silent());
/// The same as sequences of spectra, [900, 70].
train::Dataset load_spectra(const std::string& folder,
                            train::Monitor& monitor = train::Monitor::silent());

/// A row for each label, with its first few beat matrices. In each, pitch rises upwards and the
/// pulse quickens to the right.
Image picture(const train::Dataset& beat_matrices);

}  // namespace neuma::genre
