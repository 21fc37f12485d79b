// The words of a command line, and the help on them. A slip is a `UsageError` that offers the right
// word.
#pragma once

#include <neuma/api/command.h>
#include <neuma/base/threads.h>

namespace neuma::cli {

using api::Call, api::Command, api::Variant;

/// Every command has these, and --help.
inline constexpr Setting common_flags[] = {
    Setting::flag("json", "print one JSON object a line"),
    Setting::count("threads", 0, "by default, one for each core; results do not depend on it", 1,
                   most_threads)};

const Command& command_in(std::string_view word);

/// The variant that the first argument names, if there is one. It decides which flags there are, so
/// it is found before they are read.
std::optional<Variant> variant_in(std::span<const std::string> words, const Command& command);

/// Fills in the call's arguments and flags, from "--name value", "--name=value" and "-o value".
/// After "--", nothing is a flag.
void read_words(std::span<const std::string> words, const Command& command, Call& call);

/// The list of commands.
std::string overview();
/// A command's usage, flags and example. Without a `chosen` variant, it lists them.
std::string help_for(const Command& command, const Settings& flags,
                     const std::optional<Variant>& chosen);

}  // namespace neuma::cli
