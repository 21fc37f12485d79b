// A key to write in, even for the few notes of which `find_key` can say little or nothing.
#pragma once

#include <neuma/midi/key.h>

namespace neuma::midi {

/// The key in which the notes lie best on the scale and on its tonic triad, above all the first
/// and the last. In a close call, major wins, and so do the white keys. A key signature counts
/// unless it is C major, which many programs write whatever the key. A key already `found` stands,
/// but for ten notes or fewer that `find_key` is unsure of and that another key suits clearly
/// better.
Key plausible_key(const Score& score, std::optional<Key> found = {});

}  // namespace neuma::midi
