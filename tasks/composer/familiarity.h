// Out-of-distribution detection that needs no examples of other music. A piece can be unlike all
// those that a model was trained on in two ways, and each has a limit that 97% of the training
// pieces stay within, judged as if new.
//
// Its patterns may be rare, as in atonal music. A pattern is common if one training piece in a
// hundred has it, and a piece's rarity is the share of its patterns that are not.
//
// Or it may mix the commonest patterns in odd proportions, as a pop song does. Its oddness is the
// log of its squared distance from the plane of the training pieces' principal components, over
// those patterns. Short pieces lie further out, so a line in the log of the length is taken off.
#pragma once

#include <neuma/nn/classic/sparse.h>

namespace neuma::composer {

/// `lengths` holds the number of events in each piece. Oddness needs 40 pieces.
void learn_familiarity(std::span<const nn::SparseRow> pieces, std::span<const std::size_t> lengths,
                       nn::Arrays& extras);
bool is_unfamiliar(const nn::SparseRow& piece, std::size_t length, const nn::Arrays& extras);

/// The first test alone, with a limit that this share of the pieces stay within.
void learn_rarity(std::span<const nn::SparseRow> pieces, double familiar_share, nn::Arrays& extras);
bool is_rare(const nn::SparseRow& piece, const nn::Arrays& extras);

}  // namespace neuma::composer
