// What all systems share. Their own calls are in system_posix.cpp and system_windows.cpp.
#include <neuma/base/host.h>
#include <neuma/base/missing_path.h>
#include <neuma/base/system_calls.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>

namespace neuma {
namespace {

namespace fs = std::filesystem;
using Kind = FileStatus::Kind;
using platform::Access;
using platform::fail_to;

// Only as char8_t is a path taken for UTF-8 on every system.
fs::path to_path(const std::string& text) { return std::u8string(text.begin(), text.end()); }

std::string to_text(const fs::path& path) {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// As `fread`, but it goes on when a signal handler of the host interrupts the wait for a pipe.
std::size_t read_from(std::FILE* stream, std::span<char> buffer, std::string_view name) {
  std::size_t count = 0;
  while (count < buffer.size()) {
    count += std::fread(&buffer[count], 1, buffer.size() - count, stream);
    if (std::ferror(stream) == 0) break;
    if (errno != EINTR) fail_to("read", name);
    std::clearerr(stream);
  }
  return count;
}

/// Has `create` make a hidden file beside `target`, gives it the target's permissions, and returns
/// its path. Empty on failure.
template <class Create>
std::string create_beside(const std::string& target, const Create& create) {
  static std::atomic<unsigned> serial = 0;
  for (;;) {
    std::string path = cat(folder_of(target), ".neuma-", platform::process_id(), '-', ++serial);
    if (!create(path)) {
      if (errno == EEXIST) continue;
      return "";
    }
    std::error_code ignored;  // Some file systems have no permissions.
    const fs::file_status old = fs::status(to_path(target), ignored);
    if (fs::is_regular_file(old))
      fs::permissions(to_path(path), old.permissions() & fs::perms::all, ignored);
    return path;
  }
}

}  // namespace

void platform::fail_to(std::string_view action, std::string_view path, int code) {
  fail(path, ": cannot ", action, " (", std::strerror(code), ")");
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names = list_memory_folder(path);
  std::error_code error;
  auto entry =
      names.empty() ? fs::directory_iterator(to_path(path), error) : fs::directory_iterator();
  for (; entry != fs::directory_iterator(); entry.increment(error))
    names.push_back(to_text(entry->path().filename()));
  if (error) fail_to("list the folder", path, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(to_path(path), error);
  if (error) fail_to("make the folder", path, error.value());
}

void remove_file(const std::string& path) {
  if (status_of(path).kind == Kind::folder) fail_to("remove", path, EISDIR);
  std::error_code error;
  fs::remove(to_path(path), error);
  if (error) fail_to("remove", path, error.value());
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(to_path(path), error), error);
  if (error) fail_to("follow the path", path, error.value());
  return to_text(result);
}

InputFile::InputFile(const std::string& path) : path_(path), stream_(platform::own(nullptr)) {
  const MemoryFile* const lent = memory_file(path);
  stream_ =
      lent != nullptr ? platform::open_bytes(lent->bytes) : platform::open(path, Access::read);
  const int error = errno;
  const FileStatus status =
      stream_ && lent == nullptr ? platform::status_of_open(stream_.get(), path) : status_of(path);
  if (status.kind == Kind::folder) fail_to("open", path, EISDIR);
  if (!stream_ && error == ENOENT)
    throw MissingPath(path, cat("cannot open (", std::strerror(ENOENT), ")"));
  if (!stream_) fail_to("open", path, error);
  size_ = status.kind == Kind::file ? status.size : 0;
  // To set up a buffer takes longer than to read so little.
  if (lent == nullptr && size_ > 0 && size_ <= 4096)
    std::setvbuf(stream_.get(), nullptr, _IONBF, 0);
}

std::size_t InputFile::read(std::span<char> buffer) {
  return read_from(stream_.get(), buffer, path_);
}

void InputFile::seek(std::uint64_t position) {
  if (!platform::seek(stream_.get(), position)) fail_to("seek", path_);
}

OutputFile::OutputFile(const std::string& path) : path_(path), stream_(platform::own(nullptr)) {
  if (MemoryFile* const lent = memory_file(path)) {
    if (!lent->is_output) fail(path, ": this is an input in memory, and cannot be written");
    *lent = {.is_output = true};
    return;
  }
  const Kind old = status_of(path).kind;
  if (old != Kind::other && !platform::may_write(path) && errno != ENOENT) fail_to("write", path);
  if (path.empty() || path.ends_with('/') || old == Kind::folder)
    fail_to("write", path, path.empty() ? ENOENT : EISDIR);
  if (old == Kind::other) {
    stream_ = platform::open(path, Access::write);
  } else {
    target_ = absolute_path(path);  // A link stays a link.
    stream_ = platform::open_unnamed(folder_of(target_));
    const auto create = [&](const std::string& name) {
      return (stream_ = platform::open(name, Access::create)) != nullptr;
    };
    if (!stream_) temporary_ = create_beside(target_, create);
  }
  if (!stream_) fail_to("write", path);
}

OutputFile::~OutputFile() {
  stream_.reset();  // Windows removes no open file.
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(to_path(temporary_), ignored);
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (MemoryFile* const lent = stream_ ? nullptr : memory_file(path_)) {
    lent->written.replace(lent->position, bytes.size(), bytes);
    lent->position += bytes.size();
    return;
  }
  if (std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1) fail_to("write", path_);
}

void OutputFile::seek(std::uint64_t position) {
  if (MemoryFile* const lent = memory_file(path_)) {
    lent->position = position;
  } else if (!platform::seek(stream_.get(), position)) {
    fail_to("write", path_);
  }
}

void OutputFile::commit() {
  if (MemoryFile* const lent = memory_file(path_)) {
    lent->is_committed = true;
    return;
  }
  if (std::fflush(stream_.get()) != 0) fail_to("write", path_);
  if (target_.empty()) return;
  // The new bytes reach the disk before they replace old ones, so a power cut leaves one or the
  // other.
  const bool replaces = status_of(target_).kind != Kind::missing;
  if (replaces && !platform::sync(stream_.get())) fail_to("write", path_);
  const auto link = [&](const std::string& name) {
    return platform::give_name(stream_.get(), name);
  };
  if (temporary_.empty()) temporary_ = create_beside(target_, link);
  if (temporary_.empty() || std::fclose(stream_.release()) != 0) fail_to("write", path_);
  std::error_code error;
  fs::rename(to_path(temporary_), to_path(target_), error);
  if (error) fail(path_, ": cannot write (", error.message(), ")");
  temporary_.clear();
}

std::size_t Process::read(std::span<char> buffer) {
  return read_from(output_.get(), buffer, "the output of another program");
}

Process::Outcome Process::finish() {
  const bool succeeded = wait();
  std::string messages(4096, '\0');
  std::rewind(messages_.get());
  messages.resize(std::fread(messages.data(), 1, messages.size(), messages_.get()));
  return {succeeded, messages};
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace neuma
