#include <neuma/base/denormals.h>
#include <neuma/base/threads.h>
#include <neuma/tests/support/support.h>

#include <algorithm>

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
