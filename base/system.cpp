#include <neuma/base/error.h>
#include <neuma/base/floats.h>
#include <neuma/base/system.h>

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace neuma {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view action, std::string_view path, int code = errno) {
  fail(path, ": cannot ", action, " (", std::strerror(code), ")");
}

Stream own(std::FILE* stream) { return {stream, std::fclose}; }

constexpr std::size_t large_page = std::size_t{2} << 20;

std::size_t page_for(std::size_t bytes) { return bytes >= large_page / 4 ? large_page : 64; }

/// The words of a small system file; none if it is missing.
std::vector<std::string> words_of(const char* path) {
  char line[64] = {};
  const Stream stream = own(std::fopen(path, "re"));
  if (!stream || std::fgets(line, sizeof line, stream.get()) == nullptr) return {};
  return split(trim(line), ' ');
}

/// The container's CPU quota in cores (control groups, version 2 or 1), or zero.
double cpu_quota() {
  std::vector<std::string> words = words_of("/sys/fs/cgroup/cpu.max");
  if (words.empty()) {
    words = words_of("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
    for (const auto& word : words_of("/sys/fs/cgroup/cpu/cpu.cfs_period_us")) words.push_back(word);
  }
  if (words.size() != 2) return 0;
  return parse_number(words[0]).value_or(0) / parse_number(words[1]).value_or(1);
}

}  // namespace

FileStatus status_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  const auto kind = S_ISREG(status.st_mode)   ? FileStatus::Kind::file
                    : S_ISDIR(status.st_mode) ? FileStatus::Kind::folder
                                              : FileStatus::Kind::other;
  return {kind, static_cast<std::uint64_t>(status.st_dev), status.st_ino};
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error) fail_to("list the folder", path, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_to("make the folder", path, error.value());
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to("remove", path);
}

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail_to("follow the path", path, error.value());
  return result.string();
}

InputFile::InputFile(const std::string& path)
    : path_(path), stream_(own(std::fopen(path.c_str(), "rbe"))) {
  struct stat status {};
  if (!stream_ || fstat(fileno(stream_.get()), &status) != 0) fail_to("open", path);
  if (S_ISDIR(status.st_mode)) fail_to("open", path, EISDIR);
  size_ = S_ISREG(status.st_mode) ? status.st_size : 0;
}

std::size_t InputFile::read(std::span<char> buffer) {
  if (buffer.empty()) return 0;
  const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), stream_.get());
  if (std::ferror(stream_.get()) != 0) fail_to("read", path_);
  return count;
}

void InputFile::seek(std::uint64_t position) {
  if (fseeko(stream_.get(), static_cast<off_t>(position), SEEK_SET) != 0) fail_to("seek", path_);
}

OutputFile::OutputFile(const std::string& path) : path_(path), stream_(own(nullptr)) {
  static std::atomic<unsigned> serial = 0;
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail_to("write", path);
  if (exists && access(path.c_str(), W_OK) != 0) fail_to("write", path);
  if (path.empty() || path.ends_with('/')) fail_to("write", path, path.empty() ? ENOENT : EISDIR);
  if (exists && !S_ISREG(old.st_mode)) {
    stream_ = own(std::fopen(path.c_str(), "wbe"));
  } else {
    target_ = absolute_path(path);  // A link stays a link.
    do {
      temporary_ =
          cat(fs::path(target_).parent_path().string(), "/.neuma-", getpid(), '-', ++serial);
      stream_ = own(std::fopen(temporary_.c_str(), "wbxe"));
    } while (!stream_ && errno == EEXIST);
    if (stream_ && exists) fchmod(fileno(stream_.get()), old.st_mode & 0777);
  }
  if (!stream_) fail_to("write", path);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1) fail_to("write", path_);
}

void OutputFile::seek(std::uint64_t position) {
  if (fseeko(stream_.get(), static_cast<off_t>(position), SEEK_SET) != 0) fail_to("write", path_);
}

void OutputFile::commit() {
  if (std::fflush(stream_.get()) != 0) fail_to("write", path_);
  if (temporary_.empty()) return;
  // The new bytes reach the disk before they replace old ones, so a power cut leaves one or the
  // other.
  const bool replaces = access(target_.c_str(), F_OK) == 0;
  if (replaces && fsync(fileno(stream_.get())) != 0 && errno != EINVAL) fail_to("write", path_);
  if (std::fclose(stream_.release()) != 0) fail_to("write", path_);
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_to("write", path_);
  temporary_.clear();
}

bool Process::is_on_path(std::string_view program) {
  const char* variable = std::getenv("PATH");
  const std::vector<std::string> folders = split(variable != nullptr ? variable : "", ':');
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    return access(cat(folder.empty() ? "." : folder, '/', program).c_str(), X_OK) == 0;
  });
}

Process::Process(std::vector<std::string> arguments)
    : output_(own(nullptr)), messages_(own(std::tmpfile())) {
  int ends[2];
  if (!messages_ || pipe2(ends, O_CLOEXEC) != 0) fail_to("start", arguments[0]);
  output_ = own(fdopen(ends[0], "rb"));
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(messages_.get()), STDERR_FILENO);
  const int code = posix_spawnp(&id_, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (code != 0) fail_to("start", arguments[0], code);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::size_t Process::read(std::span<char> buffer) {
  return buffer.empty() ? 0 : std::fread(buffer.data(), 1, buffer.size(), output_.get());
}

Process::Outcome Process::finish() {
  int status = -1;
  if (id_ != 0) waitpid(id_, &status, 0);
  id_ = 0;
  std::string messages(4096, '\0');
  std::rewind(messages_.get());
  messages.resize(std::fread(messages.data(), 1, messages.size(), messages_.get()));
  return {status == 0, messages};
}

int usable_cores() {
  auto cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  const double quota = cpu_quota();
  return std::max(quota > 0 && quota < cores ? static_cast<int>(quota) : cores, 1);
}

void* allocate_pages(std::size_t bytes) {
  const std::size_t unit = page_for(bytes);
  const std::size_t whole = (bytes + unit - 1) / unit * unit;
  void* const memory = ::operator new (whole, std::align_val_t{unit});
#if defined(MADV_HUGEPAGE)
  if (unit == large_page) madvise(memory, whole, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_pages(void* memory, std::size_t bytes) {
  ::operator delete (memory, std::align_val_t{page_for(bytes)});
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace neuma
