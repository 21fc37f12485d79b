// A convolution of width 3 with four products for every two outputs, in place of six (Lavin and
// Gray, "Fast Algorithms for Convolutional Neural Networks"). Outputs t and t + 1 read the steps
// d0 to d3, and the taps are W0 to W2:
//
//     m0 = (d0 - d2) W0                    m1 = (d1 + d2) (W0 + W1 + W2) / 2
//     m3 = (d1 - d3) W2                    m2 = (d2 - d1) (W0 - W1 + W2) / 2
//
//     y[t] = m0 + m1 + m2                  y[t + 1] = m1 - m2 - m3
//
// So m_j = v_j U_j, where v mixes the steps, U mixes the taps, and y mixes the m. The backward pass
// applies the transposes of the three mixes. It rounds differently from the plain sum, so only
// training uses it: in inference, a sample's bits must not depend on its batch.
#include <neuma/base/isa.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/samples.h>
#include <neuma/nn/rewrites/rewrites.h>
#include <neuma/nn/rewrites/winograd_mixes.h>

#include <algorithm>

namespace neuma::nn {
namespace {

/// Four matrices of one size, one after another.
struct Four {
  Matrix first;
  std::size_t step;

  explicit Four(Matrix matrix)
      : first(matrix), step(packed_size(matrix.rows, matrix.columns) + panel_width) {}
  Matrix operator[](std::size_t j) const {
    Matrix matrix = first;
    matrix.data += j * step;
    return matrix;
  }
  /// The same place in each.
  Rows at(std::size_t i, std::size_t column = 0) const {
    float* const place = first.at(i, column);
    return {{place, place + step, place + 2 * step, place + 3 * step}};
  }
};

/// The sizes of a pass, and the layout of its `Pass::saved`.
struct Pairs {
  std::size_t per_sample, count, channels, filters;
  Four v, u, m;

  explicit Pairs(const Pass& pass)
      : per_sample(divide_up(pass.output.time, 2)),
        count(pass.output.batch * per_sample),
        channels(pass.input().channels),
        filters(pass.output.channels),
        v(row_major(pass.saved, count, channels)),
        u(packed(pass.saved, channels, filters)),
        m(row_major(pass.saved, count, filters)) {
    if (pass.saved == nullptr) return;
    u.first.data = v[4].data;
    m.first.data = u[4].data;
  }

  /// Calls `visit(b, t, i)` for each pair i, which is the outputs t and t + 1 of sample b.
  template <class Visit>
  void for_each(const Values& y, const Visit& visit) const {
    for_samples(y, [&](std::size_t b) {
      for (std::size_t n = 0; n < per_sample; ++n) visit(b, 2 * n, b * per_sample + n);
    });
  }

  /// Calls `visit(taps, column)` for each panel of a layer's weights, or of their gradient.
  template <class Visit>
  void for_panels(const float* weights, const Visit& visit) const {
    const Matrix w = packed(const_cast<float*>(weights), 3 * channels, filters);
    parallel_for(divide_up(filters, panel_width), [&](std::size_t panel) {
      const std::size_t j = panel * panel_width;
      visit(Rows{{w.at(0, j), w.at(channels, j), w.at(2 * channels, j)}}, j);
    });
  }
};

Rows steps_of(const Window& window, const Values& x, std::size_t b, std::size_t t) {
  Rows rows{};
  for (std::size_t k = 0; k < 4; ++k) {
    const auto step = static_cast<std::size_t>(window.source(t, k));
    if (step < x.length(b)) rows.row[k] = x.at(b, step);
  }
  return rows;
}

Rows outputs_of(const Values& y, std::size_t b, std::size_t t) {
  return {{y.at(b, t), t + 1 < y.time ? y.at(b, t + 1) : nullptr}};
}

/// Up to four threads take whole products, and so share less; more threads share each product.
void for_products(FunctionRef<void(std::size_t)> product) {
  if (4 % available_threads() == 0) return parallel_for(4, product);
  for (std::size_t j = 0; j < 4; ++j) product(j);
}

void winograd_forward(const Pass& pass, const Window& window) {
  const Mixes& mix = kernels<Mixes>();
  const Pairs p(pass);
  const Values& y = pass.output;
  p.for_each(y, [&](std::size_t b, std::size_t t, std::size_t i) {
    mix.steps(p.v.at(i), steps_of(window, pass.input(), b, t), p.channels);
  });
  p.for_panels(pass.weights[0], [&](const Rows& taps, std::size_t column) {
    mix.taps(p.u.at(0, column), taps, p.channels * panel_width);
  });
  // Both outputs have m1 in them, so it carries the bias.
  for_products([&](std::size_t j) {
    multiply(p.m[j], p.v[j], p.u[j], j == 1 ? every_row(pass.weights[1]) : ConstMatrix());
  });
  p.for_each(y, [&](std::size_t b, std::size_t t, std::size_t i) {
    mix.products(outputs_of(y, b, t), p.m.at(i), p.filters);
  });
}

void winograd_backward(const Pass& pass, const Window& window, Backward& gradients) {
  const Mixes& mix = kernels<Mixes>();
  const Pairs p(pass);
  const Values& dy = gradients.output;
  const Values& dx = gradients.input();
  // Each gradient takes the place of its value, once that has been used.
  const Four& dm = p.m;
  const Four& du = p.u;
  const Four dv(row_major(gradients.scratch, p.count, p.channels));

  p.for_each(dy, [&](std::size_t b, std::size_t t, std::size_t i) {
    mix.products_backward(dm.at(i), outputs_of(dy, b, t), p.filters);
  });
  float* const d_bias = gradients.gradient(1);
  for_products([&](std::size_t j) {
    if (dx.data != nullptr) multiply_by_transposed(dv[j], dm[j], p.u[j]);
    multiply_transposed(du[j], p.v[j], dm[j], {}, j == 1 ? d_bias : nullptr);
  });
  p.for_panels(gradients.gradient(0), [&](const Rows& d_taps, std::size_t column) {
    mix.taps_backward(d_taps, du.at(0, column), p.channels * panel_width);
  });
  if (dx.data == nullptr) return;
  p.for_each(dy, [&](std::size_t b, std::size_t t, std::size_t i) {
    if (t == 0) clear(dx.at(b, 0), dx.time * dx.channels);
    mix.steps_backward(steps_of(window, dx, b, t), dv.at(i), p.channels);
  });
}

/// Mixing the taps costs the same for any batch, and an odd last step makes a pair of its own.
bool pays(const Pass& pass) {
  const std::size_t time = pass.output.time;
  return pass.training && pass.output.rows() >= 128 && (time % 2 == 0 || time > 3);
}

struct Winograd final : Convolution {
  explicit Winograd(const Convolution& layer) : Convolution(layer) {}

  Needs needs(const Pass& pass) const override {
    const Pairs p(pass);
    const Needs plain = Convolution::needs(pass);
    return {.saved = std::max(plain.saved, 4 * (p.v.step + p.u.step + p.m.step)),
            .scratch = std::max(plain.scratch, 4 * p.v.step)};
  }
  void forward(const Pass& pass) const override {
    pays(pass) ? winograd_forward(pass, settings.window(0)) : run(pass, settings);
  }
  void backward(const Pass& pass, Backward& gradients) const override {
    pays(pass) ? winograd_backward(pass, settings.window(0), gradients)
               : Convolution::backward(pass, gradients);
  }
};

}  // namespace

void use_winograd(Draft& draft) {
  if (!draft.purpose.training || draft.purpose.stream) return;
  for (Draft::Node& node : draft.nodes) {
    const Convolution* layer = node.layer.as<Convolution>();
    if (layer == nullptr || !node.built_in) continue;
    const Convolution::Settings& s = layer->settings;
    const bool is_plain = s.dimensions == Dimensions::one && !s.transposed && s.groups == 1;
    const bool is_wide = s.filters >= 32 && draft.shapes[node.inputs[0]].back() >= 32;
    if (is_plain && is_wide && s.width[0] == 3 && s.stride[0] == 1 && s.dilation[0] == 1)
      node.layer = Winograd(*layer);
  }
}

}  // namespace neuma::nn
