// The system calls of Linux and macOS, and those that Emscripten imitates.
#if !defined(_WIN32)
#include <neuma/base/cpu_quota.h>
#include <neuma/base/error.h>
#include <neuma/base/host.h>
#include <neuma/base/system_calls.h>

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <mutex>

extern char** environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it.

namespace neuma {
namespace {

using platform::fail_to;
using platform::own;

std::string path_to(std::FILE* stream) { return cat("/proc/self/fd/", fileno(stream)); }

FileStatus status_from(const struct stat& status) {
  const auto kind = S_ISREG(status.st_mode)   ? FileStatus::Kind::file
                    : S_ISDIR(status.st_mode) ? FileStatus::Kind::folder
                                              : FileStatus::Kind::other;
  return {kind, static_cast<std::uint64_t>(status.st_dev), status.st_ino,
          static_cast<std::uint64_t>(status.st_size)};
}

}  // namespace

namespace platform {

OwnedFile open(const std::string& path, Access access) {
  return own(std::fopen(path.c_str(), access == Access::read    ? "rbe"
                                      : access == Access::write ? "wbe"
                                                                : "wbxe"));
}

FileStatus status_of_open(std::FILE* stream, const std::string& path) {
  struct stat status {};
  return fstat(fileno(stream), &status) == 0 ? status_from(status) : status_of(path);
}

OwnedFile open_bytes(std::string_view bytes) {
  if (bytes.empty()) return open("/dev/null", Access::read);  // fmemopen may refuse a size of 0.
  return own(fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb"));
}

OwnedFile open_unnamed([[maybe_unused]] const std::string& folder) {
#if defined(O_TMPFILE)
  const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  OwnedFile stream = own(descriptor >= 0 ? fdopen(descriptor, "wb") : nullptr);
  if (stream && access(path_to(stream.get()).c_str(), F_OK) == 0) return stream;
#endif
  return own(nullptr);
}

bool give_name(std::FILE* unnamed, const std::string& path) {
  return linkat(AT_FDCWD, path_to(unnamed).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool seek(std::FILE* stream, std::uint64_t position) {
  return fseeko(stream, static_cast<off_t>(position), SEEK_SET) == 0;
}

bool sync(std::FILE* stream) { return fsync(fileno(stream)) == 0 || errno == EINVAL; }
bool may_write(const std::string& path) { return access(path.c_str(), W_OK) == 0; }
int process_id() { return getpid(); }

void prefer_large_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace platform

FileStatus status_of(const std::string& path) {
  if (const std::optional<FileStatus> lent = memory_status(path)) return *lent;
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status_from(status) : FileStatus();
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
  // macOS cannot mark a pipe as it is made, so no other program may start until it is marked.
  static std::mutex starting;
  const std::lock_guard lock(starting);
  int ends[2];
  if (!messages_ || pipe(ends) != 0) fail_to("start", arguments[0]);
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  output_ = own(fdopen(ends[0], "rb"));
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(messages_.get()), STDERR_FILENO);
  pid_t id = 0;
#if defined(__wasm__)
  const int code = ENOSYS;
#else
  const int code = posix_spawnp(&id, pointers[0], &actions, nullptr, pointers.data(), environ);
#endif
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (code != 0) fail_to("start", arguments[0], code);
  id_ = id;
}

Process::~Process() {
  // Once it has been reaped, its number may be another program's.
  if (id_ == 0 || waitpid(static_cast<pid_t>(id_), nullptr, WNOHANG) != 0) return;
  kill(static_cast<pid_t>(id_), SIGKILL);
  wait();
}

bool Process::wait() {
  // A host that ignores SIGCHLD, or reaps every child, takes the status away, and it stays zero.
  // The host's signal handlers may also interrupt the wait.
  int status = id_ != 0 ? 0 : -1;
  while (id_ != 0 && waitpid(static_cast<pid_t>(id_), &status, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  return status == 0;
}

int usable_cores() {
  auto cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  // Rounded down: a thread that the quota stops in the middle of a task holds up all the others.
  return std::max(static_cast<int>(std::min<double>(cpu_quota(), cores)), 1);
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace neuma
#endif
