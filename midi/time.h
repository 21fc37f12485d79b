// The two units of time. They are different types, so one cannot be passed for the other.
#pragma once

#include <compare>
#include <cstdint>

namespace neuma::midi {

template <class Number>
struct Time {
  Number count = 0;

  constexpr Time() = default;
  constexpr explicit Time(Number value) : count(value) {}
  constexpr auto operator<=>(const Time&) const = default;  // NOLINT(modernize-use-nullptr)
  constexpr Time operator+(Time other) const { return Time(count + other.count); }
  constexpr Time operator-(Time other) const { return Time(count - other.count); }
};

/// Musical time: a beat (a quarter note) has `Score::ppq` ticks.
using Ticks = Time<std::int64_t>;
/// Clock time. A `TempoMap` converts between the two.
using Seconds = Time<double>;

/// The latest time in a score: 97 days at 120 bpm and the finest division. Below it, ticks times a
/// 24-bit tempo fit in 63 bits.
inline constexpr Ticks latest_tick{(std::int64_t{1} << 39) - 1};

}  // namespace neuma::midi
