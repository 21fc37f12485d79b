#include <neuma/nn/arena.h>
#include <neuma/nn/kernels/matrix.h>

#include <algorithm>

namespace neuma::nn {

std::size_t ArenaPlan::request(std::size_t floats, std::size_t first, std::size_t last) {
  buffers_.push_back({round_up(floats), first, last, 0});
  return buffers_.size() - 1;
}

void ArenaPlan::extend(std::size_t buffer, std::size_t last) {
  buffers_[buffer].last = std::max(buffers_[buffer].last, last);
}

std::size_t ArenaPlan::place() {
  // Each buffer takes the lowest gap among those that it lives beside.
  std::vector<const Buffer*> by_offset;
  std::size_t total = 0;
  for (Buffer& buffer : buffers_) {
    for (const Buffer* other : by_offset) {
      if (other->last < buffer.first || buffer.last < other->first) continue;
      if (buffer.offset + buffer.size <= other->offset) break;
      buffer.offset = std::max(buffer.offset, other->offset + other->size);
    }
    const auto is_later = [&](const Buffer* other) { return other->offset > buffer.offset; };
    by_offset.insert(std::find_if(by_offset.begin(), by_offset.end(), is_later), &buffer);
    total = std::max(total, buffer.offset + buffer.size);
  }
  return total;
}

}  // namespace neuma::nn
