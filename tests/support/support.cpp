#include <neuma/base/files.h>
#include <neuma/base/isa.h>
#include <neuma/base/isa_extensions.h>
#include <neuma/base/random.h>
#include <neuma/base/system.h>
#include <neuma/base/threads.h>
#include <neuma/tests/support/support.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

namespace neuma::test {

TemporaryFolder::TemporaryFolder()
    : path_((std::filesystem::temp_directory_path() / "neuma-test-XXXXXX").string()) {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
}

TemporaryFolder::~TemporaryFolder() { std::filesystem::remove_all(path_); }

std::string TemporaryFolder::operator/(std::string_view name) const {
  return join_path(path_, name);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::string path = *this / name;
  make_folder(path.substr(0, path.rfind('/')));
  write_file(path, bytes);
  return path;
}

bool fails_with(std::string_view words, FunctionRef<void()> work) {
  std::string message = "no error";
  try {
    work();
  } catch (const Error& error) {
    message = error.what();
    if (message.find(words) != std::string::npos) return true;
  }
  MESSAGE(cat("expected an error with \"", words, "\", got: ", message));
  return false;
}

void for_each_isa(FunctionRef<void()> work) {
  const Isa before = active_isa();
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512, Isa::neon}) {
    if (!is_supported(isa)) continue;
    INFO("instruction set: ", std::string(name_of(isa)));
    use_isa(isa);
    work();
    if (isa != Isa::avx512 || !(has_extension(Extension::bf16) || has_extension(Extension::vnni)))
      continue;
    INFO("without its extensions");
    allow_extensions(false);
    work();
    allow_extensions(true);
  }
  use_isa(before);
}

void with_threads(int count, FunctionRef<void()> work) {
  INFO("threads: ", count);
  set_thread_count(count);
  work();
  set_thread_count(0);
}

std::vector<float> random_floats(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.uniform(-1, 1));
  return values;
}

double largest_difference(std::span<const float> a, std::span<const float> b) {
  if (a.size() != b.size()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = std::abs(double{a[i]} - b[i]);
    largest = std::isnan(difference) ? INFINITY : std::fmax(largest, difference);
  }
  return largest;
}

}  // namespace neuma::test
