#pragma once

#include <string>
#include <vector>

namespace neuma::cli {

/// One M3U playlist for each label, in UTF-8 and with absolute paths.
class Playlists {
 public:
  /// `output` is NAME.m3u, for NAME-LABEL.m3u, or a folder, for LABEL.m3u in it. Throws now if they
  /// could not be written.
  Playlists(const std::string& output, const std::vector<std::string>& labels);

  /// False if the path has a line break, which the format cannot hold.
  bool add(const std::string& label, const std::string& file);
  /// Writes them all, so that none is left over from an earlier run; unless no file was added.
  void write() const;

 private:
  struct Playlist {
    std::string label, path, entries;
  };
  std::vector<Playlist> playlists_;
  bool any_added_ = false;
};

}  // namespace neuma::cli
