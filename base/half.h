// IEEE 754 binary16: a sign, five bits of exponent with bias 15, and ten bits of fraction. A
// float's exponent has the bias 127, which is 112 more.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace neuma {

inline constexpr float largest_half = 65504;

inline float from_half(std::uint16_t half) {
  const std::uint32_t size = half & 0x7FFFU;
  const float value = size < 0x400     ? static_cast<float>(size) * 0x1p-24F
                      : size < 0x7C00  ? std::bit_cast<float>((size << 13) + (112U << 23))
                      : size == 0x7C00 ? INFINITY
                                       : NAN;
  return (half & 0x8000) != 0 ? -value : value;
}

/// The `i`th of an array, whatever type its memory has.
inline float half_at(const void* array, std::size_t i) {
  std::uint16_t half = 0;
  std::memcpy(&half, static_cast<const char*>(array) + i * sizeof half, sizeof half);
  return from_half(half);
}

/// Rounds a value of at most `largest_half` to nearest, ties to even.
inline std::uint16_t to_half(float value) {
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(std::abs(value)) - (112U << 23);
  const std::uint32_t size = std::abs(value) < 0x1p-14F
                                 ? static_cast<std::uint32_t>(std::rint(std::abs(value) * 0x1p24F))
                                 : (bits + 0xFFF + (bits >> 13 & 1)) >> 13;
  return static_cast<std::uint16_t>(size | (std::signbit(value) ? 0x8000 : 0));
}

}  // namespace neuma
