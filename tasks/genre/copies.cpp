#include <neuma/base/bytes.h>
#include <neuma/base/denormals.h>
#include <neuma/base/disjoint_sets.h>
#include <neuma/base/isa.h>
#include <neuma/base/math.h>
#include <neuma/tasks/genre/copies.h>
#include <neuma/tasks/genre/signal_kernels.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace neuma::genre {
namespace {

constexpr std::size_t bands = 33;
constexpr std::size_t thinning = 4;  // The bands end at 2 kHz, so a quarter of the rate will do.
constexpr std::size_t overlap = 10;  // The samples that thinning needs beyond its last four.
constexpr std::size_t samples_at_once = 4096 + overlap;

/// Over half a second, so that it hardly matters where a frame starts.
constexpr float smoothing[] = {1, 2, 3, 4, 5, 5, 4, 3, 2, 1};
constexpr std::size_t lag = 6;
constexpr float silence = 1e-6F;  // For the sum of the smoothed bands: about -90 dB.

audio::StftOptions band_options() {
  constexpr std::size_t size = 512;
  const auto corners = audio::mel_frequencies(bands + 2, 100, 2000, audio::MelScale::htk);
  // The squares of these windows add up to a constant, so a drum hit counts alike wherever it
  // falls.
  std::vector<float> window(size);
  for (std::size_t n = 0; n < size; ++n) window[n] = math::sin_pi((n + 0.5) / size) * 2 / size;
  return {.window = std::move(window),
          .fft_size = size,
          .hop = size / 2,
          .bands = audio::triangular_bands(corners, double{audio::beat::rate} / thinning, size,
                                           audio::Triangle::unit_height)};
}

/// Every second sample, in place, after a binomial filter of `taps` has weakened what would alias.
std::span<float> halved(std::span<float> x, std::size_t taps) {
  for (std::size_t pass = 2; pass < taps && !x.empty(); ++pass) {
    x = x.first(x.size() - 1);
    kernels<SignalKernels>().blend(x.data(), 0.5F, x.data(), 0.5F, x.data() + 1, 0, x.size());
  }
  kernels<audio::SampleKernels>().mix_down(x.data(), x.size() / 2, 2, x.data());
  return x.first(x.size() / 2);
}

std::uint32_t word_of(const float* now, const float* before) {
  std::uint32_t word = 0;
  float total = 0;
  for (std::size_t b = 0; b + 1 < bands; ++b) {
    word |= std::uint32_t{double{now[b]} * before[b + 1] > double{before[b]} * now[b + 1]} << b;
    total += std::min(now[b], before[b]);
  }
  return total > silence ? word : 0;
}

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
  explicit ProbeTable(std::span<const Fingerprint> recordings) {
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

Fingerprinter::Fingerprinter() : stft_(band_options()) { waiting_.reserve(samples_at_once); }

void Fingerprinter::push(std::span<const float> samples) {
  while (!samples.empty()) {
    const std::size_t count = std::min(samples_at_once - waiting_.size(), samples.size());
    waiting_.insert(waiting_.end(), samples.data(), samples.data() + count);
    samples = samples.subspan(count);
    if (waiting_.size() == samples_at_once) analyse_waiting();
  }
}

Fingerprint Fingerprinter::finish() {
  analyse_waiting();
  stft_.finish([&](std::span<const float> energies) { add_frames(energies); });
  words_.shrink_to_fit();
  return std::move(words_);
}

void Fingerprinter::analyse_waiting() {
  if (waiting_.size() <= overlap) return;
  const FlushDenormals flush;
  float last[overlap];
  std::copy(waiting_.end() - overlap, waiting_.end(), last);
  stft_.push(halved(halved(waiting_, 4), 6),
             [&](std::span<const float> energies) { add_frames(energies); });
  waiting_.assign(last, last + overlap);
}

void Fingerprinter::add_frames(std::span<const float> energies) {
  frames_.insert(frames_.end(), energies.begin(), energies.end());
  std::size_t first = 0;
  for (; first + std::size(smoothing) * bands <= frames_.size(); first += bands) {
    float row[bands] = {};
    for (std::size_t t = 0; t < std::size(smoothing); ++t) {
      for (std::size_t b = 0; b < bands; ++b)
        row[b] += smoothing[t] * frames_[first + t * bands + b];
    }
    if (smoothed_.size() == lag * bands) {
      words_.push_back(word_of(row, smoothed_.data()));
      smoothed_.erase(smoothed_.begin(), smoothed_.begin() + bands);
    }
    smoothed_.insert(smoothed_.end(), row, row + bands);
  }
  frames_.erase(frames_.begin(), frames_.begin() + static_cast<std::ptrdiff_t>(first));
}

std::vector<std::size_t> find_copies(std::span<const Fingerprint> recordings) {
  // Two recordings with a loop in common meet at countless places, most of them wrong. Tries are
  // therefore rationed along a recording, so that an opening loop cannot use them all up.
  constexpr std::size_t first_tries = 32, later_tries = 128;
  const ProbeTable table(recordings);
  std::vector<std::size_t> sounding;
  DisjointSets groups;
  for (const Fingerprint& words : recordings) {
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

}  // namespace neuma::genre
