// Parallel work. Results must not depend on which thread runs a task, or on how many there are.
#pragma once

#include <neuma/base/function_ref.h>

#include <cstddef>

namespace neuma {

inline constexpr int most_threads = 256;

/// The threads that `with_workers` uses: what was set, else OMP_NUM_THREADS, else the usable cores.
int thread_count();
/// Zero restores the default.
void set_thread_count(int count);

/// Runs `body` on this thread, with workers standing by for each `parallel_for` in it. Within
/// another `with_workers`, or with one thread, it only calls `body`.
void with_workers(FunctionRef<void()> body);

/// Runs `task(0)` to `task(count - 1)`, shared with this thread's workers if it has any. It
/// allocates nothing. Within a task it is a plain loop. If tasks throw, the exception of the
/// lowest-numbered one is rethrown.
void parallel_for(std::size_t count, FunctionRef<void(std::size_t)> task);

/// How many threads a `parallel_for` from here would have.
int available_threads();

/// A `parallel_for` with workers of its own, for long tasks such as files.
inline void parallel_job(std::size_t count, FunctionRef<void(std::size_t)> task) {
  if (count == 1) return task(0);
  with_workers([&] { parallel_for(count, task); });
}

/// Calls `body(begin, end)` on consecutive ranges of at most `grain` that make up `count`.
template <class Body>
void parallel_ranges(std::size_t count, std::size_t grain, const Body& body) {
  if (count <= grain) return body(std::size_t{0}, count);
  parallel_for((count + grain - 1) / grain, [&](std::size_t i) {
    body(i * grain, (i + 1) * grain < count ? (i + 1) * grain : count);
  });
}

}  // namespace neuma
