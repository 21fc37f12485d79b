#pragma once

#include <cstddef>
#include <vector>

namespace neuma::nn {

/// Lays out buffers in one block of memory. Buffers that are never needed at the same moment share
/// it.
class ArenaPlan {
 public:
  /// Asks for `floats` from moment `first` to moment `last`, and returns the buffer's number.
  std::size_t request(std::size_t floats, std::size_t first, std::size_t last);
  /// Keeps a buffer until `last`, at least.
  void extend(std::size_t buffer, std::size_t last);
  /// Places the buffers, each at a multiple of 16 floats, and returns the floats needed in all.
  std::size_t place();
  std::size_t offset(std::size_t buffer) const { return buffers_[buffer].offset; }

 private:
  struct Buffer {
    std::size_t size, first, last, offset;
  };
  std::vector<Buffer> buffers_;
};

}  // namespace neuma::nn
