#pragma once

#include <string>

namespace neuma {

/// The cores' worth of time that Linux's control groups, of version 1 or 2, allow this process: the
/// least that its own group or one above it sets. Infinite if none does. `root` is put before the
/// path of every file that is read.
double cpu_quota(const std::string& root = "");

}  // namespace neuma
