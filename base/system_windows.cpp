// The system calls of Windows, which takes paths in UTF-16.
#if defined(_WIN32)
#include <neuma/base/error.h>
#include <neuma/base/host.h>
#include <neuma/base/system_calls.h>

#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>

#include <bit>
#include <mutex>
#include <utility>

namespace neuma {
namespace {

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

std::wstring wide(std::string_view text) {
  std::wstring result(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  result.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, result.data(), size));
  return result;
}

Handle open_handle(const std::wstring& path, DWORD access, DWORD creation, DWORD flags) {
  constexpr DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const HANDLE handle =
      CreateFileW(path.c_str(), access, shared, nullptr, creation, flags, nullptr);
  return {handle != INVALID_HANDLE_VALUE ? handle : nullptr, CloseHandle};
}

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

OwnedFile reader_of(HANDLE handle) {
  const int number = _open_osfhandle(reinterpret_cast<std::intptr_t>(handle), _O_RDONLY);
  return platform::own(number >= 0 ? _fdopen(number, "rb") : nullptr);
}

/// A file that goes when it is closed. Null on failure.
Handle temporary_file() {
  wchar_t folder[MAX_PATH + 1], name[MAX_PATH + 1];
  if (GetTempPathW(MAX_PATH, folder) == 0 || GetTempFileNameW(folder, L"neu", 0, name) == 0)
    return {nullptr, CloseHandle};
  return open_handle(name, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
}

/// Only on PATH, where Windows would also look in the current folder. Empty if it is not there.
std::wstring find_program(std::string_view name) {
  const wchar_t* folders = _wgetenv(L"PATH");
  wchar_t path[MAX_PATH];
  if (folders == nullptr) return {};
  const DWORD size = SearchPathW(folders, wide(name).c_str(), L".exe", MAX_PATH, path, nullptr);
  return size < MAX_PATH ? std::wstring(path, size) : std::wstring();
}

/// A program gets one line, which it splits again. Backslashes count double before a quote.
std::string as_argument(std::string_view word) {
  std::string result = "\"";
  std::size_t backslashes = 0;
  for (const char character : word) {
    if (character == '"') result.append(backslashes + 1, '\\');
    backslashes = character == '\\' ? backslashes + 1 : 0;
    result += character;
  }
  return result.append(backslashes, '\\') + '"';
}

/// Whether the program succeeded. `stop` does not let it finish.
bool wait_for(std::intptr_t id, bool stop) {
  const Handle process(reinterpret_cast<HANDLE>(id), CloseHandle);
  if (stop) TerminateProcess(process.get(), 1);
  WaitForSingleObject(process.get(), INFINITE);
  DWORD status = 1;
  GetExitCodeProcess(process.get(), &status);
  return status == 0;
}

}  // namespace

namespace platform {

OwnedFile open(const std::string& path, Access access) {
  const int flags = access == Access::read    ? _O_RDONLY
                    : access == Access::write ? _O_WRONLY | _O_CREAT | _O_TRUNC
                                              : _O_WRONLY | _O_CREAT | _O_EXCL;
  const int number =
      _wopen(wide(path).c_str(), flags | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
  return own(number >= 0 ? _fdopen(number, access == Access::read ? "rb" : "wb") : nullptr);
}

FileStatus status_of_open(std::FILE* /*stream*/, const std::string& path) {
  return status_of(path);
}

OwnedFile open_bytes(std::string_view bytes) {
  OwnedFile copy = own(std::tmpfile());  // Windows has no fmemopen.
  if (!copy || std::fwrite(bytes.data(), 1, bytes.size(), copy.get()) != bytes.size())
    return own(nullptr);
  std::rewind(copy.get());
  return copy;
}

OwnedFile open_unnamed(const std::string& /*folder*/) { return own(nullptr); }
bool give_name(std::FILE* /*unnamed*/, const std::string& /*path*/) { return false; }

bool seek(std::FILE* stream, std::uint64_t position) {
  return _fseeki64(stream, static_cast<std::int64_t>(position), SEEK_SET) == 0;
}

bool sync(std::FILE* stream) { return _commit(_fileno(stream)) == 0; }
bool may_write(const std::string& path) { return _waccess(wide(path).c_str(), W_OK) == 0; }
int process_id() { return static_cast<int>(GetCurrentProcessId()); }
void prefer_large_pages(void* /*memory*/, std::size_t /*bytes*/) {}

}  // namespace platform

FileStatus status_of(const std::string& path) {
  if (const std::optional<FileStatus> lent = memory_status(path)) return *lent;
  // Without that flag a folder does not open.
  const Handle file = open_handle(wide(path), 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (!file) return {};
  BY_HANDLE_FILE_INFORMATION about;
  if (GetFileType(file.get()) != FILE_TYPE_DISK || !GetFileInformationByHandle(file.get(), &about))
    return {FileStatus::Kind::other};
  const bool is_folder = (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return {is_folder ? FileStatus::Kind::folder : FileStatus::Kind::file, about.dwVolumeSerialNumber,
          std::uint64_t{about.nFileIndexHigh} << 32 | about.nFileIndexLow,
          std::uint64_t{about.nFileSizeHigh} << 32 | about.nFileSizeLow};
}

bool Process::is_on_path(std::string_view program) { return !find_program(program).empty(); }

Process::Process(std::vector<std::string> arguments)
    : output_(platform::own(nullptr)), messages_(platform::own(nullptr)) {
  const std::string name = arguments[0];
  for (std::string& argument : arguments) argument = as_argument(argument);
  std::wstring line = wide(join(arguments, " "));

  // A program inherits every handle that is marked for it, so only one starts at a time.
  static std::mutex starting;
  const std::lock_guard lock(starting);
  HANDLE reading = nullptr, writing = nullptr;
  Handle errors = temporary_file();
  if (!errors || !CreatePipe(&reading, &writing, nullptr, 1 << 16))
    platform::fail_to("start", name, EIO);
  const Handle write_end(writing, CloseHandle);
  output_ = reader_of(reading);
  messages_ = reader_of(errors.release());
  if (!output_ || !messages_) platform::fail_to("start", name);

  STARTUPINFOW start{.cb = sizeof start,
                     .dwFlags = STARTF_USESTDHANDLES,
                     .hStdOutput = writing,
                     .hStdError = handle_of(messages_.get())};
  for (const HANDLE handle : {start.hStdOutput, start.hStdError})
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  PROCESS_INFORMATION started;
  const bool runs = CreateProcessW(find_program(name).c_str(), line.data(), nullptr, nullptr, TRUE,
                                   CREATE_NO_WINDOW, nullptr, nullptr, &start, &started);
  SetHandleInformation(start.hStdError, HANDLE_FLAG_INHERIT, 0);
  if (!runs) platform::fail_to("start", name, ENOEXEC);
  CloseHandle(started.hThread);
  id_ = reinterpret_cast<std::intptr_t>(started.hProcess);
}

Process::~Process() {
  if (id_ != 0) wait_for(id_, true);
}

bool Process::wait() { return id_ != 0 && wait_for(std::exchange(id_, 0), false); }

int usable_cores() {
  DWORD_PTR allowed = 0, all = 0;  // Both stay zero for a process on several groups of 64 cores.
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  if (allowed != all) return std::popcount(allowed);
  return static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

bool is_terminal(std::FILE* stream) {
  // A console shows UTF-8 and follows a progress bar's escape sequences only when asked to.
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) && SetConsoleOutputCP(CP_UTF8) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

}  // namespace neuma
#endif
