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
//
// In two dimensions a step is a column of rows, with its padding. The taps across it are then
// neighbours in memory, so the rows of v_j overlap, and nothing is copied for them.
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
  Window along, across;
  std::size_t per_sample, height, rows;  // A pair has `height` rows, padding included.
  std::size_t channels, filters;
  Four v, u, m;

  Pairs(const Pass& pass, const Convolution::Settings& s)
      : along(s.window(0)),
        across(s.window(1)),
        per_sample(divide_up(pass.output.time, 2)),
        height(pass.output.spatial + across.width - 1),
        rows(pass.output.batch * per_sample * height),
        channels(pass.input().channels),
        filters(pass.output.channels),
        v(row_major(pass.saved, rows, channels)),
        u(packed(pass.saved, depth(), filters)),
        m(row_major(pass.saved, rows, filters)) {
    if (pass.saved == nullptr) return;
    u.first.data = v[4].data;
    m.first.data = u[4].data;
  }

  std::size_t depth() const { return across.width * channels; }
  /// The rows that a window across starts at, and the windows of v_j.
  Matrix starts(Matrix all) const { return all.some_rows(0, rows + 1 - across.width); }
  Matrix windows(std::size_t j) const { return starts(v[j]).some_columns(0, depth()); }
  /// Clears the rows of the pair at row i, but for `count` from `first` on.
  void clear_padding(const Four& all, std::size_t i, std::size_t first, std::size_t count) const {
    for (std::size_t j = 0; j < 4 && count < height; ++j) {
      clear(all[j].row(i), first * all.first.columns);
      clear(all[j].row(i + first + count), (height - first - count) * all.first.columns);
    }
  }

  /// Calls `visit(b, t, i)` for the outputs t and t + 1 of sample b, whose rows start at i.
  template <class Visit>
  void for_each(const Values& y, const Visit& visit) const {
    for_samples(y, [&](std::size_t b) {
      for (std::size_t n = 0; n < per_sample; ++n) visit(b, 2 * n, (b * per_sample + n) * height);
    });
  }

  /// Calls `visit(taps, column)` for each panel of a layer's weights, or of their gradient.
  template <class Visit>
  void for_panels(const float* weights, const Visit& visit) const {
    const Matrix w = packed(const_cast<float*>(weights), 3 * depth(), filters);
    parallel_for(divide_up(filters, panel_width), [&](std::size_t panel) {
      const std::size_t j = panel * panel_width;
      visit(Rows{{w.at(0, j), w.at(depth(), j), w.at(2 * depth(), j)}}, j);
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

void winograd_forward(const Pass& pass, const Pairs& p) {
  const Mixes& mix = kernels<Mixes>();
  const Values &x = pass.input(), &y = pass.output;
  p.for_each(y, [&](std::size_t b, std::size_t t, std::size_t i) {
    p.clear_padding(p.v, i, p.across.pad_before(), x.spatial);
    mix.steps(p.v.at(i + p.across.pad_before()), steps_of(p.along, x, b, t), x.step_size());
  });
  p.for_panels(pass.weights[0], [&](const Rows& taps, std::size_t column) {
    mix.taps(p.u.at(0, column), taps, p.depth() * panel_width);
  });
  // Both outputs have m1 in them, so it carries the bias.
  for_products([&](std::size_t j) {
    multiply(p.starts(p.m[j]), p.windows(j), p.u[j],
             j == 1 ? every_row(pass.weights[1]) : ConstMatrix());
  });
  p.for_each(y, [&](std::size_t b, std::size_t t, std::size_t i) {
    mix.products(outputs_of(y, b, t), p.m.at(i), y.step_size());
  });
}

void winograd_backward(const Pairs& p, Backward& gradients) {
  const Mixes& mix = kernels<Mixes>();
  const Values& dy = gradients.output;
  const Values& dx = gradients.input();
  // Each gradient takes the place of its value, once that has been used.
  const Four& dm = p.m;
  const Four& du = p.u;
  const Four dv(row_major(gradients.scratch, p.rows, p.channels));

  p.for_each(dy, [&](std::size_t b, std::size_t t, std::size_t i) {
    p.clear_padding(dm, i, 0, dy.spatial);
    mix.products_backward(dm.at(i), outputs_of(dy, b, t), dy.step_size());
  });
  float* const d_bias = gradients.gradient(1);
  for_products([&](std::size_t j) {
    const Matrix d_products = p.starts(dm[j]);
    for (std::size_t k = 0; k < p.across.width && dx.data != nullptr; ++k) {
      const Matrix sums = dv[j].some_rows(k, d_products.rows);
      if (k > 0) clear(sums.row(sums.rows - 1), p.channels);
      multiply_by_transposed(sums, d_products, p.u[j].some_rows(k * p.channels, p.channels),
                             k > 0 ? sums : Matrix());
    }
    multiply_transposed(du[j], p.windows(j), d_products, {}, j == 1 ? d_bias : nullptr);
  });
  p.for_panels(gradients.gradient(0), [&](const Rows& d_taps, std::size_t column) {
    mix.taps_backward(d_taps, du.at(0, column), p.depth() * panel_width);
  });
  if (dx.data == nullptr) return;
  p.for_each(dy, [&](std::size_t b, std::size_t t, std::size_t i) {
    if (t == 0) clear(dx.at(b, 0), dx.time * dx.step_size());
    mix.steps_backward(steps_of(p.along, dx, b, t), dv.at(i + p.across.pad_before()),
                       dx.step_size());
  });
}

/// Mixing the taps costs the same for any batch, and an odd last step makes a pair of its own.
bool pays(const Pass& pass) {
  const std::size_t time = pass.output.time;
  return pass.training && pass.output.rows() >= 128 && (time % 2 == 0 || time > 3);
}

struct Winograd final : Convolution, Differentiable {
  explicit Winograd(const Convolution& layer) : Convolution(layer) {}

  Needs needs(const Pass& pass) const override {
    const Pairs p(pass, settings);
    const Needs plain = Convolution::needs(pass);
    return {.saved = std::max(plain.saved, 4 * (p.v.step + p.u.step + p.m.step)),
            .scratch = std::max(plain.scratch, 4 * p.v.step)};
  }
  void forward(const Pass& pass) const override {
    pays(pass) ? winograd_forward(pass, Pairs(pass, settings)) : run(pass, settings);
  }
  void backward(const Pass& pass, Backward& gradients) const override {
    pays(pass) ? winograd_backward(Pairs(pass, settings), gradients)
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
    const auto is_dense = [](const Window& w) { return w.stride == 1 && w.dilation == 1; };
    const bool is_plain =
        !s.transposed && s.groups == 1 && is_dense(s.window(0)) && is_dense(s.window(1));
    const std::size_t depth = s.window(1).width * draft.shapes[node.inputs[0]].back();
    // Each pair computes the rows of its padding too.
    const Shape& x = draft.shapes[node.inputs[0]];
    const bool is_tall = x.step_size() / x.back() > 3 * (s.window(1).width - 1);
    if (is_plain && is_tall && s.width[0] == 3 && s.filters >= 32 && depth >= 32)
      node.layer = Winograd(*layer);
  }
}

}  // namespace neuma::nn
