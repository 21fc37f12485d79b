// What system.cpp needs from system_posix.cpp or system_windows.cpp. Failures set errno.
#pragma once

#include <neuma/base/system.h>

#include <cerrno>

namespace neuma::platform {

[[noreturn]] void fail_to(std::string_view action, std::string_view path, int code = errno);
inline OwnedFile own(std::FILE* stream) { return {stream, std::fclose}; }

enum class Access { read, write, create };  // `create` fails if there is such a file.

/// Binary, and closed in other programs that this one starts. Null on failure.
OwnedFile open(const std::string& path, Access access);
/// As `status_of(path)`, but quicker where the system can ask the open file.
FileStatus status_of_open(std::FILE* stream, const std::string& path);
/// Reads bytes that must outlive it.
OwnedFile open_bytes(std::string_view bytes);
/// A file to write that has no name yet, and so vanishes if the program is killed. Null where the
/// system has no such files.
OwnedFile open_unnamed(const std::string& folder);
bool give_name(std::FILE* unnamed, const std::string& path);
bool seek(std::FILE* stream, std::uint64_t position);
/// Waits until the bytes are on the disk.
bool sync(std::FILE* stream);
bool may_write(const std::string& path);
int process_id();
/// A hint, which a system may ignore.
void prefer_large_pages(void* memory, std::size_t bytes);

}  // namespace neuma::platform
