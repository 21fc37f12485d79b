// The rewrites for networks that play samples, against the plain layers.
#include <neuma/base/isa.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/session.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;
using test::largest_difference;

namespace {

constexpr std::size_t steps = 450;

std::vector<float> in_blocks(Stream& stream, const Tensor& x, std::size_t block) {
  std::vector<float> y(stream.output_size(steps));
  const std::size_t width = x.shape().back();
  stream.reset();
  for (std::size_t t = 0; t < steps; t += block) {
    stream.process(x.row(0).subspan(t * width, std::min(block, steps - t) * width),
                   std::span(y).subspan(t * y.size() / steps));
  }
  return y;
}

/// Checks that the model runs as so many nodes, that all blocks and instruction sets with FMA give
/// the same bits, and that those lie within `tolerance` of the plain layers'.
void check_fused(const Model& model, std::size_t nodes, double tolerance) {
  const std::size_t width = model.input_shape().back();
  const Tensor x({1, steps, width}, test::random_floats(steps * width, 1));
  CHECK(Program(model, {{.stream = true}}).draft().nodes.size() == nodes);
  Model plain = model;
  plain.rewrites = false;
  const Tensor best = model.predict(x);
  test::for_each_isa([&] {
    const Tensor whole = model.predict(x);
    CHECK(largest_difference(whole, plain.predict(x)) <= tolerance);
    if (active_isa() != Isa::baseline) CHECK(largest_difference(whole, best) == 0);
    Stream stream(model, {}, 100);
    for (const std::size_t block : {1, 20, 37, 64, 4096})
      CHECK(largest_difference(in_blocks(stream, x, block), whole) == 0);
  });
}

Model parsed(std::string_view layers, std::size_t inputs = 1) {
  return {{any_length, inputs}, parse_layers(layers)};
}

}  // namespace

TEST_CASE("a WaveNet runs as one node") {
  check_fused(Model(wavenet_graph({{9, {1, 64, 130}}, {2, {7, 32}, 2}})), 1, 2e-6);
}

TEST_CASE("narrow layers without a tanh keep their bits") {
  for (const char* layers :
       {"conv 3 2 causal dilation=65, relu, residual(conv 3 3 causal, leakyrelu 0.1), dense 2",
        "dense 6, conv 6 3 causal groups=6, gelu, conv 9 2 causal groups=3, prelu 9, dropout 0.5",
        "dense 6, multiply(slice 1 4, conv 3 2 causal, sigmoid | slice 3), subtract(abs | dense 1)",
        "conv 3 2 causal, add(relu | conv 3 4 causal | dense 3 |), conv 1 2 causal",
        "add(conv 5 2 causal | conv 5 3 causal), relu, residual(relu), prelu, slice 2, dense 1"}) {
    INFO(std::string(layers));
    check_fused(parsed(layers, 2), 1, 0);
  }
}

TEST_CASE("a run of narrow layers ends at a layer that it cannot take") {
  check_fused(parsed("conv 4 2 causal, batchnorm, relu, layernorm, conv 1 2 causal, dense 70"), 4,
              1e-5);
  check_fused(parsed("conv 2 3 causal, residual(conv 2 2 causal, lstm 2)"), 4, 2e-6);
}

TEST_CASE("small recurrent layers take their dense layer with them") {
  check_fused(parsed("lstm 3, lstm 17, dense 1"), 2, 2e-6);
  check_fused(parsed("gru 33, dense 1", 3), 1, 2e-6);
  check_fused(parsed("gru 5, dense 2"), 2, 2e-6);
}

TEST_CASE("fused layers follow their weights, take padded batches and allocate nothing") {
  for (Model model : {Model(wavenet_graph({{3, {1, 5}}})), Model(lstm_graph(4))}) {
    const Tensor x({2, steps, 1}, test::random_floats(2 * steps, 2));
    Stream stream(model);
    for (float& weight : model.weights()) weight *= 1.5F;
    model.narrow();
    const std::vector<float> halves = in_blocks(stream, x, 64);
    model.widen();
    const Tensor whole = model.predict(x);
    CHECK(largest_difference(halves, whole.row(0)) == 0);

    const std::uint32_t lengths[] = {70, 100};
    Session session(model, 2, steps);
    const Values* y = nullptr;
    CHECK(test::allocations_in([&] { y = &session.run({x, lengths}); }) == 0);
    CHECK(largest_difference({y->at(1, 0), 100}, whole.row(1).first(100)) == 0);
  }
}
