#pragma once

#include <neuma/base/threads.h>

namespace neuma::nn {

/// `parallel_ranges`, with workers of its own if there are several ranges. A single sample then
/// starts no thread.
inline void for_blocks(std::size_t count, std::size_t block,
                       FunctionRef<void(std::size_t begin, std::size_t end)> body) {
  if (count <= block) return body(0, count);
  with_workers([&] { parallel_ranges(count, block, body); });
}

}  // namespace neuma::nn
