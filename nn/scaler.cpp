#include <neuma/base/error.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/scaler.h>

namespace neuma::nn {

void Scaler::check(std::size_t channels) const {
  if (mean.size() != deviation.size() || (!empty() && mean.size() != channels)) {
    fail("the scaler has ", counted(mean.size(), "mean"), " and ",
         counted(deviation.size(), "deviation"), " for ", counted(channels, "channel"));
  }
}

void Scaler::apply(std::span<const float> x, float* y) const {
  if (empty()) return copy(y, x.data(), x.size());
  const std::size_t rows = x.size() / mean.size();
  standardize(row_major(y, rows, mean.size()), row_major(x.data(), rows, mean.size()), mean.data(),
              deviation.data());
}

}  // namespace neuma::nn
