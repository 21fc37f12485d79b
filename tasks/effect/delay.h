// How many samples one recording lags behind another. A negative delay is a lead.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace neuma::effect {

struct Delay {
  std::int64_t samples = 0;
  std::int64_t drift = 0;  // How much it grows from the first half to the second.
};

/// The longest delay that leaves the effect causal: that of the start of its impulse response. The
/// polarity does not matter. None if the recordings are unrelated.
std::optional<Delay> find_delay(std::span<const float> clean, std::span<const float> processed,
                                int rate);

struct Match {
  std::int64_t delay;
  bool is_inverted;
};

/// Where two versions of one sound agree best.
std::optional<Match> find_match(std::span<const float> x, std::span<const float> y, int rate);

}  // namespace neuma::effect
