// A radix sort, least significant digit first: each pass counts how many keys have each digit, and
// then deals the positions out in that order.
#include <neuma/midi/order.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace neuma::midi {

std::vector<std::uint32_t> rising_order(std::span<const std::int64_t> keys) {
  std::vector<std::uint32_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  if (keys.size() < 2) return order;

  std::int64_t least = keys[0], most = keys[0];
  for (const std::int64_t key : keys) {
    least = std::min(least, key);
    most = std::max(most, key);
  }
  const auto above_least = [least](std::uint64_t key) { return key - least; };
  const int bits = std::bit_width(above_least(most));
  if (bits == 0) return order;
  // A digit has no more values than there are keys, so clearing its counts never dominates.
  const int widest = std::clamp<int>(std::bit_width(keys.size()), 4, 12);
  const int passes = (bits + widest - 1) / widest;
  const int width = (bits + passes - 1) / passes;

  std::vector<std::uint32_t> next(keys.size()), starts;
  for (int shift = 0; shift < bits; shift += width) {
    const auto digit = [&](std::int64_t key) {
      return above_least(key) >> shift & ((1U << width) - 1);
    };
    starts.assign(std::size_t{1} << width, 0);
    for (const std::int64_t key : keys) ++starts[digit(key)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint32_t i : order) next[starts[digit(keys[i])]++] = i;
    order.swap(next);
  }
  return order;
}

}  // namespace neuma::midi
