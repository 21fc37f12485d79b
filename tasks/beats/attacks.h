// Finds where a sound starts out of near silence, as a click does, to within a millisecond.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace neuma::beats {

class Attacks {
 public:
  /// Mono samples at `sample_rate`, in blocks of any size.
  void push(std::span<const float> samples);
  /// In seconds, rising.
  const std::vector<double>& times() const { return times_; }

 private:
  void close_block();

  static constexpr std::size_t block_size = 16;
  std::array<float, 1 + block_size> block_{};  // It starts with the last sample of the one before.
  std::size_t filled_ = 0;
  std::uint64_t blocks_ = 0;
  std::array<float, 4> recent_{};  // The peaks of the last blocks, which an attack may span.
  float envelope_ = 0;             // Of the peaks before those.
  std::vector<double> times_;
};

}  // namespace neuma::beats
