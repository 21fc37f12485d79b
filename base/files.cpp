#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/host.h>
#include <neuma/base/system.h>

#include <algorithm>
#include <set>

namespace neuma {
namespace {

using Kind = FileStatus::Kind;

/// Whether the first of two absolute paths is the second, or leads into it.
bool lies_in(std::string_view path, std::string_view folder) {
  return join_path(path, "").starts_with(join_path(folder, ""));
}

class Search {
 public:
  Search(const std::string& root, std::span<const std::string_view> endings)
      : root_(absolute_path(root)), above_(folder_above(root) + '.'), endings_(endings) {}

  void visit(const std::string& folder, FoundFiles& found) {
    for (const auto& [spelling, name] : entries_of(folder, found)) {
      const std::string path = join_path(folder, name);
      const Kind kind = is_hidden(name) ? Kind::other : status_of(path).kind;
      const bool wanted = has_ending(name, endings_);
      if (kind == Kind::folder && enters(folder, name)) {
        visit(path, found);
      } else if (wanted && (kind == Kind::file || kind == Kind::missing)) {
        found.paths.push_back(path);  // A broken link too: its reader reports it.
      } else {
        ++found.skipped;
      }
    }
  }

 private:
  /// In an order that does not depend on how the disk stores accents.
  using Entries = std::set<std::pair<std::string, std::string>>;

  static Entries entries_of(const std::string& folder, FoundFiles& found) {
    Entries entries;
    try {
      for (const std::string& name : list_folder(folder)) entries.emplace(composed(name), name);
    } catch (const Error& error) {
      found.errors.emplace_back(error.what());
    }
    return entries;
  }

  /// A link that leads upwards would bring in the neighbours of the folder that was asked for, such
  /// as other labels. One that leads inwards would give files a second name.
  bool enters(const std::string& folder, const std::string& name) {
    const std::string target = absolute_path(join_path(folder, name));
    if (target != join_path(absolute_path(folder), name)) {
      if (lies_in(root_, target) || holds(target, folder) || holds(target, above_)) return false;
      if (lies_in(target, root_) && target.find("/.", root_.size()) == std::string::npos)
        return false;
    }
    return visited_.insert(target).second;
  }

  std::string root_, above_;
  std::span<const std::string_view> endings_;
  std::set<std::string> visited_;
};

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

std::string read_start(const std::string& path, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(InputFile(path).read(bytes));
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void check_writable(const std::string& path) {
  if (status_of(path).kind == Kind::other) return;  // Closing a pipe would end its reader.
  const std::string folder = memory_file(path) != nullptr ? "" : folder_above(path);
  if (!folder.empty() && !exists(folder + '.'))
    fail(path, ": cannot write (No such folder: ", folder, ')');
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

bool holds(const std::string& folder, const std::string& path) {
  return lies_in(absolute_path(path), absolute_path(folder));
}

std::string as_on_disk(const std::string& path) {
  const std::string folder = folder_above(path);
  if (exists(path) || folder == path || composed(path) == decomposed(path)) return path;
  const std::string found = as_on_disk(folder), name = path.substr(folder.size());
  for (const std::string& spelling : {name, composed(name), decomposed(name)}) {
    if (exists(found + spelling)) return found + spelling;
  }
  return path;
}

std::string path_suggestion(const std::string& path) {
  const std::string folder = folder_above(path);
  std::vector<std::string> names;
  try {
    names = list_folder(folder + '.');
  } catch (const Error&) {
    return "";
  }
  // Any short name is a slip away from any other.
  const std::string typed = lower(path.substr(folder.size()));
  if (typed.size() < 5)
    std::erase_if(names, [&](const std::string& name) { return !lower(name).starts_with(typed); });
  for (std::string& name : names) name.insert(0, folder);
  return suggestion(path, names);
}

std::string join_path(std::string_view folder, std::string_view name) {
  return cat(folder, folder.empty() || folder.ends_with('/') ? "" : "/", name);
}

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of(path_separators) + 1);
}

std::string folder_above(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return std::string(path.substr(0, path.size() - file_name(path).size()));
}

bool is_hidden(std::string_view name) {
  for (const std::string_view made :
       {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir"}) {
    if (name == made) return true;
  }
  return name.starts_with('.') && name.find_first_of(".0123456789", 1) != 1;
}

std::string file_ending(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : lower(name.substr(dot));
}

bool has_ending(std::string_view path, std::span<const std::string_view> endings) {
  return std::ranges::count(endings, file_ending(path)) > 0;
}

FoundFiles find_files(const std::string& path, std::span<const std::string_view> endings) {
  FoundFiles found;
  if (is_folder(path)) {
    Search(path, endings).visit(path, found);
  } else {
    found.paths.push_back(path);
  }
  return found;
}

}  // namespace neuma
