#include <neuma/cli/run.h>

#include <csignal>
#include <vector>

int main(int argc, char** argv) {
#if defined(SIGXFSZ)
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error like a full disk.
#endif
#if defined(SIGCHLD)
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignores it, ffmpeg's exit status would be lost.
#endif
  return neuma::cli::run(std::vector<std::string>(argv + 1, argv + argc), stdout, stderr);
}
