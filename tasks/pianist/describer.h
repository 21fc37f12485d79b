// Writes the input of a network that predicts events, for one step.
//
// Facts are symbols to embed: the last event, the keys that sound, the time since the last chord,
// what came next when this passage was last played.
//
// Pointers let the network score an event by its role as well as by its number. It gives a score to
// each role, such as "a third above the last note", "end the oldest note" or "wait as long as last
// time", and `nn::Scatter` adds that to the event which has the role at this step.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

namespace neuma::pianist {

/// The floats of one step's facts and pointers.
inline constexpr std::size_t fact_width = 48, pointer_width = 3 * 128;
/// The numbers of symbols, of roles and of events.
struct Vocabulary {
  std::size_t symbols, roles, events;
};

/// 0, 1, 2, 3, 4, 6, 8, 12, 16, 24 ... start the levels: two for each doubling.
inline int level(int amount, int levels) {
  if (amount < 4) return std::max(amount, 0);
  const int bits = static_cast<int>(std::bit_width(static_cast<unsigned>(amount)));
  return std::min(2 * bits - 2 + ((amount >> (bits - 2)) & 1), levels - 1);
}

/// The same on both sides of zero: 2 `levels` - 1 in all.
inline int signed_level(int amount, int levels) {
  return levels - 1 + (amount < 0 ? -level(-amount, levels) : level(amount, levels));
}

inline int within(int amount, int reach) { return std::clamp(amount, -reach, reach) + reach; }

/// Consecutive events of one kind, by value.
struct Range {
  int first, lowest, count;
};

/// Each step claims the same blocks of symbols and roles in the same order, whether or not it uses
/// them, so their numbers need no table.
class Describer {
 public:
  Vocabulary claimed(std::size_t events) const {
    return {static_cast<std::size_t>(symbols_), static_cast<std::size_t>(roles_), events};
  }

 protected:
  Describer(float* facts, float* pointers)
      : facts_(facts),
        facts_end_(facts + fact_width),
        pointers_(pointers),
        pointers_end_(pointers + pointer_width) {
    std::fill(facts_, facts_end_, -1.0F);
    std::fill(pointers_, pointers_end_, 0.0F);
  }

  int symbols(int count) { return (symbols_ += count) - count; }
  int roles(int count) { return (roles_ += count) - count; }
  void symbol(int number) {
    if (facts_ < facts_end_) *facts_++ = static_cast<float>(number);
  }
  void fact(int value, int count) { symbol(symbols(count) + value); }

  void run(int event, int role, int count) {
    if (count <= 0 || pointers_ == pointers_end_) return;
    for (const int number : {event, role, count}) *pointers_++ = static_cast<float>(number);
  }
  /// Gives `count` roles from `role` on to the values from `value` on, as far as there are such.
  void point(Range range, int value, int role, int count = 1) {
    const int begin = std::max(value - range.lowest, 0);
    const int end = std::min(value - range.lowest + count, range.count);
    run(range.first + begin, role + begin - (value - range.lowest), end - begin);
  }
  void point_around(Range range, int centre, int reach, bool known = true) {
    const int role = roles(2 * reach + 1);
    if (known) point(range, centre - reach, role, 2 * reach + 1);
  }

 private:
  float *facts_, *facts_end_, *pointers_, *pointers_end_;
  int symbols_ = 0, roles_ = 0;
};

}  // namespace neuma::pianist
