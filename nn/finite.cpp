#include <neuma/base/error.h>
#include <neuma/nn/finite.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {

// 0 x is 0 for a finite x, and otherwise NaN. Sums side by side become vector instructions.
bool all_finite(std::span<const float> values) {
  constexpr std::size_t lanes = 8;
  float sums[lanes] = {}, total = 0;
  for (; values.size() >= lanes; values = values.subspan(lanes)) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes; ++i) sums[i] += values[i] * 0;
  }
  for (const float value : values) total += value * 0;
  for (const float sum : sums) total += sum;
  return total == 0;
}

void check_finite_input(std::span<const float> values) {
  if (all_finite(values)) return;
  const auto bad = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
  fail("value ", bad - values.begin() + 1, " of the input is ",
       std::isnan(*bad) ? "NaN" : "infinite");
}

}  // namespace neuma::nn
