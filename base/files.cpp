#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>

#include <algorithm>
#include <set>

namespace neuma {
namespace {

using Kind = FileStatus::Kind;
using Visited = std::set<std::pair<std::uint64_t, std::uint64_t>>;

void search(const std::string& folder, std::span<const std::string_view> endings, Visited& visited,
            FoundFiles& found) {
  const FileStatus identity = status_of(folder);
  if (!visited.emplace(identity.device, identity.number).second) {
    ++found.skipped;
    return;
  }
  std::vector<std::string> names;
  try {
    names = list_folder(folder);
  } catch (const Error& error) {
    found.errors.emplace_back(error.what());
  }
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    const Kind kind = is_hidden(name) ? Kind::other : status_of(path).kind;
    const bool wanted = std::count(endings.begin(), endings.end(), file_ending(name)) > 0;
    if (kind == Kind::folder) {
      search(path, endings, visited, found);
    } else if (wanted && kind != Kind::other) {
      found.paths.push_back(path);  // A broken link too: its reader reports it.
    } else {
      ++found.skipped;
    }
  }
}

}  // namespace

std::string read_file(const std::string& path, std::uint64_t most_bytes) {
  InputFile file(path);
  std::string bytes;
  // One byte more than the size shows the end. A pipe has no size, so the buffer grows.
  for (std::uint64_t size = file.size(); size <= most_bytes; size = bytes.size()) {
    const std::size_t had = bytes.size();
    bytes.resize(std::min(size + had, most_bytes) + 1);
    const std::size_t total = had + file.read(std::span(bytes).subspan(had));
    if (total < bytes.size()) {
      bytes.resize(total);
      return bytes;
    }
  }
  fail(path, ": larger than the limit of ", static_cast<double>(most_bytes) / (1 << 20), " MiB");
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const std::string& path) {
  if (status_of(path).kind == Kind::other) return;  // Closing a pipe would end its reader.
  const OutputFile never_committed(path);
}

bool exists(const std::string& path) { return status_of(path).kind != Kind::missing; }
bool is_folder(const std::string& path) { return status_of(path).kind == Kind::folder; }

bool same_file(const std::string& a, const std::string& b) {
  const FileStatus first = status_of(a);
  const FileStatus second = status_of(b);
  return first.kind != Kind::missing && first.kind == second.kind &&
         first.device == second.device && first.number == second.number;
}

std::string join_path(std::string_view folder, std::string_view name) {
  return cat(folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of(path_separators) + 1);
}

bool is_hidden(std::string_view name) {
  return name.starts_with('.') && name.find_first_of(".0123456789", 1) != 1;
}

std::string file_ending(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : lower(name.substr(dot));
}

FoundFiles find_files(const std::string& path, std::span<const std::string_view> endings) {
  FoundFiles found;
  Visited visited;
  if (is_folder(path)) {
    search(path, endings, visited, found);
  } else {
    found.paths.push_back(path);
  }
  return found;
}

}  // namespace neuma
