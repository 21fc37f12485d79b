#include <neuma/base/floats.h>
#include <neuma/base/system_calls.h>

#include <cstdint>
#include <new>

namespace neuma {
namespace {

constexpr std::size_t cache_line = 64, large_page = std::size_t{2} << 20;

bool takes_large_pages(std::size_t bytes) { return bytes >= large_page / 4; }

}  // namespace

#if defined(__SANITIZE_ADDRESS__)  // It must know where a block ends.
void* allocate_lines(std::size_t bytes) {
  return ::operator new (bytes, std::align_val_t{cache_line});
}

void free_lines(void* memory) { ::operator delete (memory, std::align_val_t{cache_line}); }
#else
// glibc's aligned allocation (seen in 2.36) seldom reuses a freed block, so the heap would grow
// with each file. This cuts from a plain block, and the byte before tells how much it skipped.
void* allocate_lines(std::size_t bytes) {
  if (bytes > SIZE_MAX - cache_line) throw std::bad_alloc();
  auto* const block = static_cast<std::uint8_t*>(::operator new(bytes + cache_line));
  const std::size_t skipped = cache_line - reinterpret_cast<std::uintptr_t>(block) % cache_line;
  block[skipped - 1] = static_cast<std::uint8_t>(skipped);
  return block + skipped;
}

void free_lines(void* memory) {
  auto* const start = static_cast<std::uint8_t*>(memory);
  ::operator delete(start - start[-1]);
}
#endif

void* allocate_pages(std::size_t bytes) {
  if (!takes_large_pages(bytes)) return allocate_lines(bytes);
  const std::size_t whole = (bytes + large_page - 1) / large_page * large_page;
  void* const memory = ::operator new (whole, std::align_val_t{large_page});
  platform::prefer_large_pages(memory, whole);
  return memory;
}

void free_pages(void* memory, std::size_t bytes) {
  if (!takes_large_pages(bytes)) return free_lines(memory);
  ::operator delete (memory, std::align_val_t{large_page});
}

}  // namespace neuma
