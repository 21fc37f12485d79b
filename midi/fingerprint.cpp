#include <neuma/base/bytes.h>
#include <neuma/base/disjoint_sets.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/midi/order.h>

#include <algorithm>
#include <bitset>
#include <numeric>

namespace neuma::midi {
namespace {

constexpr std::size_t pattern_length = 10, least_shared = 10;
/// A piece is compared with this many earlier holders of each pattern. Groups still join up through
/// their members, and a pattern that everyone has (a scale) cannot make the search quadratic.
constexpr std::size_t neighbours = 32;

/// `notes` are in order of time.
std::uint64_t hash_notes(const std::vector<Note>& notes, std::int64_t ppq) {
  std::uint64_t sum = 0;
  std::int64_t cell = 0;
  std::bitset<pitch_count> seen;
  for (const Note& note : notes) {
    const std::int64_t onset = ((note.start - notes[0].start).count * 96 + ppq) / (2 * ppq);
    if (onset != cell) seen.reset();
    cell = onset;
    if (!seen[note.pitch]) sum += mix(onset * pitch_count + note.pitch + 1);
    seen[note.pitch] = true;
  }
  return sum;
}

/// Turns the pitches of a line into the hashes of its patterns. Repeated pitches count once.
class Line {
 public:
  void add(int pitch, std::vector<std::int64_t>& patterns) {
    if (pitch == pitch_) return;
    // Six bits an interval: the last ten fill 60.
    intervals_ = intervals_ << 6 | (std::clamp(pitch - pitch_, -31, 31) + 32);
    pitch_ = pitch;
    if (++length_ > pattern_length) patterns.push_back(mix(intervals_ << 4) >> 32);
  }

 private:
  int pitch_ = -1;
  std::uint64_t intervals_ = 0;
  std::size_t length_ = 0;
};

std::vector<std::int64_t> patterns_of(const std::vector<Note>& pitched, std::int64_t ppq) {
  std::vector<std::int64_t> patterns;
  Line top, bass;
  for (auto note = pitched.begin(); note != pitched.end();) {
    // Notes within a sixteenth of a beat are one chord.
    const Ticks start = note->start;
    int highest = 0, lowest = pitch_count;
    for (; note != pitched.end() && (note->start - start).count * 16 < ppq; ++note) {
      highest = std::max<int>(highest, note->pitch);
      lowest = std::min<int>(lowest, note->pitch);
    }
    top.add(highest, patterns);
    bass.add(lowest, patterns);
  }
  return patterns;
}

/// Hashes are spread evenly, so only those below some limit need sorting.
std::vector<std::uint32_t> smallest_of(const std::vector<std::int64_t>& hashes, std::size_t count) {
  constexpr std::int64_t range = std::int64_t{1} << 32;
  for (std::int64_t limit = 1 + range * 2 * count / (hashes.size() + 1);; limit *= 4) {
    std::vector<std::int64_t> low = hashes;
    std::erase_if(low, [&](std::int64_t value) { return value >= limit; });
    sort_by(low, [](std::int64_t value) { return value; });
    low.erase(std::unique(low.begin(), low.end()), low.end());
    if (low.size() >= count || limit >= range)
      return {low.begin(), low.begin() + std::min(low.size(), count)};
  }
}

bool is_near(const Fingerprint& a, const Fingerprint& b, std::size_t shared) {
  if (shared < least_shared) return false;
  // Both samples are complete up to the smaller of their limits.
  const auto limit_of = [](const Fingerprint& piece) {
    return piece.patterns.size() < Fingerprint::most_patterns ? UINT32_MAX : piece.patterns.back();
  };
  const auto size_of = [limit = std::min(limit_of(a), limit_of(b))](const Fingerprint& piece) {
    const auto& patterns = piece.patterns;
    return std::upper_bound(patterns.begin(), patterns.end(), limit) - patterns.begin();
  };
  return 5 * shared >= static_cast<std::size_t>(std::min(size_of(a), size_of(b)));
}

std::vector<std::size_t> exact_groups(std::span<const Fingerprint* const> pieces) {
  std::vector<std::int64_t> hashes;
  for (const Fingerprint* piece : pieces) hashes.push_back(piece->notes);
  const std::vector<std::uint32_t> order = rising_order(hashes);
  std::vector<std::size_t> first(pieces.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    const bool repeats = k > 0 && hashes[order[k]] != 0 && hashes[order[k]] == hashes[order[k - 1]];
    first[order[k]] = repeats ? first[order[k - 1]] : order[k];
  }
  return first;
}

}  // namespace

Fingerprint fingerprint_of(const Score& score) {
  std::vector<Note> notes = score.notes;
  sort_by(notes, [](const Note& note) { return note.start.count; });
  Fingerprint result{.notes = hash_notes(notes, score.ppq)};

  std::erase_if(notes, [](const Note& note) { return note.is_drum(); });
  result.patterns = smallest_of(patterns_of(notes, score.ppq), Fingerprint::most_patterns);
  return result;
}

Copies find_copies(std::span<const Fingerprint* const> pieces) {
  Copies copies{.exact = exact_groups(pieces)};
  DisjointSets near;
  for (std::size_t i = 0; i < pieces.size(); ++i) near.join(i, copies.exact[i]);

  // Sorted (pattern, piece) pairs: the earlier holders of a pattern stand just before each entry.
  std::vector<std::size_t> starts = {0};
  for (std::size_t i = 0; i < pieces.size(); ++i)
    starts.push_back(starts[i] + (copies.exact[i] == i ? pieces[i]->patterns.size() : 0));
  std::vector<std::uint64_t> index;
  index.reserve(starts.back());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (copies.exact[i] != i) continue;
    for (const std::uint64_t pattern : pieces[i]->patterns) index.push_back(pattern << 32 | i);
  }
  std::sort(index.begin(), index.end());
  // Where each piece's entries went, piece by piece.
  std::vector<std::uint32_t> places(index.size());
  std::vector<std::size_t> next = starts;
  for (std::size_t k = 0; k < index.size(); ++k) places[next[index[k] & UINT32_MAX]++] = k;

  std::vector<std::uint32_t> shared(pieces.size()), met;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (std::size_t k : std::span(places).subspan(starts[i], starts[i + 1] - starts[i])) {
      const std::uint64_t pattern = index[k] >> 32;
      for (std::size_t n = 0; n < neighbours && k > 0 && index[--k] >> 32 == pattern; ++n) {
        const auto other = static_cast<std::uint32_t>(index[k]);
        if (shared[other]++ == 0) met.push_back(other);
      }
    }
    for (const std::uint32_t other : met) {
      if (is_near(*pieces[i], *pieces[other], shared[other])) near.join(i, other);
      shared[other] = 0;
    }
    met.clear();
  }
  copies.near = near.firsts(pieces.size());
  return copies;
}

Copies find_copies(std::span<const Fingerprint> pieces) {
  std::vector<const Fingerprint*> pointers;
  for (const Fingerprint& piece : pieces) pointers.push_back(&piece);
  return find_copies(pointers);
}

}  // namespace neuma::midi
