#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/base/system.h>

namespace neuma {

/// Rows of floats that wait: up to 16 MB in memory, and the rest in a temporary file with no name.
class Spool {
 public:
  explicit Spool(std::size_t columns) : columns_(columns) {}

  /// Any number of whole rows.
  void add(std::span<const float> rows);
  /// Hands all over in their order, many at a time, and forgets them.
  void drain(FunctionRef<void(std::span<const float> rows)> take);

 private:
  std::size_t columns_;
  std::vector<float> first_;
  Stream rest_{nullptr, std::fclose};
};

}  // namespace neuma
