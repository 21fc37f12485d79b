#include <neuma/base/error.h>
#include <neuma/nn/scaler.h>

namespace neuma::nn {

void Scaler::apply(std::span<const float> x, float* y) const {
  const std::size_t n = mean.size();
  for (std::size_t i = 0; i < x.size(); ++i)
    y[i] = n == 0 ? x[i] : (x[i] - mean[i % n]) / deviation[i % n];
}

}  // namespace neuma::nn
