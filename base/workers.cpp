// Starts a team's threads. This is the only file that uses OpenMP. The library has it compiled
// without, so that a host needs no OpenMP runtime; our own programs link a copy that has it.
#include <neuma/base/error.h>
#include <neuma/base/host.h>
#include <neuma/base/system.h>
#include <neuma/base/team.h>
#include <neuma/base/text.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace neuma {
namespace {

std::atomic<int> chosen_count = 0;

int default_count() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const std::string first = split(variable != nullptr ? variable : "", ',').front();
  const std::int64_t asked = parse_integer(trim(first)).value_or(0);
  return static_cast<int>(std::min<std::int64_t>(asked > 0 ? asked : usable_cores(), most_threads));
}

/// OpenMP ends the process if it cannot start a thread, as under a cap on memory.
void check_room_for(int size) {
  static std::atomic<int> largest = 1;
  if (size <= largest) return;
  std::vector<std::thread> trials;
  trials.reserve(size);
  try {
    while (std::ssize(trials) < size - 1) trials.emplace_back([] {});
    largest = size;
  } catch (const std::system_error&) {
    // Reported below, once the others have been joined.
  }
  for (std::thread& trial : trials) trial.join();
  if (std::ssize(trials) < size - 1)
    fail("the limits on memory or processes leave no room for ", size, " threads; use fewer");
}

}  // namespace

int thread_count() {
  static const int by_default = default_count();
  const Host* const host = current_host();
  const int chosen = host != nullptr && host->threads > 0 ? host->threads : chosen_count.load();
  return chosen > 0 ? chosen : by_default;
}

void set_thread_count(int count) { chosen_count = std::min(count, most_threads); }

void with_workers(FunctionRef<void()> body) {
  const int size = thread_count();
  if (size == 1 || Team::includes_this_thread()) return body();
  check_room_for(size);
  Team team(size);
  std::exception_ptr failure;
#if defined(_OPENMP)
#pragma omp parallel num_threads(size)
  if (omp_get_thread_num() == 0) {
    failure = team.lead(body);
  } else {
    team.serve(omp_get_thread_num());
  }
#else
  std::vector<std::thread> workers;
  failure = team.lead([&] {
    for (int member = 1; member < size; ++member) workers.emplace_back(&Team::serve, &team, member);
    body();
  });
  for (std::thread& worker : workers) worker.join();
#endif
  if (failure) std::rethrow_exception(failure);
}

}  // namespace neuma
