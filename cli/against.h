// `analyze A --against B`.
#pragma once

#include <neuma/cli/command.h>

namespace neuma::cli {

inline constexpr Setting against_flag = Setting::text(
    "against", "PATH", "in place of the table, compare pitches and durations with these files'");

void run_against(const Call& call);

}  // namespace neuma::cli
