// Where the commands that make music put it: a .mid or .wav file, and a page with its piano roll.
#pragma once

#include <neuma/cli/command.h>
#include <neuma/midi/score.h>

namespace neuma::cli {

inline constexpr Setting music_output_flag = output_flag("OUT", "a .mid or .wav file");
inline constexpr Setting music_report_flag =
    Setting::text("report", "OUT.html", "write a page with the piano roll, the new part marked");

class MusicOutput {
 public:
  /// Checks both flags' paths, so make it before any work. `command` is for the message.
  MusicOutput(const Call& call, std::string_view command);

  /// Throws now if music of this length could not be saved.
  void check_length(midi::Seconds length) const;

  /// A new note's entry in the legend, such as "alto". Empty for a given note, which is grey.
  using Marker = FunctionRef<std::string_view(const midi::Note&)>;
  /// Writes the files, and says so: in a line that ends with `summary`, which also heads the page,
  /// or with --json as `facts` and the keys `file` (if there is an argument), `output` and
  /// `seconds`.
  void save(const midi::Score& score, Marker marker, std::string_view summary, Json facts) const;

 private:
  const Call& call_;
  std::string music_, report_;
};

}  // namespace neuma::cli
