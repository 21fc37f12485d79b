// Whole files, paths and searches through folders. Paths are UTF-8, with '/' between the parts.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

/// The whole file. One of over `most_bytes` is refused without being read.
std::string read_file(const std::string& path, std::uint64_t most_bytes);
/// Its first `count` bytes, or all if it has fewer.
std::string read_start(const std::string& path, std::size_t count);
/// Replaces the file in one step, or leaves it as it was.
void write_file(const std::string& path, std::string_view bytes);
/// Throws now what `write_file` would throw later, and changes nothing.
void check_writable(const std::string& path);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
/// Whether both exist and are one file, through whatever links.
bool same_file(const std::string& a, const std::string& b);

/// Whether `path` is that folder or lies anywhere within it, after following links.
bool holds(const std::string& folder, const std::string& path);
/// The path with its accents stored as the disk has them. If there is no such file, it is
/// unchanged.
std::string as_on_disk(const std::string& path);
/// For a path that does not exist, the `suggestion` among the names in its folder.
std::string path_suggestion(const std::string& path);

std::string join_path(std::string_view folder, std::string_view name);
/// The last part: "b.WAV" for "a/b.WAV".
std::string_view file_name(std::string_view path);
/// All before that: "a/" for "a/b.WAV" or "a/b/", and nothing for a bare name.
std::string folder_above(std::string_view path);
/// Whether a name starts with a dot, unless it is a title such as ".38 Special" or "...And Then";
/// or is that of a folder that a system makes for itself, such as __MACOSX.
bool is_hidden(std::string_view name);
/// In lower case, with its dot: ".wav" for "a/b.WAV". Empty if there is none.
std::string file_ending(std::string_view path);
bool has_ending(std::string_view path, std::span<const std::string_view> endings);

struct FoundFiles {
  std::vector<std::string> paths;   // The folder as given plus the path within it, in name order.
  std::size_t skipped = 0;          // Hidden entries, other endings, and links that loop.
  std::vector<std::string> errors;  // "path: cause", for each folder that could not be listed.
};

/// The files at any depth under `path` that have one of the `endings` (".wav"), following links.
/// A `path` that is not a folder is itself the result, whatever its ending.
FoundFiles find_files(const std::string& path, std::span<const std::string_view> endings);

}  // namespace neuma
