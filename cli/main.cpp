#include <neuma/cli/command.h>

int main(int argc, char** argv) {
  return neuma::cli::run(std::vector<std::string>(argv + 1, argv + argc), stdout, stderr);
}
