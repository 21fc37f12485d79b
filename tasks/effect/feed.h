// What a capture trains on, and for.
#pragma once

#include <neuma/train/feed.h>

namespace neuma::effect {

/// With e the error, the mean of e[t]^2 + emphasis (e[t] - 0.85 e[t - 1])^2. For a target of power
/// 1, the first term is the error-to-signal ratio. The second weighs the highs as the ear does:
/// Wright and Valimaki, "Perceptual Loss Function for Neural Modelling of Audio Systems".
class EmphasizedError : public nn::Loss {
 public:
  explicit EmphasizedError(double emphasis) : emphasis_(static_cast<float>(emphasis)) {}

  std::string_view kind() const override { return "emphasized error"; }
  nn::MeanLoss compute(const nn::LossPass& pass) const override;

 private:
  float emphasis_;
};

/// Each sequence of a batch plays the sound in chunks, and now and then jumps to a random place.
/// The network's state is carried, so only the steps just after a jump are lost to warming up.
class ChunkFeed final : public train::Feed {
 public:
  struct Options {
    std::size_t batch, chunk, steps;
    double input_level;  // A root mean square. The target's is 1.
    std::uint64_t seed;
  };

  ChunkFeed(const train::Dataset& data, const Options& options);
  train::Batch batch(std::size_t epoch, std::size_t step) override;

  /// The factors by which the network gets the clean and the processed sound.
  float input_gain = 1, target_gain = 1;

 private:
  /// Sound that goes on without a gap, as a loop. Each run of stretches starts with its lead-in,
  /// which has a weight of zero.
  struct Track {
    std::vector<float> x, y, weights;
  };

  Options options_;
  Track loop_, chunks_;
  nn::Input input_{nullptr, 0, 0, 0};
};

}  // namespace neuma::effect
