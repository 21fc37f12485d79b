// Batches of places, drawn at random from a corpus.
#pragma once

#include <neuma/base/random.h>
#include <neuma/tasks/chorale/network.h>
#include <neuma/train/feed.h>

#include <optional>

namespace neuma::chorale {

class PlaceFeed final : public train::Feed {
 public:
  struct Options {
    std::size_t batch = 128;
    std::size_t samples = 0;   // In an epoch.
    std::optional<int> voice;  // Else any.
    std::uint64_t seed = 1;
    /// If given, each sample is transposed at random, within these.
    const Ranges* ranges = nullptr;
    /// The share of samples in which more is hidden, as when the sampler fills a gap.
    double gaps = 0;
    /// The share of input values that are set to -1, for unknown.
    double forget = 0;
    /// Few notes start between the eighths, so such steps can be drawn less and weighted more.
    bool favour_eighths = false;
  };

  /// The pieces and the design must outlive it.
  PlaceFeed(std::span<const Grid> pieces, const Design& design, const Options& options);
  train::Batch batch(std::size_t epoch, std::size_t step) override;

 private:
  struct Moment {
    std::uint32_t piece;
    int step;
  };
  void write(std::size_t row, Moment moment, int voice, Random& random);
  std::size_t draws_of(const Metadata& metadata) const;

  std::span<const Grid> pieces_;
  const Design& design_;
  Options options_;
  std::vector<Moment> moments_;  // Each as often as it is to be drawn.
  std::vector<Range> shifts_;    // For each piece.
  /// Samples are dealt from a deck of all places, which is shuffled whenever it runs out.
  std::vector<std::size_t> deck_;
  std::size_t shuffle_ = SIZE_MAX;
  Questions questions_;
  std::vector<float> targets_, weights_;
};

}  // namespace neuma::chorale
