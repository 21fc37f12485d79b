// Arithmetic on 8-bit activations. A row has a byte for each channel, and fills whole words. Every
// kernel takes an exact sum S of whole numbers for each channel, and then requantizes it:
//
//     y[c] = S[c] gains[c] + offsets[c], as a float or rounded to the nearest byte.
//
// Nothing is fused, so every CPU gives the same bits. On a Cortex-M4, SMLAD does the products.
#pragma once

#include <neuma/nn/kernels/matrix.h>

#include <cstdint>

namespace neuma::nn {

/// The words, each in the room of a float, that so many bytes take.
[[gnu::always_inline]] inline constexpr std::size_t words_for(std::size_t bytes) {
  return divide_up(bytes, 4);
}

/// The most terms in a sum: 65,536 x 127 x 255 is just below 2^31.
inline constexpr std::size_t most_quantized_terms = 1 << 16;

/// A matrix in memory: its gains, and then panels of two filters. A word has two weights of the
/// first filter in its even bytes and two of the second in its odd ones, which is how SXTB16 takes
/// them apart. Words of the input come apart the same way, so where `inputs` fill whole words, each
/// four rows are in the order 0, 2, 1, 3. Padding is zero.
struct PairedLayout {
  std::size_t inputs, taps, filters;

  std::size_t pairs() const { return divide_up(inputs * taps, 2); }
  std::size_t panels() const { return 2 * words_for(filters); }
  /// In bytes, of row k of filter j.
  std::size_t place(std::size_t k, std::size_t j) const {
    if (inputs % 4 == 0) k = k / 4 * 4 + k % 2 * 2 + k / 2 % 2;
    return 4 * (round_up(filters) + j / 2 * pairs()) + 2 * k + j % 2;
  }
  /// The floats whose room it takes, a multiple of 16.
  std::size_t size() const { return round_up(round_up(filters) + panels() * pairs()); }
};

enum class Stored {
  bytes,  // From 0 to 255. With a zero point of 0, that includes a ReLU.
  floats,
  rectified,  // Floats, after a ReLU.
  unscaled    // A maximum, as the byte that it is.
};

/// Where the next rows go, and how they are requantized. Each kernel moves `row` on.
struct Results {
  const float *gains, *offsets;
  float* row;
  std::size_t channels;
  Stored stored;
};

/// The row under one tap of a window. Taps and words lie in an arena of floats.
struct [[gnu::may_alias, gnu::packed, gnu::aligned(4)]] Tap {
  const std::uint8_t* row;
};
using Word [[gnu::may_alias]] = std::uint32_t;

/// The windows that a product takes at once, unless it takes one.
inline constexpr std::size_t quantized_tile = 4;

/// Lays a window's taps side by side (im2col), in pairs of 16 bits that are `step` words apart.
void widen_window(Word* to, std::size_t step, const Tap* taps, std::size_t count,
                  std::size_t channels);
/// S = x W, for one widened window or for a tile of them. The gains are the start of the matrix.
void multiply_window(Results& y, const Word* x, std::size_t pairs);
void multiply_tile(Results& y, const Word* x, std::size_t pairs);
/// Each channel has a filter of its own. An odd `count` needs one more tap, of any row.
void filter_channels(Results& y, const Tap* taps, std::size_t count);
void largest_of_taps(Results& y, const Tap* taps, std::size_t count);
void sum_of_taps(Results& y, const Tap* taps, std::size_t count);
/// S = a_share a + b_share b, for one row.
void add_rows(Results& y, const std::uint8_t* a, int a_share, const std::uint8_t* b, int b_share);
/// A row of floats in place of S.
void quantize_row(Results& y, const float* x);

/// The mean of `pool_rows` keeps eight bits after the point.
inline constexpr int mean_unit = 256;
/// S is the maximum, or the mean, of `before` earlier rows and `count` new ones. Unless it is null,
/// `totals` carries the earlier ones, in two words for each channel. No rows give `empty`.
void pool_rows(Results& y, bool is_max, const std::uint8_t* x, std::size_t count, float* totals,
               std::uint64_t before, std::uint8_t empty);

}  // namespace neuma::nn
