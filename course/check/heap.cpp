// A pointer escapes the tests of matrix.h. So the checker puts margins of NaN around every array on
// the heap: a read from one spoils the result, and a write to one is found when the array is freed.
#include "check.h"
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

// A block is its size, a margin, the array and a margin.
constexpr std::size_t size_bytes = 16, margin_bytes = 256, most_bytes = 1 << 28;
constexpr unsigned char nan_byte = 0xFF;

bool is_untouched(const unsigned char* margin) {
  return margin[0] == nan_byte && std::memcmp(margin, margin + 1, margin_bytes - 1) == 0;
}

}  // namespace

void* operator new(std::size_t size) {
  const std::size_t total = size_bytes + size + 2 * margin_bytes;
  auto* const block = static_cast<unsigned char*>(size > most_bytes ? nullptr : std::malloc(total));
  if (block == nullptr) throw std::bad_alloc();
  std::memset(block, nan_byte, total);
  std::memcpy(block, &size, sizeof size);
  return block + size_bytes + margin_bytes;
}

void operator delete(void* array) noexcept {
  if (array == nullptr) return;
  unsigned char* const block = static_cast<unsigned char*>(array) - margin_bytes - size_bytes;
  std::size_t size = 0;
  std::memcpy(&size, block, sizeof size);
  if (!is_untouched(block + size_bytes) || !is_untouched(block + size_bytes + margin_bytes + size))
    course::check::wrong("it wrote outside an array", "Does a pointer or a tile pass the edge?");
  std::free(block);
}

void operator delete(void* array, std::size_t /*size*/) noexcept { operator delete(array); }
