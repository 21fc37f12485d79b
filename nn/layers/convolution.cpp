// With the taps of each window laid side by side in a row ("im2col"), a convolution is a dense
// layer on those rows, or one for each group.
#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/rows.h>
#include <neuma/nn/layers/samples.h>

namespace neuma::nn {
namespace {

/// Each filter has a channel to itself, so the products run along the channels.
bool is_depthwise(const Convolution::Settings& s, std::size_t channels) {
  return s.groups > 1 && s.groups == channels && s.groups == s.filters;
}

/// The rows of a pass: [groups, taps, channels of a group] for each output.
struct Columns : Patches {
  bool depthwise;
  std::size_t groups, channels, filters;  // The last two are one group's.
  std::size_t rows;

  Columns(const Pass& pass, const Convolution::Settings& s)
      : Patches(pass, s.window(0), s.window(1)),
        depthwise(is_depthwise(s, pass.input().channels)),
        groups(depthwise ? 1 : s.groups),
        channels(pass.input().channels / groups),
        filters(s.filters / groups),
        rows(pass.output.rows()) {}

  std::size_t depth() const { return taps() * channels; }
  Matrix at(float* memory) const { return row_major(memory, rows, groups * depth()); }
  Matrix inputs(Matrix all, std::size_t g) const { return all.some_columns(g * depth(), depth()); }
  Matrix outputs(Matrix all, std::size_t g) const { return all.some_columns(g * filters, filters); }
  template <class Float>
  MatrixOf<Float> weights(Float* all, std::size_t g) const {
    return packed(all + g * packed_size(depth(), filters), depth(), filters);
  }
  /// The columns that tap k has for group g, in the rows of one step.
  Matrix part(const Matrix& all, const Values& y, std::size_t step, std::size_t g,
              std::size_t k) const {
    return row_major(all.row(step * y.spatial) + g * depth() + k * channels, y.spatial, channels,
                     all.row_step);
  }
  /// Depthwise: tap k of each row, and its weights as a row that stands for all.
  Matrix tap(Matrix all, std::size_t k) const { return all.some_columns(k * channels, channels); }
  template <class Float>
  MatrixOf<Float> tap_weights(Float* all, std::size_t k) const {
    return {all + k * panel_width, rows, channels, 0, taps() * panel_width};
  }
};

void im2col(const Pass& pass, const Columns& c, Matrix windows) {
  const Values& y = pass.output;
  const std::size_t steps = y.batch * y.time;
  const auto copy_some = kernels<RowKernels>().copy;
  const auto fill = [&](std::size_t b, std::size_t t) {
    if (const float* const whole = c.groups == 1 ? c.in_one_piece(b, t) : nullptr)
      return copy(windows.row(b * y.time + t), whole, windows.columns);
    if (y.spatial > 1)
      clear(windows.row((b * y.time + t) * y.spatial), y.spatial * windows.columns);
    c.for_taps(pass.input(), b, t, [&](std::size_t k, const Reach& reach) {
      for (std::size_t g = 0; g < c.groups; ++g) {
        const Matrix to = c.part(windows, y, b * y.time + t, g, k);
        if (reach.x.rows > 0) {
          copy_some(reach.of(to), reach.x.some_columns(g * c.channels, c.channels));
        } else if (y.spatial == 1) {
          clear(to.data, c.channels);
        }
      }
    });
  };
  if (steps == 1) return fill(0, 0);
  parallel_ranges(steps, task_floats / (y.spatial * windows.columns) + 1,
                  [&](std::size_t begin, std::size_t end) {
                    for (std::size_t i = begin; i < end; ++i) fill(i / y.time, i % y.time);
                  });
}

/// Each step gathers its gradient from all the windows that it was in.
void col2im(const Values& dx, const Values& y, const Columns& c, Matrix d_windows) {
  const auto add_some = kernels<RowGradientKernels>().add;
  for_samples(dx, [&](std::size_t b) {
    clear(dx.at(b, 0), dx.time * dx.step_size());
    for (std::size_t t = 0; t < y.length(b); ++t) {
      c.for_taps(dx, b, t, [&](std::size_t k, const Reach& reach) {
        for (std::size_t g = 0; g < c.groups && reach.x.rows > 0; ++g) {
          add_some(reach.x.some_columns(g * c.channels, c.channels),
                   reach.of(c.part(d_windows, y, b * y.time + t, g, k)), 1, nullptr, 0);
        }
      });
    }
  });
}

}  // namespace

Window Convolution::Settings::window(std::size_t axis) const {
  if (axis == 1 && dimensions == Dimensions::one) return {};
  const auto size = [&](const Integers& sizes) { return static_cast<std::size_t>(sizes[axis]); };
  return {size(width), size(stride), size(dilation),
          axis == 1 && padding == Padding::causal ? Padding::same : padding, transposed};
}

std::string_view Convolution::kind() const {
  if (settings.dimensions == Dimensions::one) return settings.transposed ? "convtranspose" : "conv";
  return settings.transposed ? "convtranspose2d" : "conv2d";
}

void Convolution::fields(Fields& fields) {
  fields.implied("dimensions", settings.dimensions);
  fields.implied("transposed", settings.transposed);
  fields.count("filters", settings.filters);
  fields.integers("width", settings.width);
  fields.integers("stride", settings.stride);
  fields.integers("dilation", settings.dilation);
  fields.choice("padding", settings.padding, {"same", "valid", "causal"});
  fields.optional_count("groups", settings.groups);
}

std::size_t Convolution::output_time(std::size_t time) const {
  return settings.window(0).output_size(time);
}

bool Convolution::is_causal() const {
  if (settings.transposed) return settings.padding == Padding::causal;
  return settings.padding != Padding::same || settings.width[0] == 1;
}

Shape Convolution::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  const Settings& s = settings;
  check_size("filters", s.filters);
  check_sizes("width", s.width, s.dimensions);
  check_sizes("stride", s.stride, s.dimensions);
  check_sizes("dilation", s.dilation, s.dimensions);
  check_size("groups", s.groups);
  const Shape output = windowed_shape(inputs, s.dimensions, s.window(0), s.window(1));
  const std::size_t channels = output.back();
  if (channels % s.groups != 0 || s.filters % s.groups != 0)
    fail(s.groups, " groups do not divide both ", channels, " channels and ", s.filters,
         " filters");

  const std::size_t sizes[] = {s.transposed ? channels : s.filters,
                               (s.transposed ? s.filters : channels) / s.groups, s.window(0).width,
                               s.window(1).width};
  declare_affine(parameters, "", Shape(std::span(sizes, output.rank() + 1)));
  parameters.back().shape = {s.filters};
  if (!is_depthwise(s, channels)) {
    parameters.end()[-2].groups = s.groups;
    parameters.end()[-2].transposed = s.transposed;
  }
  return output.with_back(s.filters);
}

Needs Convolution::needs(const Pass& pass) const {
  const Columns c(pass, settings);
  const std::size_t windows = Shape{c.rows, c.groups, c.depth()}.elements();
  return {.saved = windows, .scratch = windows, .state = c.state_size()};
}

void Convolution::run(const Pass& pass, const Settings& s) {
  const Columns c(pass, s);
  const Matrix windows = c.at(pass.saved), y = pass.output.matrix();
  im2col(pass, c, windows);
  c.remember();
  if (s.groups == 1) return affine(y, windows, pass.weights);
  if (c.depthwise) {
    copy_rows(y, every_row(pass.weights[1]));
    for (std::size_t k = 0; k < c.taps(); ++k)
      add_products(y, c.tap(windows, k), c.tap_weights(pass.weights[0], k));
    return;
  }
  for (std::size_t g = 0; g < c.groups; ++g) {
    const float* const own[] = {c.weights(pass.weights[0], g).data,
                                pass.weights[1] + g * c.filters};
    affine(c.outputs(y, g), c.inputs(windows, g), {own});
  }
}

void Convolution::backward(const Pass& pass, Backward& gradients) const {
  const Columns c(pass, settings);
  const Values& dx = gradients.input();
  const Matrix windows = c.at(pass.saved), dy = gradients.output.matrix();
  const Matrix d_windows = c.at(gradients.scratch);
  if (settings.groups == 1) {
    affine_backward(pass, gradients, 0, windows, dy, dx.data != nullptr ? d_windows.data : nullptr);
  } else if (c.depthwise) {
    clear(d_windows.data, d_windows.rows * d_windows.columns);
    add_column_sums(gradients.gradient(1), dy);
    for (std::size_t k = 0; k < c.taps(); ++k) {
      add_products(c.tap(d_windows, k), dy, c.tap_weights(pass.weights[0], k));
      add_products(c.tap_weights(gradients.gradient(0), k), dy, c.tap(windows, k));
    }
  } else {
    for (std::size_t g = 0; g < c.groups; ++g) {
      const Matrix dw = c.weights(gradients.gradient(0), g);
      multiply_by_transposed(c.inputs(d_windows, g), c.outputs(dy, g),
                             c.weights(pass.weights[0], g));
      multiply_transposed(dw, c.inputs(windows, g), c.outputs(dy, g), dw,
                          gradients.gradient(1) + g * c.filters);
    }
  }
  if (dx.data != nullptr) col2im(dx, gradients.output, c, d_windows);
}

}  // namespace neuma::nn
