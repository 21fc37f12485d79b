// An activation in the call of the product before it spares a program a node, which in a stream of
// small steps costs as much as the arithmetic.
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {
namespace {

template <class Product>
struct Activated final : Product {
  Activation::Settings f;

  Activated(const AnyLayer& product, const Activation::Settings& activation)
      : Product(*product.as<Product>()), f(activation) {}
  void forward(const Pass& pass) const override {
    Product::run(pass, this->settings);
    activate(f.function, pass.output.data, pass.output.data, pass.output.size(), f.alpha);
  }
};

}  // namespace

void fuse_activations(Draft& draft) {
  if (draft.purpose.training) return;
  draft.for_pairs([&](std::size_t n) {
    AnyLayer &first = draft.nodes[n].layer, &second = draft.nodes[n + 1].layer;
    if (!second.is<Activation>()) return false;
    const Activation::Settings f = second.as<Activation>()->settings;
    const bool is_dense = first.is<Dense>();
    if (f.function >= Function::exp || (!is_dense && !first.is<Convolution>())) return false;
    first = is_dense ? AnyLayer(Activated<Dense>(first, f)) : Activated<Convolution>(first, f);
    return true;
  });
}

}  // namespace neuma::nn
