#pragma once

#include <cstdio>
#include <span>
#include <string>

namespace neuma::cli {

/// Runs a command line, without the program's name, and returns the exit status.
int run(std::span<const std::string> words, std::FILE* out, std::FILE* err);

}  // namespace neuma::cli
