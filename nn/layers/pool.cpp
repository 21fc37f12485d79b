#include <neuma/base/isa.h>
#include <neuma/nn/layers/pool.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// Where a training pass saves which step gave each maximum of the output at `y`.
float* argmax_of(const Pass& pass, const float* y) {
  return pass.training ? pass.saved + (y - pass.output.data) : nullptr;
}

/// Pools steps one at a time. For the mean, y moves 1/(k + 1) of the way to step k, so that it is
/// right after every step.
void pool_step(Pooling pooling, float* y, float* argmax, const float* x, std::uint64_t k,
               std::size_t channels) {
  const VectorKernels& kernel = kernels<VectorKernels>();
  if (k == 0) {
    copy(y, x, channels);
    if (argmax != nullptr) clear(argmax, channels);
  } else if (pooling == Pooling::max) {
    kernel.keep_larger(y, argmax, x, static_cast<float>(k), channels);
  } else {
    kernel.move_towards(y, x, 1 / static_cast<float>(k + 1), channels);
  }
}

/// Adds to dx, the gradient of step k of `count`, its share of the gradient of the output at `y`.
void pool_step_backward(Pooling pooling, const Pass& pass, const Backward& gradients,
                        const float* y, float* dx, std::size_t k, std::size_t count) {
  const float* const dy = gradients.output.data + (y - pass.output.data);
  const std::size_t channels = pass.output.channels;
  if (pooling == Pooling::max) {
    kernels<GradientKernels>().add_where(dx, dy, argmax_of(pass, y), static_cast<float>(k),
                                         channels);
  } else {
    kernels<VectorKernels>().add(dx, dx, dy, channels, 1 / static_cast<float>(count));
  }
}

/// Calls `visit(y, tap, x)` for each tap of each output of sample b.
template <class Visit>
void for_windows(const Patches& patches, const Values& y, const Values& x, std::size_t b,
                 const Visit& visit) {
  for (std::size_t t = 0; t < y.length(b); ++t) {
    for (std::size_t h = 0; h < y.spatial; ++h) {
      float* const output = y.at(b, t) + h * y.channels;
      patches.for_taps(x, b, t, h, [&](std::size_t k, float* input) { visit(output, k, input); });
    }
  }
}

}  // namespace

Window Pool::Settings::window(std::size_t axis) const {
  if (axis == 1 && dimensions == Dimensions::one) return {};
  return {static_cast<std::size_t>(width[axis]),
          static_cast<std::size_t>(stride[0] != 0 ? stride[axis] : width[axis])};
}

std::string_view Pool::kind() const {
  constexpr std::string_view names[][2] = {{"maxpool", "maxpool2d"}, {"avgpool", "avgpool2d"}};
  return names[static_cast<int>(settings.pooling)][static_cast<int>(settings.dimensions)];
}

void Pool::fields(Fields& fields) {
  fields.implied("pooling", settings.pooling);
  fields.implied("dimensions", settings.dimensions);
  fields.integers("width", settings.width);
  fields.integers("stride", settings.stride);
}

std::size_t Pool::output_time(std::size_t time) const {
  return settings.window(0).output_size(time);
}

Shape Pool::build(std::span<const Shape> inputs, std::vector<Parameter>& /*parameters*/) const {
  const Settings& s = settings;
  check_sizes("width", s.width, s.dimensions);
  if (s.stride.size() > 1 || s.stride[0] != 0) check_sizes("stride", s.stride, s.dimensions);
  return windowed_shape(inputs, s.dimensions, s.window(0), s.window(1));
}

Needs Pool::needs(const Pass& pass) const {
  return {.saved = pass.training ? pass.output.size() : 0,
          .state = Patches(pass, settings.window(0), settings.window(1)).state_size()};
}

void Pool::run(const Pass& pass, const Settings& s) {
  const Patches patches(pass, s.window(0), s.window(1));
  for_samples(pass.input(), [&](std::size_t b) {
    for_windows(patches, pass.output, pass.input(), b, [&](float* y, std::size_t k, float* x) {
      pool_step(s.pooling, y, argmax_of(pass, y), x, k, pass.output.channels);
    });
  });
  clear_padding(pass.output);
  patches.remember();
}

void Pool::backward(const Pass& pass, Backward& gradients) const {
  const Patches patches(pass, settings.window(0), settings.window(1));
  const Values& dx = gradients.input();
  for_samples(dx, [&](std::size_t b) {
    clear(dx.at(b, 0), dx.time * dx.step_size());
    for_windows(patches, pass.output, dx, b, [&](float* y, std::size_t k, float* sum) {
      if (sum != nullptr)
        pool_step_backward(settings.pooling, pass, gradients, y, sum, k, patches.taps());
    });
  });
}

Shape GlobalPool::build(std::span<const Shape> inputs,
                        std::vector<Parameter>& /*parameters*/) const {
  return {(one_input(inputs).is_sequence() ? inputs[0] : one_sequence(inputs)).back()};
}

Needs GlobalPool::needs(const Pass& pass) const {
  return {.saved = pass.training ? pass.output.size() : 0, .state = pass.output.size()};
}

void GlobalPool::run(const Pass& pass, const Settings& s) {
  const Values& x = pass.input();
  for_samples(x, [&](std::size_t b) {
    float* const y = pass.output.at(b, 0);
    float* const so_far = pass.state != nullptr ? pass.state + b * x.channels : y;
    clear(y, x.channels);
    for (std::size_t i = 0; i < x.length(b) * x.spatial; ++i) {
      pool_step(s.pooling, so_far, argmax_of(pass, y), x.at(b, 0) + i * x.channels,
                pass.position * x.spatial + i, x.channels);
    }
    copy(y, so_far, x.channels);
  });
}

void GlobalPool::backward(const Pass& pass, Backward& gradients) const {
  const Values& dx = gradients.input();
  for_samples(dx, [&](std::size_t b) {
    const std::size_t count = dx.length(b) * dx.spatial;
    clear(dx.at(b, 0), dx.time * dx.step_size());
    for (std::size_t i = 0; i < count; ++i) {
      pool_step_backward(settings.pooling, pass, gradients, pass.output.at(b, 0),
                         dx.at(b, 0) + i * dx.channels, i, count);
    }
  });
}

}  // namespace neuma::nn
