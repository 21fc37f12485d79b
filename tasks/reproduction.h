// Trains a model again from its record, and compares the two.
#pragma once

#include <neuma/tasks/experiment.h>
#include <neuma/train/checkpoint.h>

namespace neuma {

struct Reproduction {
  /// One line for each thing that differs: the data, a setting, a tensor. None if the new model has
  /// the same bits.
  std::vector<std::string> differences;
  /// None if the data or a setting differs, which is found before any training, or if the files
  /// that gave the recorded score were not named again.
  std::optional<train::Evaluation> evaluation;
};

/// A record holds no paths, so `paths` gives again any "labels", "folds" and "test" of the
/// training.
Reproduction reproduce(const nn::ModelFile& model, const std::string& data, const Settings& paths,
                       train::Monitor& monitor = train::Monitor::silent());

/// The settings with which to go on from a checkpoint. Another release may have had other defaults,
/// so what the user has not given is as that run had it.
Settings settings_to_resume(Settings given, const train::Checkpoint& checkpoint,
                            train::Monitor& monitor);

/// Whether `data`, as it was loaded from `path` for the model to score, has the hash in the model's
/// record. That includes any part that was held out.
bool is_recorded_data(const nn::ModelFile& model, const train::Dataset& data,
                      const std::string& path, const Settings& paths);

}  // namespace neuma
