// Finds copies of a piece from its notes, whatever their names, tempos, instruments and divisions.
//
// Exact copies have the same set of (onset in 1/48 beat from the first note, pitch). Near copies,
// which may be transposed, edited or cut, share patterns: runs of ten intervals in the top line or
// in the bass line.
#pragma once

#include <neuma/midi/score.h>

#include <span>

namespace neuma::midi {

struct Fingerprint {
  static constexpr std::size_t most_patterns = 512;

  std::uint64_t notes = 0;  // A hash of the set; zero if it is empty.
  /// The smallest hashes of the patterns, rising (MinHash). Every piece samples its patterns by
  /// this one rule, so samples overlap as the wholes do (Broder, "On the resemblance and
  /// containment of documents").
  std::vector<std::uint32_t> patterns;
};

Fingerprint fingerprint_of(const Score& score);

/// For each piece, the index of the first piece of its group. A piece with no copy names itself.
struct Copies {
  std::vector<std::size_t> exact;
  /// Joins exact copies, and two pieces that share at least 10 patterns and a fifth of those of the
  /// smaller. A copy of a copy is in the same group.
  std::vector<std::size_t> near;
};

Copies find_copies(std::span<const Fingerprint* const> pieces);
Copies find_copies(std::span<const Fingerprint> pieces);

}  // namespace neuma::midi
