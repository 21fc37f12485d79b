// The kernels of winograd.cpp.
#pragma once

#include <cstddef>

namespace neuma::nn {

/// Up to four runs of floats. One that is null reads as zeros, and is not written.
struct Rows {
  float* row[4];
};

using Mix = void (*)(const Rows& to, const Rows& from, std::size_t count);

struct Mixes {
  Mix steps, taps, products;
  /// Their transposes. The first two add to what is there.
  Mix steps_backward, taps_backward, products_backward;
};

}  // namespace neuma::nn
