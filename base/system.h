// All that neuma asks of the operating system. Errors name the path and the system's reason.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

#if defined(_WIN32)
inline constexpr std::string_view path_separators = "/\\";
#else
inline constexpr std::string_view path_separators = "/";
#endif

/// What a path leads to, after following links.
struct FileStatus {
  enum class Kind { missing, file, folder, other };
  Kind kind = Kind::missing;
  std::uint64_t device = 0, number = 0;  // Equal for all paths to one file.
  std::uint64_t size = 0;
};

FileStatus status_of(const std::string& path);
/// The names in a folder, in byte order.
std::vector<std::string> list_folder(const std::string& path);
/// Makes a folder and its missing parents.
void make_folder(const std::string& path);
/// Removes a file, if there is one.
void remove_file(const std::string& path);
std::string absolute_path(const std::string& path);

using OwnedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

class InputFile {
 public:
  explicit InputFile(const std::string& path);

  /// Fills `buffer`, or as much of it as the file still has. Returns the bytes read.
  std::size_t read(std::span<char> buffer);
  void seek(std::uint64_t position);
  /// Zero for a pipe.
  std::uint64_t size() const { return size_; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  OwnedFile stream_;
  std::uint64_t size_ = 0;
};

/// Writes under a temporary name, which `commit` changes to `path`. Until then, and after any
/// failure, an existing file is untouched. A device or a pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  /// Goes back to fill in a header.
  void seek(std::uint64_t position);
  void commit();

 private:
  std::string path_, target_, temporary_;
  OwnedFile stream_;
};

/// Another program, started without a shell, whose standard output is read.
class Process {
 public:
  static bool is_on_path(std::string_view program);

  /// `arguments[0]` is looked up on PATH.
  explicit Process(std::vector<std::string> arguments);
  /// Stops the program if it still runs.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// As `InputFile::read`.
  std::size_t read(std::span<char> buffer);

  struct Outcome {
    bool succeeded;
    std::string messages;  // The start of its standard error.
  };
  /// Waits for the end, once all output has been read.
  Outcome finish();

 private:
  /// Whether the program succeeded.
  bool wait();

  OwnedFile output_, messages_;
  std::intptr_t id_ = 0;
};

/// The cores that this process may use, within its container's CPU limit.
int usable_cores();
bool is_terminal(std::FILE* stream);
/// A clock for progress bars and checkpoints; its zero means nothing.
double seconds_now();

}  // namespace neuma
