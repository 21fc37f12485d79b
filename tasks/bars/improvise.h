// Draws the notes that follow a piece.
#pragma once

#include <neuma/tasks/bars/description.h>
#include <neuma/tasks/pianist/improvise.h>

namespace neuma::bars {

/// A model of the recipe `bars`, checked. The file must outlive it.
struct Writer {
  explicit Writer(const nn::ModelFile& file);
  static bool accepts(const nn::ModelFile& file);

  const nn::Model& network;
};

/// Runs the network along the steps from `first` up to `end`, all with one cue, and gives `take`
/// each step with the logits of the event after it.
void follow(nn::Stream& stream, const Memory& memory, std::size_t first, std::size_t end,
            const Cue& cue, FunctionRef<void(std::size_t, std::span<const float>)> take);

/// In the piece's ticks.
struct Stretch {
  int from, to;
  bool closes;  // Then `to` is a bar line, and the bar before it holds the last chord of a cadence.
};

/// The notes that start in the stretch. The piece has a note, and all of its own start before that.
std::vector<Note> improvise(const Writer& writer, const Piece& piece, const Stretch& stretch,
                            const pianist::Sampling& sampling, train::Monitor& monitor);

}  // namespace neuma::bars
