// quantized.h has the equation and the layout. Loops test at their ends, because a firmware's -Os
// would not turn them so.
#include <neuma/nn/kernels/packed_bytes.h>
#include <neuma/nn/kernels/quantized.h>

namespace neuma::nn {
namespace {

/// The channels whose sums wait on the stack.
constexpr std::size_t channels_at_once = 32;

[[gnu::always_inline]] inline std::uint32_t word_at(const std::uint8_t* bytes) {
  return *reinterpret_cast<const Word*>(bytes);
}

/// In floats.
std::size_t row_size(const Results& y) {
  return y.stored == Stored::floats || y.stored == Stored::rectified ? y.channels
                                                                     : words_for(y.channels);
}

/// Writes `count` channels from `first` on. Each has a sum for each of the rows.
template <int rows, class Sum>
[[gnu::noinline]] void requantize(const Results& y, std::size_t first, std::size_t count,
                                  const Sum* sums) {
  const float *gains = y.gains + first, *offsets = y.offsets + first;
  const Sum* const end = sums + count * rows;
  const std::size_t step = row_size(y);
  if (y.stored == Stored::bytes) {
    std::uint8_t* to = reinterpret_cast<std::uint8_t*>(y.row) + first;
    do {
      const float gain = *gains++, offset = *offsets++;
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i)
        to[4 * step * i] = packed_bytes::nearest_byte(static_cast<float>(sums[i]) * gain + offset);
      ++to;
    } while ((sums += rows) != end);
    return;
  }
  for (float* to = y.row + first; sums != end; ++to, ++gains, ++offsets) {
    for (int i = 0; i < rows; ++i) {
      const float value = static_cast<float>(*sums++) * *gains + *offsets;
      to[step * i] = y.stored == Stored::rectified && value < 0 ? 0 : value;
    }
  }
}

/// Makes `rows` rows. `sum(sums, first, end)` gives the sums of those channels, and may go on to a
/// multiple of 4.
template <int rows, class Sum>
[[gnu::always_inline]] inline void make_rows(Results& y, const Sum& sum) {
  std::int32_t sums[channels_at_once * rows];
  for (std::size_t first = 0; first < y.channels; first += channels_at_once) {
    const std::size_t left = y.channels - first;
    const std::size_t count = left < channels_at_once ? left : channels_at_once;
    sum(sums, first, first + count);
    requantize<rows>(y, first, count, sums);
  }
  y.row += rows * row_size(y);
}

/// A row whose sums are `sum(c)`.
template <class Sum>
[[gnu::always_inline]] inline void make_row(Results& y, const Sum& sum) {
  make_rows<1>(y, [&](std::int32_t* sums, std::size_t c, std::size_t end) {
    do *sums++ = static_cast<std::int32_t>(sum(c));
    while (++c != end);
  });
}

const Word* panels_of(const Results& y) {
  return reinterpret_cast<const Word*>(y.gains + round_up(y.channels));
}

template <int rows>
void multiply_widened(Results& y, const Word* x, std::size_t pairs) {
  make_rows<rows>(y, [&](std::int32_t* sums, std::size_t first, std::size_t end) {
    packed_bytes::sum_products<rows>(sums, x, panels_of(y) + first / 2 * pairs, pairs,
                                     round_up(end - first, 4));
  });
}

/// Of the four channels from c on.
[[gnu::always_inline]] inline std::uint32_t largest_at(const Tap* taps, const Tap* end,
                                                       std::size_t c) {
  std::uint32_t largest = 0;
  do largest = packed_bytes::larger_bytes(largest, word_at(taps->row + c));
  while (++taps != end);
  return largest;
}

/// The depthwise sums of the four channels from c on, whose two panels start at w.
[[gnu::noinline]] void filter_word(std::int32_t* sums, const Tap* taps, const Word* w,
                                   std::size_t pairs, std::size_t c) {
  using namespace packed_bytes;
  const Word* next = w + pairs;
  std::int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
  do {
    const std::uint32_t a = word_at(taps[0].row + c), b = word_at(taps[1].row + c);
    const std::uint32_t low = low_halves(a, b), high = high_halves(a, b);
    taps += 2;
    s0 = add_pair<0>(s0, widen<0>(low), *w);
    s1 = add_pair<1>(s1, widen<1>(low), *w++);
    s2 = add_pair<0>(s2, widen<0>(high), *next);
    s3 = add_pair<1>(s3, widen<1>(high), *next++);
  } while (--pairs != 0);
  sums[0] = s0;
  sums[1] = s1;
  sums[2] = s2;
  sums[3] = s3;
}

}  // namespace

[[gnu::noinline]] void widen_window(Word* to, std::size_t step, const Tap* taps, std::size_t count,
                                    std::size_t channels) {
  const Tap* const last = taps + count;
  if (channels % 4 == 0) {
    do {
      const std::uint8_t *x = taps->row, *const end = x + channels;
      do {
        const std::uint32_t word = word_at(x);
        to[0] = packed_bytes::widen<0>(word);
        to[step] = packed_bytes::widen<1>(word);
        to += 2 * step;
      } while ((x += 4) != end);
    } while (++taps != last);
    return;
  }
  using Half [[gnu::may_alias]] = std::uint16_t;
  Half* half = reinterpret_cast<Half*>(to);
  std::size_t skip = 1;  // To a pair's second half, and then on to the next pair.
  do {
    const std::uint8_t *x = taps->row, *const end = x + channels;
    do {
      *half = *x;
      half += skip;
      skip = 2 * step - skip;
    } while (++x != end);
  } while (++taps != last);
}

void multiply_window(Results& y, const Word* x, std::size_t pairs) {
  multiply_widened<1>(y, x, pairs);
}

void multiply_tile(Results& y, const Word* x, std::size_t pairs) {
  multiply_widened<quantized_tile>(y, x, pairs);
}

void filter_channels(Results& y, const Tap* taps, std::size_t count) {
  const std::size_t pairs = divide_up(count, 2);
  const Word* w = panels_of(y);
  make_rows<1>(y, [&](std::int32_t* sums, std::size_t c, std::size_t end) {
    for (; c < end; c += 4, sums += 4, w += 2 * pairs) filter_word(sums, taps, w, pairs, c);
  });
}

[[gnu::noinline]] void largest_of_taps(Results& y, const Tap* taps, std::size_t count) {
  const Tap* const end = taps + count;
  if (y.stored != Stored::unscaled)
    return make_row(
        y, [&](std::size_t c) { return largest_at(taps, end, c / 4 * 4) >> c % 4 * 8 & 0xFF; });
  Word* to = reinterpret_cast<Word*>(y.row);
  const std::size_t channels = y.channels;
  std::size_t c = 0;
  do *to++ = largest_at(taps, end, c);
  while ((c += 4) < channels);
  y.row = reinterpret_cast<float*>(to);
}

void sum_of_taps(Results& y, const Tap* taps, std::size_t count) {
  make_row(y, [&](std::size_t c) {
    const Tap* tap = taps;
    std::uint32_t sum = 0;
    do sum += tap->row[c];
    while (++tap != taps + count);
    return sum;
  });
}

void add_rows(Results& y, const std::uint8_t* a, int a_share, const std::uint8_t* b, int b_share) {
  make_row(y, [&](std::size_t c) {
    return a[c] * static_cast<std::uint32_t>(a_share) + b[c] * static_cast<std::uint32_t>(b_share);
  });
}

void quantize_row(Results& y, const float* x) {
  requantize<1>(y, 0, y.channels, x);
  y.row += row_size(y);
}

void pool_rows(Results& y, bool is_max, const std::uint8_t* x, std::size_t count, float* totals,
               std::uint64_t before, std::uint8_t empty) {
  const std::size_t step = round_up(y.channels, 4), end = count * step;
  make_row(y, [&](std::size_t c) -> std::uint64_t {
    if (before + count == 0) return is_max ? empty : empty * mean_unit;
    std::uint64_t total = 0;
    if (totals != nullptr) __builtin_memcpy(&total, totals + 2 * c, sizeof total);
    if (is_max) {
      auto largest = static_cast<std::uint32_t>(total);
      for (std::size_t i = c; i < end; i += step) largest = x[i] > largest ? x[i] : largest;
      total = largest;
    } else {
      for (std::size_t i = c; i < end; i += step) total += x[i];
    }
    if (totals != nullptr) __builtin_memcpy(totals + 2 * c, &total, sizeof total);
    return is_max ? total : total * mean_unit / (before + count);
  });
}

}  // namespace neuma::nn
