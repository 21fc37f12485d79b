// Many sums of lanes at once. Only *.simd.cpp files include this.
#pragma once

#include <neuma/base/simd.h>

namespace neuma::simd {
namespace {

/// From the first register in the lanes whose number lacks the bit `distance`, and else from the
/// second: the lane itself, or the one `distance` away.
template <int distance, bool across>
struct EitherSide {
  static consteval int at(int i) {
    return (across ? i ^ distance : i) + ((i & distance) != 0 ? width : 0);
  }
};

template <int distance>
NEUMA_INLINE void fold(Register (&x)[width]) {
  if constexpr (distance > 0) {
    NEUMA_UNROLL for (int i = 0; i < distance; ++i) {
      x[i] = shuffle<EitherSide<distance, false>>(x[i], x[i + distance]) +
             shuffle<EitherSide<distance, true>>(x[i], x[i + distance]);
    }
    fold<distance / 2>(x);
  }
}

/// Lane i is `sum(x[i])`, to the bit. Each addition fills all lanes, so there are far fewer.
NEUMA_INLINE Register sums(Vec (&x)[width]) {
  Register whole[width];
  NEUMA_UNROLL for (int i = 0; i < width; ++i) {
    NEUMA_UNROLL for (int half = parts / 2; half > 0; half /= 2) {
      NEUMA_UNROLL for (int p = 0; p < half; ++p) x[i].part[p] += x[i].part[p + half];
    }
    whole[i] = x[i].part[0];
  }
  fold<width / 2>(whole);
  return whole[0];
}

}  // namespace
}  // namespace neuma::simd
