// The one rule for what neuma may write over. A file that the user named is replaced only by an
// output of its own kind. A file whose name neuma chose is replaced only if the same command wrote
// it, and nobody has changed it since.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace neuma::api {

/// Whether a name promises no other format than a model's.
bool may_name_model(std::string_view path);

struct NamedOutput {
  std::string path;  // Its ending gives the output's kind.
  /// Whether the user may have meant it as an input: `-o *.csv` names the first of the inputs. Then
  /// the kind is not enough, and the file must be a result of this command.
  bool may_be_input = false;
  std::string_view command;
  /// Tells such a result, where the file does not show that by itself.
  std::function<bool()> is_earlier_result;
};

/// Throws now if the output would replace a file that must stay, or could not be written.
void check_output(const NamedOutput& output);
inline void check_output(const std::string& path) { check_output(NamedOutput{path}); }

/// A MIDI file, sheet music or a playlist with the command's name and a checksum added, where
/// readers ignore them. Only that tells it from a song or a playlist of the user's.
std::string sealed(std::string bytes, std::string_view command);

/// The MIDI files or playlists that one run of a command names itself, as in an output folder.
class OutputSet {
 public:
  explicit OutputSet(std::string_view command) : command_(command) {}

  /// Whether the command wrote this file, and it is unchanged.
  bool is_own(const std::string& path) const;
  /// Whether nothing has this name, or only such a file, and no other output has claimed it.
  bool is_free(const std::string& path);
  /// Reserves a name before the work starts, or throws if it is not free.
  void claim(const std::string& path);
  /// Seals and writes a claimed file, and makes the folders above it.
  void write(const std::string& path, std::string bytes);

 private:
  bool has_entry(const std::string& path);

  std::string command_;
  std::set<std::string> claimed_;
  std::map<std::string, std::vector<std::string>> entries_;    // By folder.
  std::set<std::pair<std::uint64_t, std::uint64_t>> written_;  // Devices and file numbers.
};

}  // namespace neuma::api
