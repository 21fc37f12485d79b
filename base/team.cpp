#include <neuma/base/denormals.h>
#include <neuma/base/host.h>
#include <neuma/base/task_context.h>
#include <neuma/base/team.h>
#include <neuma/base/without_workers.h>

#include <thread>
#include <utility>

namespace neuma {
namespace {

thread_local Team* idle_team = nullptr;  // The team that this thread leads, between its jobs.
thread_local bool in_team = false;
std::atomic<int> teams = 0;  // In the whole process.
thread_local const void* context = nullptr;
std::atomic<int> contexts = 0;  // Likewise.
thread_local Host* thread_host = nullptr;
std::atomic<int> hosts = 0;

/// Without any team, this leaves thread-local memory alone: in a plug-in, its first use allocates.
bool has_idle_team() { return teams.load(std::memory_order_relaxed) > 0 && idle_team != nullptr; }

/// Waits for `done()`, briefly by spinning, then by yielding the core. False if it gave up.
template <class Condition>
bool wait_awake(const Condition& done) {
  constexpr int spins = 500;
  constexpr int yields = 500;
  for (int attempt = 0; attempt < spins + yields; ++attempt) {
    if (done()) return true;
    if (attempt >= spins) std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return false;
}

}  // namespace

bool Team::includes_this_thread() { return in_team; }

std::exception_ptr Team::lead(FunctionRef<void()> body) {
  std::exception_ptr failure;
  in_team = true;
  idle_team = this;
  ++teams;
  try {
    body();
  } catch (...) {
    failure = std::current_exception();
  }
  --teams;
  idle_team = nullptr;
  in_team = false;
  dismissed_ = true;
  ++jobs_posted_;
  wake_sleepers();
  return failure;
}

void Team::wait_until(FunctionRef<bool()> done) {
  if (wait_awake(done)) return;
  std::unique_lock lock(sleep_mutex_);
  ++sleepers_;
  // While the caller waits for a long task, its host can still tell that task to stop.
  while (thread_host != nullptr && !wake_up_.wait_for(lock, std::chrono::milliseconds(20), done)) {
    Team* const team = std::exchange(idle_team, nullptr);
    thread_host->should_stop();
    idle_team = team;
  }
  wake_up_.wait(lock, done);
  --sleepers_;
}

void Team::wake_sleepers() {
  if (sleepers_ == 0) return;
  // A sleeper holds the mutex from its last look at the condition until it really sleeps.
  const std::lock_guard lock(sleep_mutex_);
  wake_up_.notify_all();
}

void Team::serve(int member) {
  in_team = true;
  for (std::uint32_t seen = 0;;) {
    wait_until([&] { return jobs_posted_ != seen; });
    seen = jobs_posted_;
    if (dismissed_) break;
    work(member);
  }
  in_team = false;
}

void Team::run(std::size_t count, FunctionRef<void(std::size_t)> task) {
  task_ = &task;
  flush_denormals_ = FlushDenormals::is_on();
  context_ = task_context();
  host_ = thread_host;
  unfinished_.store(count, std::memory_order_relaxed);
  for (int member = 0; member < size_; ++member) {
    const auto boundary = [&](std::uint64_t m) { return (count * m + size_ - 1) / size_; };
    shares_[member].range.store(boundary(member) | boundary(member + 1) << 32,
                                std::memory_order_release);
  }
  ++jobs_posted_;
  wake_sleepers();

  work(0);
  wait_until([&] { return unfinished_ == 0; });
  if (failure_) {
    first_failed_ = SIZE_MAX;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void Team::work(int member) {
  std::size_t finished = 0;
  for (int offset = 0; offset < size_; ++offset) {
    std::atomic<std::uint64_t>& share = shares_[(member + offset) % size_].range;
    for (std::uint64_t range = share; (range & UINT32_MAX) < range >> 32;) {
      // The owner takes from the front, the others from the back.
      const std::uint64_t rest = offset == 0 ? range + 1 : range - (std::uint64_t{1} << 32);
      if (!share.compare_exchange_weak(range, rest)) continue;
      run_task(offset == 0 ? range & UINT32_MAX : rest >> 32);
      ++finished;
      range = rest;
    }
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) wake_sleepers();
}

void Team::run_task(std::size_t index) {
  if (index > first_failed_.load(std::memory_order_relaxed)) return;
  const FlushDenormals mode(flush_denormals_);
  const void* const own_context = std::exchange(context, context_);
  Host* const own_host = std::exchange(thread_host, host_);
  Team* const team = std::exchange(idle_team, nullptr);
  try {
    (*task_)(index);
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    if (index < first_failed_) {
      first_failed_ = index;
      failure_ = std::current_exception();
    }
  }
  idle_team = team;
  thread_host = own_host;
  context = own_context;
}

void parallel_for(std::size_t count, FunctionRef<void(std::size_t)> task) {
  if (has_idle_team() && count > 1 && count <= UINT32_MAX) return idle_team->run(count, task);
  for (std::size_t i = 0; i < count; ++i) task(i);
}

void without_workers(FunctionRef<void()> body) {
  struct Loan {
    Team* team = std::exchange(idle_team, nullptr);
    ~Loan() { idle_team = team; }
  } const loan;
  body();
}

int available_threads() { return has_idle_team() ? idle_team->size() : 1; }

const void* task_context() {
  return contexts.load(std::memory_order_relaxed) > 0 ? context : nullptr;
}

TaskContext::TaskContext(const void* value) : outer_(task_context()), changes_(value != outer_) {
  if (!changes_) return;
  ++contexts;
  context = value;
}

TaskContext::~TaskContext() {
  if (!changes_) return;
  context = outer_;
  --contexts;
}

Host* current_host() { return hosts.load(std::memory_order_relaxed) > 0 ? thread_host : nullptr; }

Host::Host() : outer_(std::exchange(thread_host, this)) { ++hosts; }

Host::~Host() {
  thread_host = outer_;
  --hosts;
}

}  // namespace neuma
