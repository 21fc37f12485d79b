// Whether a piece is like any that a model was trained on. A classifier names a composer for any
// file, and for music unlike all that it knows, the name means nothing.
//
// A pattern is common if one training piece in a hundred has it. A piece's strangeness is the share
// of its patterns that are not, and the limit is what 98% of the training pieces stay within, each
// judged as if it were new.
#pragma once

#include <neuma/nn/classic/sparse.h>

namespace neuma::composer {

/// Stores the common patterns and the limit in `extras`.
void learn_familiarity(std::span<const nn::SparseRow> pieces, nn::Arrays& extras);
bool is_unfamiliar(const nn::SparseRow& piece, const nn::Arrays& extras);

}  // namespace neuma::composer
