#include <neuma/cli/run.h>

#include <csignal>
#include <vector>

#if defined(__GLIBC__)
#include <malloc.h>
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
