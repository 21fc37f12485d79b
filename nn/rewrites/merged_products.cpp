// With nothing between them, two products are one: (x V + a) W + b = x (V W) + (a W + b). That pays
// where a batch has many more rows than V. An embedding is such a first product, without a. With
// T = V W, the backward pass is
//
//     dT = x^T dy      dV = dT W^T      dW = V^T dT + a^T db      da = db W^T
//
// It rounds differently, so only training uses it: in inference, a sample's bits must not depend
// on its batch.
#include <neuma/base/isa.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/layers/rows.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {
namespace {

/// The weights are V, a (unless it looks symbols up), W and b.
struct MergedProducts final : Dense, Differentiable {
  std::size_t inputs, width;  // Of V.
  bool looks_up;

  MergedProducts(std::size_t rows, std::size_t columns, std::size_t units, bool symbols)
      : Dense(units), inputs(rows), width(columns), looks_up(symbols) {}

  std::string_view kind() const override { return "merged_products"; }
  std::size_t w_place() const { return looks_up ? 1 : 2; }
  /// An embedding's table is row-major, and a dense layer's matrix packed.
  template <class Float>
  MatrixOf<Float> table(Float* data, std::size_t columns) const {
    return looks_up ? row_major(data, inputs, columns) : packed(data, inputs, columns);
  }
  Needs needs(const Pass& /*pass*/) const override {
    const std::size_t merged = packed_size(inputs + 1, settings.units);
    return {.saved = merged + inputs * width, .scratch = merged};
  }

  void forward(const Pass& pass) const override {
    const std::size_t units = settings.units;
    const Matrix x = pass.input().matrix(), y = pass.output.matrix();
    const Matrix t = table(pass.saved, units), v = row_major(v_in(pass), inputs, width);
    const Weights second = pass.weights + w_place();
    kernels<RowKernels>().copy(v, table(pass.weights[0], width));
    clear(t.data, packed_size(inputs, units));
    multiply(t, v, packed(second[0], width, units));
    if (looks_up) {
      check_symbols(pass.input(), inputs);
      look_up(y, x, t);
      return kernels<RowGradientKernels>().add(y, every_row(second[1]), 1, nullptr, 0);
    }
    float* const bias = pass.saved + packed_size(inputs, units);
    affine(row_major(bias, 1, units), row_major(pass.weights[1], 1, width), second);
    multiply(y, x, t, every_row(bias));
  }

  void backward(const Pass& pass, Backward& gradients) const override {
    const std::size_t units = settings.units;
    const Matrix dx = gradients.input().matrix(), dy = gradients.output.matrix();
    const Matrix dt = row_major(gradients.scratch, inputs, units);
    const Matrix db = row_major(dt.row(inputs), 1, units);
    clear(dt.data, (inputs + 1) * units);
    if (looks_up) {
      look_up_backward(dt, pass, gradients);
      add_column_sums(db.data, dy);
    } else {
      multiply_transposed(dt, pass.input().matrix(), dy, {}, db.data);
      if (dx.data != nullptr) multiply_by_transposed(dx, dy, table(pass.saved, units));
    }

    const ConstMatrix w = packed(pass.weights[w_place()], width, units);
    const Matrix dv = table(gradients.gradient(0), width);
    const Matrix dw = packed(gradients.gradient(w_place()), width, units);
    multiply_by_transposed(dv, dt, w, dv);
    multiply_transposed(dw, row_major(v_in(pass), inputs, width), dt, dw);
    add_column_sums(gradients.gradient(w_place() + 1), db);
    if (looks_up) return;
    const Matrix da = row_major(gradients.gradient(1), 1, width);
    multiply_by_transposed(da, db, w, da);
    multiply_transposed(dw, row_major(pass.weights[1], 1, width), db, dw);
  }

 private:
  float* v_in(const Pass& pass) const {
    return pass.saved + packed_size(inputs + 1, settings.units);
  }
};

}  // namespace

void merge_products(Draft& draft) {
  if (!draft.purpose.training) return;
  draft.for_pairs([&](std::size_t n) {
    Draft::Node& first = draft.nodes[n];
    const bool looks_up = first.layer.is<Embedding>();
    const std::size_t units = draft.units_after(n);
    if (units == 0 || (!looks_up && first.layer->kind() != "dense")) return false;
    const std::size_t channels = draft.shapes[first.inputs[0]].back();
    const std::size_t inputs = looks_up ? first.layer.as<Embedding>()->settings.symbols : channels;
    const std::size_t width = draft.shapes[draft.inputs + n].back();
    // Multiply-adds, forward and backward. A model's input takes no gradient, and a value that is
    // looked up costs about two.
    const std::size_t rows = draft.rows_of(first.inputs[0]);
    const std::size_t terms = channels * (looks_up ? 4 : first.inputs[0] < draft.inputs ? 2 : 3);
    const std::size_t apart = rows * width * (terms + 3 * units);
    const std::size_t merged = (rows * terms + 4 * inputs * width) * units;
    if (5 * merged > 4 * apart) return false;
    first.built_in = false;
    return draft.take_product_after(n, MergedProducts(inputs, width, units, looks_up));
  });
}

}  // namespace neuma::nn
