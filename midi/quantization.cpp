#include <neuma/midi/quantization.h>

#include <algorithm>
#include <numeric>

namespace neuma::midi {

Quantization quantization_of(const Score& score) {
  Quantization result;
  if (score.notes.empty()) return result;
  std::vector<std::uint32_t> at_tick(score.ppq);
  for (const Note& note : score.notes) ++at_tick[note.start.count % score.ppq];

  // The rule counts in ticks. It gets the coarsest ones that hold all onsets, so that it judges the
  // music and not the division in which that was saved.
  int step = score.ppq;
  for (int tick = 1; tick < score.ppq; ++tick)
    step = at_tick[tick] > 0 ? std::gcd(step, tick) : step;
  constexpr int least_free = 48;  // Fewer to a beat are a grid, however evenly it is filled.
  const int ticks = score.ppq / step;
  // Where twelfths of a beat are no whole ticks, as among 1024, a triplet lies up to a tick early.
  const int slack = ticks >= least_free ? 11 : 0;

  const auto total = static_cast<double>(score.notes.size());
  std::array<double, 12>& bins = result.onsets;
  int peaks = 0;  // Single ticks that hold over 2% of the onsets.
  double fullest = 0;
  for (int tick = 0; tick < score.ppq; tick += step) {
    bins[(tick / step * 12 + slack) / ticks] += at_tick[tick];
    peaks += at_tick[tick] > 0.02 * total;
    fullest = std::max<double>(fullest, at_tick[tick]);
  }
  int empty = 0;
  for (double& bin : bins) {
    bin /= total;
    empty += bin < 0.015;
  }

  // Notes that come a little early fill the last bin.
  if (empty > 3 && bins[11] < 0.10) {
    result.kind = Quantization::Kind::clean;
  } else if (bins[11] > 0.09 || peaks > 12 - empty) {
    result.kind = Quantization::Kind::dithered;
  } else if (fullest * std::max(ticks, least_free) < 10 * total) {
    result.kind = Quantization::Kind::none;
  }
  result.triplets = bins[4] > 0.10 || bins[8] > 0.10;
  return result;
}

}  // namespace neuma::midi
