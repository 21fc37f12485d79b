// What a program lends to one piece of the library's work: files that lie in its memory, a number
// of threads, and a way to stop. They hold on its thread, and in the tasks that this shares.
#pragma once

#include <neuma/base/system.h>

#include <exception>
#include <map>
#include <optional>

namespace neuma {

/// It stands in for the file of its name, wherever the library takes a path.
struct MemoryFile {
  std::string_view bytes;

  /// Of an array or of sound. `bytes` is then only the signature of a .npy or WAV file.
  std::string_view items;
  std::string type;                // As NumPy spells it: "<f4". Empty for a plain file.
  std::vector<std::size_t> shape;  // Of sound, [frames, channels].
  std::optional<int> rate;         // Of sound.

  bool is_output = false;  // It takes what is written, as a device would.
  std::string written;
  std::size_t position = 0;
  bool is_committed = false;

  /// In place of a .wav file. The samples are interleaved, with full scale at -1 and 1.
  static MemoryFile of_samples(std::span<const float> samples, int rate, int channels = 1);
};

class Host {
 public:
  /// Takes effect on this thread, until it is destroyed.
  Host();
  virtual ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  /// Any thread may ask.
  virtual bool should_stop() { return false; }

  std::map<std::string, MemoryFile> files;  // Names such as "a/b.wav" make folders.
  int threads = 0;                          // 0 leaves `thread_count` as it is.

 private:
  Host* outer_;
};

/// Null outside any.
Host* current_host();

/// All three give nothing for a path that the host has not lent.
MemoryFile* memory_file(const std::string& path);
std::optional<FileStatus> memory_status(const std::string& path);
std::vector<std::string> list_memory_folder(const std::string& path);

/// No `Error`, which would be taken for the fault of one input.
struct Stopped : std::exception {
  const char* what() const noexcept override { return "stopped"; }
};

/// For long loops: throws `Stopped` if the host asks for that.
void check_stop();

}  // namespace neuma
