// A transposed convolution's windows are mostly the zeros between its stretched steps. Here each
// tap instead takes the input as it is, and adds x W[tap] to the outputs that it reaches. Each
// output gets the same terms in the same order, so the bits are those of the plain sum.
#include <neuma/base/isa.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/rows.h>
#include <neuma/nn/layers/samples.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {
namespace {

struct TransposedTaps : Convolution {
  explicit TransposedTaps(const Convolution& layer) : Convolution(layer) {}

  std::size_t taps() const { return settings.window(0).width * settings.window(1).width; }
  /// A row for each of the input's, which stands for the output that a tap takes it to.
  Matrix reached(const Pass& pass) const {
    return row_major(pass.saved, pass.input().rows(), settings.filters);
  }
  template <class Float>
  MatrixOf<Float> of_tap(Float* weights, std::size_t tap, std::size_t channels) const {
    return packed(weights, taps() * channels, settings.filters).some_rows(tap * channels, channels);
  }

  /// Copies y's rows to those of `reached`, with zeros where the tap reaches none, or `back`.
  void exchange(const Pass& pass, const Values& y, std::size_t tap, bool back) const {
    const Values& x = pass.input();
    const Window along = settings.window(0), across = settings.window(1);
    const Window::Run heights = across.run(tap % across.width, x.spatial, y.spatial);
    const auto copy_some = kernels<RowKernels>().copy;
    for_samples(y, [&](std::size_t b) {
      const Window::Run steps = along.run(tap / across.width, x.length(b), y.length(b));
      const Matrix sample = reached(pass).some_rows(b * x.time * x.spatial, x.time * x.spatial);
      if (!back) clear(sample.data, sample.rows * sample.columns);
      for (std::size_t n = 0; n < steps.count; ++n) {
        const Matrix own =
            sample.some_rows((steps.first + n) * x.spatial + heights.first, heights.count);
        const Matrix outputs = row_major(y.at(b, steps.first_stretched + n * along.stride) +
                                             heights.first_stretched * y.channels,
                                         heights.count, y.channels, across.stride * y.channels);
        back ? copy_some(outputs, own) : copy_some(own, outputs);
      }
    });
  }

  Needs needs(const Pass& pass) const override {
    return {.saved = pass.input().rows() * settings.filters};
  }

  void forward(const Pass& pass) const override {
    const Matrix x = pass.input().matrix(), sums = reached(pass);
    copy_rows(pass.output.matrix(), every_row(pass.weights[1]));
    for (std::size_t tap = 0; tap < taps(); ++tap) {
      exchange(pass, pass.output, tap, false);
      multiply(sums, x, of_tap(pass.weights[0], tap, x.columns), sums);
      exchange(pass, pass.output, tap, true);
    }
  }
};

struct TrainedTransposedTaps final : TransposedTaps, Differentiable {
  using TransposedTaps::TransposedTaps;

  void backward(const Pass& pass, Backward& gradients) const override {
    const Matrix x = pass.input().matrix(), dx = gradients.input().matrix(), dy = reached(pass);
    add_column_sums(gradients.gradient(1), gradients.output.matrix());
    for (std::size_t tap = 0; tap < taps(); ++tap) {
      exchange(pass, gradients.output, tap, false);
      const Matrix dw = of_tap(gradients.gradient(0), tap, x.columns);
      multiply_transposed(dw, x, dy, dw);
      if (dx.data == nullptr) continue;
      multiply_by_transposed(dx, dy, of_tap(pass.weights[0], tap, x.columns),
                             tap > 0 ? dx : Matrix());
    }
  }
};

template <class Taps>
void take_taps(Draft& draft) {
  if (draft.purpose.stream) return;
  for (Draft::Node& node : draft.nodes) {
    const Convolution* layer = node.layer.as<Convolution>();
    if (layer == nullptr || !node.built_in) continue;
    const Convolution::Settings& s = layer->settings;
    if (s.transposed && s.groups == 1 && s.window(0).stride * s.window(1).stride > 1) {
      node.layer = Taps(*layer);
      node.built_in = false;
    }
  }
}

}  // namespace

void take_transposed_taps(Draft& draft) { take_taps<TransposedTaps>(draft); }
void train_transposed_taps(Draft& draft) { take_taps<TrainedTransposedTaps>(draft); }

}  // namespace neuma::nn
