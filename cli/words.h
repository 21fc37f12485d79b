// From the words of a command line to a call. A slip is a `UsageError` that offers the right word.
#pragma once

#include <neuma/cli/command.h>

namespace neuma::cli {

const Command& command_named(std::string_view name);

/// The variant that the first argument names, or null if there is no argument. It decides which
/// flags there are, so it is found before they are read.
const Variant* variant_in(std::span<const std::string> words, const Command& command,
                          std::span<const Variant> variants, Settings flags);

/// Fills in the call's arguments and flags, from "--name value", "--name=value" and "-o value".
/// After "--", nothing is a flag.
void read_words(std::span<const std::string> words, const Command& command, Call& call);

}  // namespace neuma::cli
