#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/cli/command.h>
#include <neuma/cli/playlists.h>

#include <algorithm>

namespace neuma::cli {

Playlists::Playlists(const std::string& output, const std::vector<std::string>& labels) {
  const std::string ending = file_ending(output);
  const bool is_list = ending == ".m3u" || ending == ".m3u8";
  if (!is_list && !ending.empty() && !is_folder(output))
    misuse(output, ": expected a name that ends in .tsv, .csv or .m3u, or a folder");
  if (labels.empty()) misuse("playlists need a model with labels");
  if (!is_list) make_folder(output);
  for (const std::string& label : labels) {
    std::string name = label;
    std::replace_if(
        name.begin(), name.end(),
        [](char c) { return c == '/' || c == '\\' || static_cast<unsigned char>(c) < ' '; }, '_');
    const auto path = [&] {
      return is_list ? cat(output.substr(0, output.size() - ending.size()), '-', name, ending)
                     : join_path(output, name + ".m3u");
    };
    while (std::any_of(playlists_.begin(), playlists_.end(),
                       [&](auto& other) { return other.path == path(); }))
      name += '_';
    check_writable(playlists_.emplace_back(Playlist{label, path()}).path);
  }
}

bool Playlists::add(const std::string& label, const std::string& file) {
  const std::string path = absolute_path(file);
  if (path.find_first_of("\r\n") != std::string::npos) return false;
  for (Playlist& playlist : playlists_) {
    if (playlist.label == label) playlist.entries += path + '\n';
  }
  any_added_ = true;
  return true;
}

void Playlists::write() const {
  if (!any_added_) return;
  for (const Playlist& playlist : playlists_)
    write_file(playlist.path, "#EXTM3U\n" + playlist.entries);
}

}  // namespace neuma::cli
