#include <neuma/cli/command.h>

#include <csignal>

int main(int argc, char** argv) {
#if defined(SIGXFSZ)
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error like a full disk.
#endif
  return neuma::cli::run(std::vector<std::string>(argv + 1, argv + argc), stdout, stderr);
}
