#pragma once

#include <neuma/base/bytes.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace neuma {

/// Random numbers that are the same with every compiler and library. Draw n is a hash of the seed,
/// the stream and n, so each task of a parallel job can have a stream of its own.
/// Draw once per statement: C++ leaves the order of two draws in one expression open.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : counter_(mix(mix(seed + step) + stream)) {}

  std::uint64_t bits() { return mix(counter_ += step); }
  /// Uniform in [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// Uniform among 0 .. count - 1.
  std::size_t below(std::size_t count) { return static_cast<std::size_t>(bits() % count); }
  /// Gaussian, with mean 0 and deviation 1.
  double normal();

  template <class Items>
  void shuffle(Items& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }
  /// 0 .. count - 1 in random order.
  std::vector<std::size_t> permutation(std::size_t count);

 private:
  static constexpr std::uint64_t step = 0x9E3779B97F4A7C15;
  std::uint64_t counter_;
};

}  // namespace neuma
