#include <neuma/base/bytes.h>
#include <neuma/base/host.h>

#include <algorithm>

namespace neuma {
namespace {

std::string with_slash(const std::string& path) { return path.ends_with('/') ? path : path + '/'; }

}  // namespace

MemoryFile MemoryFile::of_samples(std::span<const float> samples, int rate, int channels) {
  using namespace std::string_view_literals;
  const std::size_t width = std::max(channels, 0);
  const std::size_t frames = samples.size() / std::max(channels, 1);
  return {"RIFF\0\0\0\0WAVEfmt "sv, bytes_of(samples), "<f4", {frames, width}, rate};
}

MemoryFile* memory_file(const std::string& path) {
  Host* const host = current_host();
  if (host == nullptr) return nullptr;
  const auto found = host->files.find(path);
  return found != host->files.end() ? &found->second : nullptr;
}

std::optional<FileStatus> memory_status(const std::string& path) {
  using Kind = FileStatus::Kind;
  constexpr std::uint64_t device = UINT64_MAX;
  const Host* const host = current_host();
  if (host == nullptr || host->files.empty() || path.empty()) return std::nullopt;
  if (const MemoryFile* file = memory_file(path)) {
    return FileStatus{Kind::file, device, reinterpret_cast<std::uintptr_t>(file),
                      file->bytes.size() + file->items.size()};
  }
  const std::string folder = with_slash(path);
  const auto first = host->files.lower_bound(folder);
  if (first == host->files.end() || !first->first.starts_with(folder)) return std::nullopt;
  // Where its name ends within that of its first file is a number that no other folder has.
  return FileStatus{Kind::folder, device,
                    reinterpret_cast<std::uintptr_t>(&first->first[folder.size() - 1])};
}

std::vector<std::string> list_memory_folder(const std::string& path) {
  std::vector<std::string> names;
  const Host* const host = current_host();
  if (host == nullptr) return names;
  const std::string folder = with_slash(path);
  for (auto file = host->files.lower_bound(folder);
       file != host->files.end() && file->first.starts_with(folder); ++file) {
    const std::string rest = file->first.substr(folder.size());
    const std::string name = rest.substr(0, rest.find('/'));
    if (!name.empty() && (names.empty() || names.back() != name)) names.push_back(name);
  }
  return names;
}

void check_stop() {
  if (Host* const host = current_host(); host != nullptr && host->should_stop()) throw Stopped();
}

}  // namespace neuma
