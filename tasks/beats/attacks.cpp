#include <neuma/tasks/beats/attacks.h>
#include <neuma/tasks/beats/features.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::beats {

void Attacks::push(std::span<const float> samples) {
  while (!samples.empty()) {
    const std::size_t count = std::min(samples.size(), block_size - filled_);
    std::copy_n(samples.data(), count, &block_[1 + filled_]);
    samples = samples.subspan(count);
    filled_ += count;
    if (filled_ == block_size) close_block();
  }
}

void Attacks::close_block() {
  constexpr float rise = 8, release = 0.97F, quietest = 1e-6F;
  constexpr double least_gap = 0.02;
  float peak = 0;  // Of the differences, in which an offset is nothing.
  for (std::size_t n = 0; n < block_size; ++n)
    peak = std::max(peak, std::abs(block_[n + 1] - block_[n]));
  float& oldest = recent_[blocks_ % recent_.size()];
  envelope_ = std::max({release * envelope_, std::exchange(oldest, peak), quietest});
  if (peak > rise * envelope_) {
    std::size_t n = 0;
    while (std::abs(block_[n + 1] - block_[n]) <= rise * envelope_) ++n;
    const double time = static_cast<double>(blocks_ * block_size + n) / sample_rate;
    if (times_.empty() || time > times_.back() + least_gap) times_.push_back(time);
  }
  block_[0] = block_[block_size];
  filled_ = 0;
  ++blocks_;
}

}  // namespace neuma::beats
