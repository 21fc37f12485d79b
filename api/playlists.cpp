#include <neuma/api/playlists.h>
#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>

#include <algorithm>

namespace neuma::api {
namespace {

/// A label as a part of a file's name, in which it must stay.
std::string name_for(const std::string& label) {
  constexpr std::size_t most_bytes = 150;
  std::string name = valid_utf8(label.substr(0, most_bytes));
  std::ranges::replace_if(
      name, [](char c) { return c == '/' || c == '\\' || static_cast<unsigned char>(c) < ' '; },
      '_');
  return name;
}

}  // namespace

bool is_playlist_path(std::string_view path) {
  return file_ending(path) == ".m3u" || file_ending(path) == ".m3u8";
}

bool Playlist::add(const std::string& file, const std::optional<Caption>& caption) {
  const std::string path = absolute_path(file);
  if (path.find_first_of("\r\n") != std::string::npos) return false;
  if (caption) {
    const auto& [seconds, artist, title] = *caption;
    const std::string_view name = file_name(file);
    std::string text = cat(artist, artist.empty() ? "" : " - ",
                           title.empty() ? name.substr(0, name.rfind('.')) : title);
    // A line of its own would be a file to play.
    std::ranges::replace_if(
        text, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
    entries_ += cat("#EXTINF:", fixed(seconds, 0), ',', printable(text), '\n');
  }
  entries_ += path + '\n';
  return true;
}

Playlists::Playlists(const std::string& output, const std::vector<std::string>& labels) {
  const bool is_list = is_playlist_path(output);
  const std::string ending = is_list ? file_ending(output) : ".m3u";
  const std::string start =
      is_list ? output.substr(0, output.size() - ending.size()) + '-' : join_path(output, "");
  if (!is_list) make_folder(output);
  std::set<std::string> taken;  // As a disk that ignores case has them.
  const auto plan = [&](const std::string& label, const std::string& name) {
    const std::string usual = start + name + ending;
    std::string path = usual;
    for (int n = 2; !files_.is_free(path) || !taken.insert(lower(composed(path))).second; ++n)
      path = cat(start, name, '-', n, ending);
    files_.claim(path);
    playlists_.push_back({label, usual, path});
  };
  for (const std::string& label : labels) plan(label, name_for(label));
  plan("", "unfamiliar");
  check_writable(playlists_[0].path);  // For NAME.m3u, no folder is made.
}

bool Playlists::add(const Prediction& prediction, std::span<const std::string> labels) {
  const bool is_unfamiliar = prediction.is_unfamiliar();
  for (Planned& planned : playlists_) {
    const bool belongs =
        is_unfamiliar ? planned.label.empty() : std::ranges::count(labels, planned.label) > 0;
    if (belongs && !planned.list.add(prediction.file)) return false;
  }
  any_added_ = true;
  return true;
}

void Playlists::write(train::Monitor& monitor) {
  if (!any_added_) return;
  for (const auto& [label, usual_path, path, list] : playlists_) {
    const bool is_expected = !label.empty() && path == usual_path;
    if (list.is_empty() && !is_expected && !exists(path)) continue;
    files_.write(path, list.text());
    if (path != usual_path)
      monitor.note(cat(usual_path, " is another playlist, which stays; the new one is ", path));
  }
}

}  // namespace neuma::api
