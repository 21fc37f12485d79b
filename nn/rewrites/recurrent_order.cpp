// A single step can take x W + b and h U + c in either order. It starts with the matrix that the
// step before ended with, which may still be in the cache.
#include <neuma/nn/layers/sweep.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {
namespace {

struct Alternating final : Recurrent {
  explicit Alternating(const Recurrent& layer) : Recurrent(layer) {}

  void forward(const Pass& pass) const override {
    if (pass.input().rows() > 1 || pass.input().lengths != nullptr) return run(pass, settings);
    Sweep sweep(pass, settings, 0);
    sweep.start(pass);
    const bool state_first = pass.position % 2 == 1;
    if (state_first) sweep.multiply_state(0, 1);
    sweep.multiply_inputs();
    if (!state_first) sweep.multiply_state(0, 1);
    sweep.advance(0, 1, 0);
    if (settings.output == Steps::last) copy(pass.output.data, sweep.h.data, settings.units);
  }
};

}  // namespace

void order_recurrent_products(Draft& draft) {
  if (!draft.purpose.stream || draft.purpose.training) return;
  for (Draft::Node& node : draft.nodes) {
    if (node.built_in && node.layer.is<Recurrent>())
      node.layer = Alternating(*node.layer.as<Recurrent>());
  }
}

}  // namespace neuma::nn
