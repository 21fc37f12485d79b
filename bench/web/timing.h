// What the programs of `make web-bench` share. They run in Node, without Google Benchmark.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

namespace bench {

/// The genre MLP, with the batch and optimizer of its recipe.
inline constexpr int inputs = 768, units = 300, batch = 32;
inline constexpr float rate = 0.01F, momentum = 0.9F;

/// Evenly between `low` and `high`.
inline std::vector<float> random_floats(int count, float low, float high) {
  std::mt19937 random(count);
  std::uniform_real_distribution<float> between(low, high);
  std::vector<float> values(count);
  for (float& value : values) value = between(random);
  return values;
}

/// Prints the median time of `work`. By then the browser's engine has optimised what it runs.
template <class Work>
void print_median(const char* what, int runs, const Work& work) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times(runs);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    work();
    time = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::printf("%10.3f ms, the median of %d: %s\n", times[runs / 2], runs, what);
}

}  // namespace bench
