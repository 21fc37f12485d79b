#pragma once

#include <neuma/nn/tensor.h>

namespace neuma::nn {

/// What `Points::compare` gives for two points a and b.
enum class Measure {
  dot,               // a . b
  squared_distance,  // |a - b|^2
  gaussian           // exp(-gamma |a - b|^2)
};

/// Points laid out to be compared with others sixteen at a time: the inner loop of the SVM, of
/// nearest neighbours and of clustering.
class Points {
 public:
  Points() = default;
  /// `x` is [points, dimensions].
  explicit Points(const Tensor& x);

  std::size_t size() const { return size_; }
  /// `size()` rounded up to a multiple of 16.
  std::size_t stride() const { return (size_ + 15) / 16 * 16; }
  /// Compares `count` rows with every point. `out` is [count, stride()]; its padding is finite.
  void compare(Measure measure, const float* rows, std::size_t count, float* out,
               float gamma = 0) const;
  /// The same for all rows of `x`, without padding. It uses this thread's workers.
  Tensor compare(Measure measure, const Tensor& x, float gamma = 0) const;

 private:
  std::size_t size_ = 0, dimensions_ = 0;
  Floats panels_;  // [stride / 16, dimensions, 16]
};

}  // namespace neuma::nn
