// Keeps a piece up to some moment, and plays on from there.
//
//     const nn::ModelFile model = load_model("pianist");
//     const midi::Score longer = play_on(Pianist(model), midi::read("start.mid"), {}).score;
#pragma once

#include <neuma/tasks/pianist/improvise.h>

#include <optional>

namespace neuma::pianist {

struct PlayOptions {
  std::optional<double> at;  // In seconds. By default, the end of the last note.
  double seconds = 30;
  Sampling sampling;
  train::Monitor* monitor = &train::Monitor::silent();
};

struct Continuation {
  /// Everything that began before `at`, on its own ticks and tracks, and a last track with the new
  /// notes. The model decides when the keys and pedals that were down at `at` come up.
  midi::Score score;
  double at = 0;
  std::size_t new_notes = 0;

  bool is_new(const midi::Note& note) const { return note.track + 1U == score.tracks.size(); }
};

/// Throws if `at` lies past the end of the piece, or has no pitched note before it.
Continuation play_on(const Pianist& pianist, const midi::Score& piece, const PlayOptions& options);

}  // namespace neuma::pianist
