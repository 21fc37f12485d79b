#pragma once

#include <neuma/cli/command.h>

namespace neuma::cli {

/// The list of commands.
std::string overview();
/// A command's usage, flags and example. Without a `chosen` variant, it lists them.
std::string help_for(const Command& command, const Settings& flags, const Variant* chosen);

}  // namespace neuma::cli
