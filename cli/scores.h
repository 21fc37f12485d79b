// What the commands that take MIDI files share.
#pragma once

#include <neuma/cli/command.h>
#include <neuma/midi/score.h>

#include <optional>

namespace neuma::cli {

inline constexpr Setting strict_flag = Setting::flag("strict", "refuse a file that needs repairs");
inline constexpr Setting melody_model_flag =
    Setting::text("model", "MODEL", "the melody model", "melody");

/// Reads the first argument as `strict_flag` says, and notes its repairs. Nothing if it failed,
/// which the console has then been told.
std::optional<midi::Score> read_score(const Call& call);

/// Plays a score into a stereo WAV file, and returns the seconds written.
double write_sound(const std::string& path, const midi::Score& score, int rate);

}  // namespace neuma::cli
