#pragma once

#include <neuma/base/bytes.h>

#include <bit>
#include <vector>

namespace neuma::melody {

/// Counts how often each value occurs, in a hash table with room for `most` different values.
class Tally {
 public:
  explicit Tally(std::size_t most) : slots_(std::bit_ceil(2 * most + 1)) {}

  /// How often `value` was added before.
  std::uint32_t add(std::uint64_t value) {
    std::size_t i = mix(value) & (slots_.size() - 1);
    while (slots_[i].count != 0 && slots_[i].value != value) i = (i + 1) & (slots_.size() - 1);
    slots_[i].value = value;
    distinct_ += slots_[i].count == 0;
    return slots_[i].count++;
  }
  std::size_t distinct() const { return distinct_; }

 private:
  struct Slot {
    std::uint64_t value = 0;
    std::uint32_t count = 0;
  };
  std::vector<Slot> slots_;
  std::size_t distinct_ = 0;
};

}  // namespace neuma::melody
