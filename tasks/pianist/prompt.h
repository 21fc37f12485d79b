// What any continuation does with the piece that it goes on from.
#pragma once

#include <neuma/midi/score.h>

#include <optional>

namespace neuma::pianist {

/// The first tick that is not kept.
midi::Ticks find_cut(const midi::Score& piece, std::optional<double> at);

/// What began before the cut. A key that is still down there keeps its later end.
midi::Score prompt_of(const midi::Score& piece, midi::Ticks cut);

/// A channel of its own keeps the prompt's pedals, bends and fades off the new notes. They sound
/// like the prompt if that has one instrument, and else like a piano. Another port would not do
/// for a channel, since many players know only one.
midi::Note new_voice(const midi::Score& prompt);

/// Whatever state the voice's channel is in, it gets the pan and tuning of the prompt's last
/// channel, and the highest volume at which that played, since it may have faded.
void prepare_channel(midi::Score& score, const midi::Note& voice, midi::Ticks time);

/// Lifts the sustain, sostenuto and soft pedals wherever they are down.
void lift_pedals(midi::Score& score, midi::Ticks time);

}  // namespace neuma::pianist
