// Changes the sample rate of a signal, a block at a time.
#pragma once

#include <neuma/audio/stream.h>
#include <neuma/base/floats.h>

namespace neuma::audio {

inline constexpr int lowest_rate = 1000, highest_rate = 1'536'000;

/// y(t) = sum over n of x[n] h(t - n), where h is a sinc under a Kaiser window.
///
/// What lies above half the lower rate is weakened by 90 dB, so that it cannot alias. Frequencies
/// up to `highest` Hz, or 91% of that limit if that is less, keep their level; a lower `highest`
/// makes a shorter filter. There is no delay. Between equal rates, samples pass unchanged.
class Resampler {
 public:
  /// For a caller that looks at nothing above `highest`, aliases may land there: half the filter.
  enum class Aliases { none, above_highest };

  Resampler(int from_rate, int to_rate, double highest, Aliases aliases = Aliases::none);
  Resampler(Resampler&&) = default;

  void push(std::span<const float> samples, Sink sink) { resample(tables_, state_, samples, sink); }
  /// Ends the signal, and starts a new one.
  void finish(Sink sink) { finish_resampling(tables_, state_, sink); }
  /// A whole signal at once, apart from any that is being pushed.
  std::vector<float> whole(std::span<const float> samples) const;
  const ResamplerTables& tables() const { return tables_; }

 private:
  Floats filters_, buffer_;
  ResamplerTables tables_ = {};
  ResamplerState state_;
};

/// A whole signal at another rate.
std::vector<float> resample(std::span<const float> samples, int from_rate, int to_rate,
                            double highest = highest_rate);

}  // namespace neuma::audio
