// Keeps a piece up to some moment, and goes on from there in its metre.
//
//     const nn::ModelFile model = load_model("bars");
//     if (const std::optional<Prompt> prompt = prompt_in_bars(midi::read("waltz.mid")))
//       midi::write("on.mid", play_on(Writer(model), *prompt, {.bars = 8, .ending = true}).score);
#pragma once

#include <neuma/midi/key.h>
#include <neuma/tasks/bars/improvise.h>
#include <neuma/tasks/pianist/continuation.h>

namespace neuma::bars {

struct Prompt {
  /// What began before the cut, with its true tempo, time signature, pick-up and key signature. The
  /// last of each holds for the continuation.
  midi::Score score;
  midi::Ticks cut;
  midi::Key key;

  /// The seconds from the cut to the end of so many whole bars after it.
  double seconds_of(std::size_t bars) const;
};

/// Up to second `at`, or else to the end of the last note. Empty if that has no steady beat. Throws
/// if `at` lies past the end of the piece, or has no pitched note before it.
std::optional<Prompt> prompt_in_bars(const midi::Score& piece, std::optional<double> at = {});

struct PlayOptions {
  double seconds = 30;
  /// If above zero, in place of `seconds`. A bar that has begun is not counted.
  std::size_t bars = 0;
  bool ending = false;  // Closes with a cadence, in the last whole bar.
  pianist::Sampling sampling;
  train::Monitor* monitor = &train::Monitor::silent();
};

/// The new notes lie on the grid of the score's bars.
pianist::Continuation play_on(const Writer& writer, const Prompt& prompt,
                              const PlayOptions& options);

}  // namespace neuma::bars
