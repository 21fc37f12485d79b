// What the commands that take or make MIDI files share.
#pragma once

#include <neuma/api/command.h>
#include <neuma/midi/musicxml.h>
#include <neuma/tasks/melody/finder.h>

namespace neuma::api {

inline constexpr Setting strict_flag = Setting::flag("strict", "refuse a file that needs repairs");
inline constexpr Setting melody_model_flag =
    Setting::text("model", "MODEL", "the melody model", "melody");

/// Reads the first argument as `strict_flag` says, and notes its repairs. Nothing if it failed,
/// which the result has then been told.
std::optional<midi::Score> read_score(const Call& call);

/// Of the model that `melody_model_flag` names.
melody::Finder melody_finder(const Call& call);

/// Plays a score into a stereo WAV file, and returns the seconds written.
double write_sound(const std::string& path, const midi::Score& score, int rate);

inline constexpr std::string_view sheet_ending = ".musicxml";

/// The bytes of a file of that name: sheet music with the name for its title, or else MIDI.
std::string encode_for(std::string_view path, const midi::Score& score,
                       midi::Staves staves = midi::Staves::by_instrument);

inline constexpr Setting music_output_flag =
    output_flag("OUT", "a .mid or .wav file, or sheet music as .musicxml");
inline constexpr Setting music_report_flag = Setting::text(
    "report", "OUT.html", "write a page to hear it before and after, with the piano roll");

/// Where music goes: to the result, a .mid, .musicxml or .wav file, and a report.
class MusicOutput {
 public:
  /// Checks both flags' paths, so make it before any work.
  explicit MusicOutput(const Call& call);

  bool is_sheet() const;

  /// Throws now if music of this length could not be saved.
  void check_length(midi::Seconds length) const;

  /// A new note's entry in the legend, such as "alto". Empty for a given note, which is grey.
  using Marker = FunctionRef<std::string_view(const midi::Note&)>;
  /// Writes the files, and says so: in a line that ends with `summary`, which also heads the page,
  /// or as a record of `facts` and the keys `file` (if there is an argument), `output` and
  /// `seconds`.
  void save(const midi::Score& score, Marker marker, std::string_view summary, Json facts) const;

 private:
  const Call& call_;
  std::string music_, report_;
};

}  // namespace neuma::api
