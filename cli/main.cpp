#include <neuma/cli/run.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <new>
#include <vector>

#if defined(__GLIBC__)
#include <malloc.h>

// glibc's aligned allocation (seen in 2.36) seldom reuses a freed block, so the heap grows with
// each file. These cut theirs from a plain block, whose address lies just before what they return.
void* operator new(std::size_t size, std::align_val_t alignment) {
  const std::size_t unit = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (size > SIZE_MAX - unit) throw std::bad_alloc();
  char* const block = static_cast<char*>(operator new(size + unit));
  void* const memory = block + (unit - reinterpret_cast<std::uintptr_t>(block) % unit);
  static_cast<void**>(memory)[-1] = block;
  return memory;
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  if (memory != nullptr) operator delete(static_cast<void**>(memory)[-1]);
}
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete(memory, alignment);
}
#endif

int main(int argc, char** argv) {
#if defined(SIGXFSZ)
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error like a full disk.
#endif
#if defined(SIGCHLD)
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignores it, ffmpeg's exit status would be lost.
#endif
#if defined(__GLIBC__)
  // Else the memory that one file's work frees goes back to the system, and the next file's work
  // pays a fault for each page.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 12 << 20);
#endif
  return neuma::cli::run(std::vector<std::string>(argv + 1, argv + argc), stdout, stderr);
}
