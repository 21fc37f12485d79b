#pragma once

#include <neuma/base/json.h>
#include <neuma/tests/support/support.h>

namespace neuma::test {

struct CommandResult {
  int status;
  std::string out, err;

  /// The objects that --json printed.
  std::vector<Json> lines() const;
  bool says(std::string_view words) const { return err.find(words) != std::string::npos; }
};

/// Runs `neuma` with these arguments, within this process.
CommandResult run_command(const std::vector<std::string>& words);

}  // namespace neuma::test
