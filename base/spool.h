#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/base/system.h>

namespace neuma {

/// Rows of floats that wait: in memory up to 16 MB, and past that in a temporary file with no name.
class Spool {
 public:
  explicit Spool(std::size_t columns) : columns_(columns) {}

  /// Any number of whole rows.
  void add(std::span<const float> rows);
  /// Hands all over in their order, many at a time, and forgets them.
  void drain(FunctionRef<void(std::span<const float> rows)> take);

 private:
  std::size_t columns_;
  std::vector<float> latest_;
  OwnedFile earlier_{nullptr, std::fclose};
};

}  // namespace neuma
