// Union-find over the numbers from 0, each of which starts in a set of its own.
#pragma once

#include <algorithm>
#include <vector>

namespace neuma {

class DisjointSets {
 public:
  /// Unites the sets of `a` and `b`. False if they were one already.
  bool join(std::size_t a, std::size_t b) {
    while (links_.size() <= std::max(a, b)) links_.push_back(links_.size());
    for (std::size_t* n : {&a, &b}) {
      while (links_[*n] != *n) *n = links_[*n] = links_[links_[*n]];
    }
    links_[std::max(a, b)] = std::min(a, b);
    return a != b;
  }

  /// For each number below `count`, the lowest of its set.
  std::vector<std::size_t> firsts(std::size_t count) const {
    std::vector<std::size_t> first(count);
    for (std::size_t n = 0; n < count; ++n)
      first[n] = n < links_.size() && links_[n] != n ? first[links_[n]] : n;
    return first;
  }

 private:
  std::vector<std::size_t> links_;  // From each number to a lower one of its set, or itself.
};

}  // namespace neuma
