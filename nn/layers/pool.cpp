#include <neuma/base/isa.h>
#include <neuma/nn/layers/pool.h>
#include <neuma/nn/layers/rows.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// Where a training pass saves which step gave each maximum of the output at `y`.
float* argmax_of(const Pass& pass, const float* y) {
  return pass.training ? pass.saved + (y - pass.output.data) : nullptr;
}

/// Pools steps one at a time. For the mean, y moves 1/(k + 1) of the way to step k, so that it is
/// right after every step.
void pool_step(Pooling pooling, const Matrix& y, float* argmax, const ConstMatrix& x,
               std::uint64_t k) {
  const RowKernels& kernel = kernels<RowKernels>();
  if (k == 0) {
    kernel.copy(y, x);
    if (argmax != nullptr) clear(argmax, y.rows * y.columns);
  } else if (pooling == Pooling::max) {
    kernel.keep_larger(y, argmax, x, static_cast<float>(k));
  } else {
    kernel.move_towards(y, x, 1 / static_cast<float>(k + 1));
  }
}

/// Adds to dx, the gradient of step k of `count`, its share of the gradient of the outputs at `y`.
void pool_step_backward(Pooling pooling, const Pass& pass, const Backward& gradients,
                        const float* y, const Matrix& dx, std::size_t k, std::size_t count) {
  const Matrix dy = row_major(gradients.output.data + (y - pass.output.data), dx.rows, dx.columns);
  const bool is_max = pooling == Pooling::max;
  kernels<RowGradientKernels>().add(dx, dy, is_max ? 1 : 1 / static_cast<float>(count),
                                    is_max ? argmax_of(pass, y) : nullptr, static_cast<float>(k));
}

/// Calls `visit(y, tap, x)` for each tap of each step of sample b's output. Windows are whole, so x
/// has a row for each of y's, or none at all.
template <class Visit>
void for_windows(const Patches& patches, const Values& y, const Values& x, std::size_t b,
                 const Visit& visit) {
  for (std::size_t t = 0; t < y.length(b); ++t) {
    const Matrix outputs = row_major(y.at(b, t), y.spatial, y.channels);
    patches.for_taps(x, b, t,
                     [&](std::size_t k, const Reach& reach) { visit(outputs, k, reach.x); });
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
    for_windows(patches, pass.output, pass.input(), b,
                [&](const Matrix& y, std::size_t k, const Matrix& x) {
                  pool_step(s.pooling, y, argmax_of(pass, y.data), x, k);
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
    for_windows(
        patches, pass.output, dx, b, [&](const Matrix& y, std::size_t k, const Matrix& sum) {
          pool_step_backward(settings.pooling, pass, gradients, y.data, sum, k, patches.taps());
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
      pool_step(s.pooling, row_major(so_far, 1, x.channels), argmax_of(pass, y),
                every_row(x.at(b, 0) + i * x.channels), pass.position * x.spatial + i);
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
                         row_major(dx.at(b, 0) + i * dx.channels, 1, dx.channels), i, count);
    }
  });
}

}  // namespace neuma::nn
