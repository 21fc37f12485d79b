#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/pool.h>

namespace neuma::nn {
namespace {

/// Adds to dx, the gradient of step k of `count`, its share of the gradient of the output at (b,
/// t).
void pool_step_backward(Pooling pooling, const Pass& pass, const Values& dy, std::size_t b,
                        std::size_t t, float* dx, std::size_t k, std::size_t count) {
  if (pooling == Pooling::max) {
    pass.kernels->vectors->add_where(dx, dy.at(b, t), sources_of(pass, pass.output.at(b, t)),
                                     static_cast<float>(k), dy.channels);
  } else {
    kernels<VectorKernels>().add(dx, dx, dy.at(b, t), dy.channels, 1 / static_cast<float>(count));
  }
}

}  // namespace

void Pool::fields(Fields& fields) {
  fields.count("width", width_);
  fields.count("stride", stride_);
}

Shape Pool::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  return windowed_shape(window(), one_sequence(inputs), inputs[0].back());
}

Needs Pool::needs(const Pass& pass) const {
  return {.saved = pass.training ? pass.output.size() : 0, .state = width_ * pass.output.channels};
}

void Pool::forward(const Pass& pass) const { pool_forward(pass, pooling_, window()); }

void Pool::backward(const Pass& pass, Backward& gradients) const {
  const Values& dx = gradients.input();
  for_samples(dx, [&](std::size_t b) {
    clear(dx.at(b, 0), dx.time * dx.channels);
    for (std::size_t t = 0; t < pass.output.length(b); ++t) {
      for (std::size_t k = 0; k < width_; ++k) {
        pool_step_backward(pooling_, pass, gradients.output, b, t, window().tap(dx, b, t, k), k,
                           width_);
      }
    }
  });
}

Shape GlobalPool::build(std::span<const Shape> inputs,
                        std::vector<Parameter>& /*parameters*/) const {
  return {one_sequence(inputs).back()};
}

Needs GlobalPool::needs(const Pass& pass) const {
  return {.saved = pass.training ? pass.output.size() : 0, .state = pass.output.channels};
}

void GlobalPool::forward(const Pass& pass) const { global_pool_forward(pass, pooling_); }

void GlobalPool::backward(const Pass& pass, Backward& gradients) const {
  const Values& dx = gradients.input();
  for_samples(dx, [&](std::size_t b) {
    clear(dx.at(b, 0), dx.time * dx.channels);
    for (std::size_t t = 0; t < dx.length(b); ++t) {
      pool_step_backward(pooling_, pass, gradients.output, b, 0, dx.at(b, t), t, dx.length(b));
    }
  });
}

}  // namespace neuma::nn
