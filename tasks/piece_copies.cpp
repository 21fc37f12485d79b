// A data set holds a fingerprint as words: the two halves of `notes`, and then the patterns.
#include <neuma/tasks/piece_copies.h>

namespace neuma {
namespace {

std::vector<std::size_t> originals_among(std::span<const std::vector<std::uint32_t>> pieces) {
  std::vector<midi::Fingerprint> all;
  for (const std::vector<std::uint32_t>& words : pieces)
    all.push_back({std::uint64_t{words[0]} << 32 | words[1], {words.begin() + 2, words.end()}});
  return midi::find_copies(all).near;
}

}  // namespace

midi::Copies group_piece_copies(train::Dataset& data,
                                std::span<const midi::Fingerprint* const> pieces) {
  midi::Copies copies = midi::find_copies(pieces);
  std::vector<std::vector<std::uint32_t>> kept(pieces.size());
  for (std::size_t source = 0; source < pieces.size(); ++source) {
    data.join(source, copies.near[source]);
    const auto& [notes, patterns] = *pieces[source];
    kept[source] = {static_cast<std::uint32_t>(notes >> 32), static_cast<std::uint32_t>(notes)};
    kept[source].insert(kept[source].end(), patterns.begin(), patterns.end());
  }
  data.fingerprints = std::make_shared<const decltype(kept)>(std::move(kept));
  data.find_copies = originals_among;
  return copies;
}

train::Dataset grouped_by_piece(train::Dataset data) {
  if (!data.fingerprints) return data;
  data.ungroup();
  const std::vector<std::size_t> originals = originals_among(*data.fingerprints);
  for (std::size_t source = 0; source < originals.size(); ++source)
    data.join(source, originals[source]);
  return data;
}

}  // namespace neuma
