// Walks over the samples of a batch, and along the axes of one.
#pragma once

#include <neuma/base/threads.h>
#include <neuma/nn/layer.h>

namespace neuma::nn {

/// Calls `visit(b)` for each sample of `x`, on all threads.
template <class Visit>
void for_samples(const Values& x, const Visit& visit) {
  parallel_ranges(x.batch, task_floats / (x.time * x.step_size() + 1) + 1,
                  [&](std::size_t begin, std::size_t end) {
                    for (std::size_t b = begin; b < end; ++b) visit(b);
                  });
}

/// The shape of sample b, without its padding.
inline Shape shape_of(const Values& x, std::size_t b) {
  return x.shape->is_sequence() ? x.shape->with(0, x.length(b)) : *x.shape;
}

/// A sample as [outer, size, inner], around one axis. The axis -1 is the last.
struct AroundAxis {
  std::size_t outer = 1, size = 1, inner = 1;

  AroundAxis(const Shape& shape, int axis) {
    const std::size_t middle = axis < 0 ? shape.rank() - 1 : axis;
    for (std::size_t a = 0; a < shape.rank(); ++a)
      (a < middle ? outer : a == middle ? size : inner) *= shape[a];
  }
};

/// For `build`: the number of an axis of `shape`, counted from 0.
std::size_t checked_axis(const Shape& shape, int axis);

}  // namespace neuma::nn
