#include <neuma/base/threads.h>
#include <neuma/nn/classic/bins.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

std::vector<BinnedFeatures::Bin> choose_bins(std::vector<float> values) {
  std::sort(values.begin(), values.end());
  std::size_t distinct = 1;
  for (std::size_t i = 1; i < values.size(); ++i) distinct += values[i] != values[i - 1] ? 1 : 0;
  std::vector<BinnedFeatures::Bin> bins;
  for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    // What is left is shared anew each time, so a very common value wastes no bins.
    const std::size_t spare = BinnedFeatures::most_bins - bins.size();
    const std::size_t share = distinct <= spare ? 1 : (values.size() - begin + spare - 1) / spare;
    while (end < values.size() && (end < begin + share || values[end] == values[end - 1])) {
      distinct -= end == begin || values[end] != values[end - 1] ? 1 : 0;
      ++end;
    }
    bins.push_back({values[begin] + 0.0F, values[end - 1] + 0.0F});  // -0 becomes 0.
  }
  return bins;
}

}  // namespace

BinnedFeatures::BinnedFeatures(const Tensor& x)
    : rows(x.rows()), numbers(x.size()), bins(x.columns()) {
  parallel_job(x.columns(), [&](std::size_t feature) {
    std::vector<float> values(rows);
    for (std::size_t i = 0; i < rows; ++i) values[i] = x(i, feature);
    bins[feature] = choose_bins(values);
    std::vector<float> tops(BinnedFeatures::most_bins, INFINITY);
    for (std::size_t b = 0; b < bins[feature].size(); ++b) tops[b] = bins[feature][b].most;
    for (std::size_t i = 0; i < rows; ++i) {
      std::size_t bin = 0;
      for (std::size_t step = BinnedFeatures::most_bins / 2; step > 0; step /= 2) {
        bin += step * static_cast<std::size_t>(tops[bin + step - 1] < values[i]);
      }
      numbers[feature * rows + i] = bin;
    }
  });
}

float BinnedFeatures::threshold(std::size_t feature, std::size_t lower_bin,
                                std::size_t upper_bin) const {
  const float below = bins[feature][lower_bin].most;
  const float above = bins[feature][upper_bin].least;
  const float halfway = below / 2 + above / 2;
  return halfway >= below && halfway < above ? halfway : below;
}

}  // namespace neuma::nn
