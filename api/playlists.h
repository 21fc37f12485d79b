#pragma once

#include <neuma/api/outputs.h>
#include <neuma/tasks/recipe.h>

namespace neuma::api {

/// Whether the path ends in .m3u or .m3u8.
bool is_playlist_path(std::string_view path);

/// One M3U playlist, in UTF-8 and with absolute paths.
class Playlist {
 public:
  /// What players show for a file until they open it.
  struct Caption {
    double seconds = -1;  // If not known.
    std::string_view artist, title;
  };

  /// False if the path has a line break, which the format cannot hold.
  bool add(const std::string& file, const std::optional<Caption>& caption = {});
  bool is_empty() const { return entries_.empty(); }
  std::string text() const { return "#EXTM3U\n" + entries_; }

 private:
  std::string entries_;
};

/// A playlist for each label and one of the unfamiliar files. Where a name is taken, as by a
/// playlist of the user's, it gets a number: rock-2.m3u.
class Playlists {
 public:
  /// `output` is NAME.m3u, for NAME-LABEL.m3u, or a folder, for LABEL.m3u in it. Throws now if they
  /// could not be written.
  Playlists(const std::string& output, const std::vector<std::string>& labels);

  /// To those of its `labels`. False if its path has a line break, which the format cannot hold.
  bool add(const Prediction& prediction, std::span<const std::string> labels);
  /// Writes them all, so that none is left over from an earlier run; unless no file was added.
  void write(train::Monitor& monitor);

 private:
  struct Planned {
    std::string label;  // Empty for the unfamiliar files.
    std::string usual_path, path;
    Playlist list;
  };
  OutputSet files_{"predict"};
  std::vector<Planned> playlists_;
  bool any_added_ = false;
};

}  // namespace neuma::api
