#include <neuma/base/denormals.h>
#include <neuma/base/threads.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <chrono>
#include <thread>

using namespace neuma;

TEST_CASE("every task runs once, at any thread count and when nested") {
  for (const int threads : {1, 2, 5}) {
    std::vector<int> runs(37 * 3);
    test::with_threads(threads, [&] {
      with_workers([&] {
        for (int job = 0; job < 200; ++job) {
          parallel_for(37, [&](std::size_t i) {
            parallel_job(3, [&](std::size_t j) { ++runs[3 * i + j]; });
          });
        }
      });
    });
    CHECK(std::count(runs.begin(), runs.end(), 200) == 37 * 3);
  }
}

TEST_CASE("a leader and workers that have gone to sleep wake up") {
  const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
  std::vector<int> runs(4);
  test::with_threads(3, [&] {
    for (int team = 0; team < 10; ++team) {
      with_workers([&] {
        pause();
        parallel_for(runs.size(), [&](std::size_t i) {
          for (std::size_t n = 0; n < i; ++n) pause();
          ++runs[i];
        });
        pause();
      });
    }
  });
  CHECK(std::count(runs.begin(), runs.end(), 10) == 4);
}

TEST_CASE("the first failing task's error reaches the caller") {
  test::with_threads(4, [] {
    CHECK(test::fails_with("task 7", [] {
      parallel_job(100, [](std::size_t i) {
        if (i >= 7) fail("task ", i, '.');
      });
    }));
  });
}

TEST_CASE("workers follow the caller's treatment of denormals, and the mode is restored") {
  std::vector<float> products(64, 1);
  test::with_threads(3, [&] {
    with_workers([&] {
      const FlushDenormals flush;
      parallel_for(products.size(), [&](std::size_t i) {
        const volatile float tiny = 1e-30F;
        products[i] = tiny * 1e-10F;
      });
    });
  });
  CHECK(std::count(products.begin(), products.end(), 0.0F) == 64);
  CHECK_FALSE(FlushDenormals::is_on());
}
