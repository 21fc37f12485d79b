#include <neuma/base/error.h>
#include <neuma/nn/finite.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace neuma::nn {

// Only the exponent of NaN and infinity is all ones, so that one more carries into the sign. Eight
// values side by side become vector instructions.
bool all_finite(std::span<const float> values) {
  const auto carry = [](float x) {
    return (std::bit_cast<std::uint32_t>(x) & 0x7F800000) + 0x800000;
  };
  constexpr std::size_t lanes = 8;
  std::uint32_t carries[lanes] = {}, all = 0;
  for (; values.size() >= lanes; values = values.subspan(lanes)) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes; ++i) carries[i] |= carry(values[i]);
  }
  for (const float value : values) all |= carry(value);
  for (const std::uint32_t each : carries) all |= each;
  return all >> 31 == 0;
}

void check_finite_input(std::span<const float> values) {
  if (all_finite(values)) return;
  const auto bad = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
  fail("value ", bad - values.begin() + 1, " of the input is ",
       std::isnan(*bad) ? "NaN" : "infinite");
}

}  // namespace neuma::nn
