#include <neuma/base/error.h>
#include <neuma/base/spool.h>

#include <cerrno>
#include <cstring>

namespace neuma {

void Spool::add(std::span<const float> rows) {
  // Once there is a file, rows go to it while they are still in the cache.
  if (latest_.size() + rows.size() > (earlier_ ? 1 << 17 : 1 << 22) && !latest_.empty()) {
    if (!earlier_) earlier_.reset(std::tmpfile());
    if (!earlier_ ||
        std::fwrite(latest_.data(), sizeof(float), latest_.size(), earlier_.get()) <
            latest_.size() ||
        std::fflush(earlier_.get()) != 0)
      fail("a temporary file cannot be written: ", std::strerror(errno));
    latest_.clear();
  }
  latest_.insert(latest_.end(), rows.begin(), rows.end());
}

void Spool::drain(FunctionRef<void(std::span<const float>)> take) {
  if (const OwnedFile file = std::move(earlier_)) {
    std::rewind(file.get());
    std::vector<float> rows((1 + (1 << 17) / columns_) * columns_);
    while (const std::size_t count =
               std::fread(rows.data(), sizeof(float), rows.size(), file.get()))
      take({rows.data(), count});
    if (std::ferror(file.get()) != 0)
      fail("a temporary file cannot be read: ", std::strerror(errno));
  }
  take(std::vector(std::move(latest_)));
}

}  // namespace neuma
