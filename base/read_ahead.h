// The files that a job is going through, for a reader that converts several faster than one.
//
//     ReadAhead ahead(paths);
//     parallel_for(paths.size(), [&](std::size_t i) { ahead.visit(i, [&] { read(paths[i]); }); });
//
// It may only save time: a file must give the same result whether or not it was converted ahead.
#pragma once

#include <neuma/base/function_ref.h>

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

class ReadAhead {
 public:
  /// The bytes that a group of files should yield, and that a converter may give up at.
  static constexpr std::size_t usual_yield = 48 << 20, most_yield = 2 * usual_yield;

  explicit ReadAhead(std::vector<std::string_view> paths)
      : paths_(std::move(paths)), is_claimed_(paths_.size()) {}

  /// Calls `read`, which is about to read file `i`.
  void visit(std::size_t i, FunctionRef<void()> read);

  /// Gives the bytes of each file, or nothing at all if one of them is in doubt.
  using Converter = FunctionRef<std::vector<std::string>(std::span<const std::string> paths)>;
  /// The bytes of the file that this thread is visiting, converted along with small ones of its
  /// kind before or after it. Empty if the caller must convert it alone.
  static std::string converted(const std::string& path, Converter convert);
  /// The bytes that wait for a visit.
  std::size_t kept_bytes();

 private:
  std::string convert_from(std::size_t first, Converter convert);
  /// The files from `first` on that are to be converted together.
  std::vector<std::string> claim_group(std::size_t first);

  std::vector<std::string_view> paths_;
  std::mutex mutex_;
  std::vector<bool> is_claimed_;  // A file is being read, or has been in a group.
  /// A place for each file of a group that has not been visited. Another thread may come to a file
  /// before its bytes are there, and then nobody would ever take them.
  std::map<std::size_t, std::string> kept_;
  double growth_ = 24;  // The yield of a byte, in the latest group; at first that of an MP3.
  std::size_t pause_ = 0, next_pause_ = 0;  // Files to leave alone, after a group has failed.
};

}  // namespace neuma
