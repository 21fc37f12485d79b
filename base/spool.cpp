#include <neuma/base/error.h>
#include <neuma/base/spool.h>

#include <cerrno>
#include <cstring>

namespace neuma {

void Spool::add(std::span<const float> rows) {
  if (!rest_ && first_.size() + rows.size() <= 1 << 22)
    return void(first_.insert(first_.end(), rows.begin(), rows.end()));
  if (!rest_) rest_.reset(std::tmpfile());
  if (!rest_ || std::fwrite(rows.data(), sizeof(float), rows.size(), rest_.get()) < rows.size() ||
      std::fflush(rest_.get()) != 0)
    fail("its rows cannot wait in a temporary file: ", std::strerror(errno));
}

void Spool::drain(FunctionRef<void(std::span<const float>)> take) {
  std::vector<float> rows = std::move(first_);
  const Stream file = std::move(rest_);
  take(rows);
  if (!file) return;
  std::rewind(file.get());
  rows.resize((1 + (1 << 16) / columns_) * columns_);
  while (const std::size_t count = std::fread(rows.data(), sizeof(float), rows.size(), file.get()))
    take({rows.data(), count});
  if (std::ferror(file.get()) != 0) fail("a temporary file cannot be read: ", std::strerror(errno));
}

}  // namespace neuma
