// What every test file includes.
#pragma once

#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <neuma/base/error.h>
#include <neuma/base/function_ref.h>

#include <doctest/doctest.h>

#include <ostream>
#include <span>
#include <string>
#include <vector>

namespace neuma::test {

/// A fresh folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;
  /// Writes a file, with any folders above it, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::string path_;
};

/// Whether `work` throws an `Error` whose message contains `words`. If not, logs what happened.
bool fails_with(std::string_view words, FunctionRef<void()> work);
/// Runs `work` under each instruction set that this CPU has.
void for_each_isa(FunctionRef<void()> work);
/// Runs `work` with this many threads.
void with_threads(int count, FunctionRef<void()> work);
/// How often `work` calls operator new, on any thread.
std::size_t allocations_in(FunctionRef<void()> work);

/// Uniform in [-1, 1).
std::vector<float> random_floats(std::size_t count, std::uint64_t seed);
/// The largest absolute difference. Infinite if the sizes differ or a value is NaN.
double largest_difference(std::span<const float> a, std::span<const float> b);

}  // namespace neuma::test
