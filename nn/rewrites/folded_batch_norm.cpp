// In inference a batch norm is y = (x - mean) gain + shift, with gain = weight / sqrt(variance +
// epsilon). After x W + b, that is x (W gain) + ((b - mean) gain + shift).
#include <neuma/base/half.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/rewrites/rewrites.h>

#include <cmath>

namespace neuma::nn {
namespace {

struct Folded final : Draft::Derived {
  std::vector<const float*> product, norm;  // W, b; weight, shift, mean, variance.
  float epsilon;
  bool int8, half;
  Floats w, b, gains;

  Folded(const Draft::Node& first, const Draft::Node& second, std::size_t size, std::size_t outputs)
      : product(first.weights),
        norm(second.weights),
        epsilon(second.layer.as<BatchNorm>()->settings.epsilon),
        int8(first.int8),
        half(first.half),
        w(size),
        b(round_up(outputs)),
        gains(outputs) {}

  void compute() override {
    for (std::size_t j = 0; j < gains.size(); ++j) {
      gains[j] = norm[0][j] / std::sqrt(norm[3][j] + epsilon);
      b[j] = (product[1][j] - norm[2][j]) * gains[j] + norm[1][j];
    }
    if (int8) {  // It starts with a scale for each output.
      copy(w.data(), product[0], w.size());
      return multiply_elements(w.data(), w.data(), gains.data(), gains.size());
    }
    const std::size_t rows = w.size() / b.size();
    Floats widened(half ? w.size() : 0);
    for (std::size_t i = 0; i < widened.size(); ++i) widened[i] = half_at(product[0], i);
    clear(w.data(), w.size());
    add_products(packed(w.data(), rows, gains.size()),
                 packed(half ? widened.data() : product[0], rows, gains.size()),
                 every_row(gains.data()));
  }
};

}  // namespace

void fold_batch_norms(Draft& draft) {
  if (draft.purpose.training) return;
  draft.for_pairs([&](std::size_t n) {
    Draft::Node &first = draft.nodes[n], &second = draft.nodes[n + 1];
    if (!second.layer.is<BatchNorm>()) return false;
    if (!first.layer.is<Dense>() && !first.layer.is<Convolution>()) return false;
    Parameter matrix = draft.model->graph().parameters()[first.first_parameter];
    if (matrix.groups > 1) return false;
    if (first.half) matrix.kind = Parameter::Kind::matrix;  // The scaled copy needs floats.
    auto folded = std::make_unique<Folded>(first, second, matrix.stored_size(),
                                           draft.shapes[draft.inputs + n].back());
    first.weights = {folded->w.data(), folded->b.data()};
    first.half = false;
    draft.derived.push_back(std::move(folded));
    return true;
  });
}

}  // namespace neuma::nn
