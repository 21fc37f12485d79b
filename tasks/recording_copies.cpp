#include <neuma/base/bytes.h>
#include <neuma/base/disjoint_sets.h>
#include <neuma/base/text.h>
#include <neuma/tasks/recording_copies.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace neuma {
namespace {

using Words = std::span<const std::uint32_t>;
constexpr std::size_t stretch = 32;  // 1.5 s

/// The words of sound in those stretches where under a quarter of the bits differ.
std::size_t words_alike(Words a, Words b) {
  const std::size_t length = std::min(a.size(), b.size());
  std::size_t alike = 0;
  for (std::size_t first = 0; first < length; first += stretch) {
    std::size_t words = 0, differences = 0;
    for (std::size_t t = first; t < std::min(first + stretch, length); ++t) {
      if (a[t] == 0 || b[t] == 0) continue;
      ++words;
      differences += std::popcount(a[t] ^ b[t]);
    }
    if (4 * differences < 32 * words) alike += words;
  }
  return alike;
}

/// A word of one recording, by which the others can find it.
struct Probe {
  std::uint32_t word, recording, place;
  std::uint32_t next;  // In the same bucket.
};

/// Some words of each recording, in a hash table. Where two recordings have the same word, they may
/// be copies that meet at that place.
class ProbeTable {
 public:
  explicit ProbeTable(std::span<const audio::Fingerprint> recordings) {
    constexpr std::size_t most_each = 512;
    for (std::uint32_t r = 0; r < recordings.size(); ++r) {
      const std::size_t size = recordings[r].size(), count = std::min(size, most_each);
      for (std::size_t n = 0; n < count; ++n) {
        const auto place = static_cast<std::uint32_t>(n * size / count);
        if (recordings[r][place] != 0) probes_.push_back({recordings[r][place], r, place});
      }
    }
    buckets_.resize(std::bit_ceil(probes_.size()));
    for (std::uint32_t p = 1; p < probes_.size(); ++p)
      probes_[p].next = std::exchange(buckets_[bucket_of(probes_[p].word)], p);
  }

  /// Only a few are visited, so a word that all recordings have cannot make the search quadratic.
  void for_each_with(std::uint32_t word, FunctionRef<void(const Probe&)> visit) const {
    constexpr int most_visits = 16;
    std::uint32_t p = buckets_[bucket_of(word)];
    for (int n = 0; p != 0 && n < most_visits; ++n, p = probes_[p].next) {
      if (probes_[p].word == word) visit(probes_[p]);
    }
  }

 private:
  std::size_t bucket_of(std::uint32_t word) const { return mix(word) & (buckets_.size() - 1); }

  std::vector<Probe> probes_{1};  // Number 0 ends a bucket.
  std::vector<std::uint32_t> buckets_;
};

}  // namespace

std::vector<std::size_t> find_copies(std::span<const audio::Fingerprint> recordings) {
  // Two recordings with a loop in common meet at countless places, most of them wrong. Tries are
  // therefore rationed along a recording, so that an opening loop cannot use them all up.
  constexpr std::size_t first_tries = 32, later_tries = 128;
  const ProbeTable table(recordings);
  std::vector<std::size_t> sounding;
  DisjointSets groups;
  for (const audio::Fingerprint& words : recordings) {
    sounding.push_back(words.size() - std::count(words.begin(), words.end(), 0));
  }

  std::vector<std::size_t> tries(recordings.size()), met;
  for (std::size_t r = 0; r < recordings.size(); ++r) {
    for (std::size_t place = 0; place < recordings[r].size(); ++place) {
      const std::size_t allowed = first_tries + later_tries * place / recordings[r].size();
      table.for_each_with(recordings[r][place], [&](const Probe& probe) {
        const std::size_t other = probe.recording;
        if (other == r || tries[other] >= allowed) return;
        if (tries[other]++ == 0) met.push_back(other);
        const std::size_t back = std::min<std::size_t>(place, probe.place);
        const std::size_t alike = words_alike(Words(recordings[r]).subspan(place - back),
                                              Words(recordings[other]).subspan(probe.place - back));
        if (alike < stretch / 2 || 2 * alike < std::min(sounding[r], sounding[other])) return;
        groups.join(r, other);
        tries[other] = first_tries + later_tries;
      });
    }
    for (const std::size_t other : met) tries[other] = 0;
    met.clear();
  }
  return groups.firsts(recordings.size());
}

void give_fingerprints(train::Dataset& data, std::vector<audio::Fingerprint> recordings) {
  data.fingerprints =
      std::make_shared<const std::vector<audio::Fingerprint>>(std::move(recordings));
  data.find_copies = find_copies;
}

void group_recordings(train::Dataset& data, train::Monitor& monitor) {
  const std::vector<std::size_t> originals = find_copies(*data.fingerprints);
  std::vector<int> labels(data.sources.size());
  for (const train::Sample& sample : data.samples) labels[sample.source] = sample.label;

  std::vector<std::string> pairs, conflicts;
  for (std::size_t source = 0; source < originals.size(); ++source) {
    const std::size_t original = originals[source];
    if (original == source) continue;
    data.join(source, original);
    pairs.push_back(
        cat(data.sources[source].name, " sounds the same as ", data.sources[original].name));
    if (labels[source] != labels[original]) conflicts.push_back(pairs.back());
  }
  if (pairs.empty()) return;
  monitor.note(cat(pairs.size(), " of ", counted(originals.size(), "recording"),
                   pairs.size() == 1 ? " is a copy" : " are copies",
                   conflicts.empty() ? "" : cat(", ", conflicts.size(), " with a different label"),
                   pairs.size() == 1 ? ": " : "; for example, ",
                   conflicts.empty() ? pairs[0] : conflicts[0]));
}

}  // namespace neuma
