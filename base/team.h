// How a caller shares tasks with its workers. Only team.cpp and workers.cpp include this.
#pragma once

#include <neuma/base/threads.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>

namespace neuma {

class Host;

/// Each thread starts on its own share of a job, so it meets the same weights in its cache at every
/// step, and then claims what is left of the others'. The caller waits only for claimed tasks: a
/// worker that the system has put aside holds nobody up.
class Team {
 public:
  explicit Team(int size) : size_(size) {}

  /// The caller's side: runs `body` with this team at hand, then dismisses the workers.
  std::exception_ptr lead(FunctionRef<void()> body);
  /// The side of workers 1 to size - 1: runs tasks until dismissed.
  void serve(int member);
  void run(std::size_t count, FunctionRef<void(std::size_t)> task);
  int size() const { return size_; }

  /// Whether this thread already leads or serves a team.
  static bool includes_this_thread();

 private:
  void work(int member);
  void run_task(std::size_t index);
  // Not std::atomic's wait: on systems without futexes, that of GCC 12 can miss a notification.
  void wait_until(FunctionRef<bool()> done);
  void wake_sleepers();

  /// Unclaimed tasks: the first in the low half, the end in the high half.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> range = 0;
  };

  Share shares_[most_threads];
  alignas(64) std::atomic<std::uint32_t> jobs_posted_ = 0;
  std::atomic<bool> dismissed_ = false;
  const FunctionRef<void(std::size_t)>* task_ = nullptr;
  bool flush_denormals_ = false;
  const void* context_ = nullptr;
  Host* host_ = nullptr;
  int size_;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;
  alignas(64) std::atomic<std::size_t> first_failed_ = SIZE_MAX;
  std::atomic<int> sleepers_ = 0;
  std::mutex sleep_mutex_;
  std::condition_variable wake_up_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace neuma
