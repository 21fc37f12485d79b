#include <neuma/base/random.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/layer_cases.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

/// The sum of the steps so far. In a stream it expects one step at a time.
struct RunningSum : Layer {
  std::string_view kind() const override { return "running_sum"; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>&) const override {
    return inputs[0];
  }
  Needs needs(const Pass& pass) const override { return {.state = pass.output.channels}; }
  void forward(const Pass& pass) const override {
    const Values &x = pass.input(), &y = pass.output;
    if (pass.state != nullptr) {
      add(pass.state, pass.state, x.data, x.channels);
      return copy(y.data, pass.state, x.channels);
    }
    for (std::size_t i = 0; i < x.size(); ++i)
      y.data[i] = x.data[i] + (i < x.channels ? 0 : y.data[i - x.channels]);
  }
  void backward(const Pass&, Backward&) const override {}
};

void check_cuttings(const Model& model) {
  constexpr std::size_t steps = 120, width = 6;
  const Tensor x({1, steps, width}, test::random_floats(steps * width, 1));
  const Tensor whole = model.predict(x);
  Stream stream(model, {}, 16);
  std::vector<float> y(stream.output_size(steps)), found;
  found.reserve(whole.size());
  Random random(1);
  for (const std::size_t longest : {1, 3, 40, 500}) {
    found.clear();
    CHECK(test::allocations_in([&] {
            stream.reset();
            for (std::size_t t = 0, count = 0; t < steps; t += count) {
              count = std::min<std::size_t>(random.below(longest + 1), steps - t);
              const std::span<const float> block = x.row(0).subspan(t * width, count * width);
              const std::span<const float> output =
                  count == 1 ? stream.step(block) : stream.process(block, y);
              if (!output.empty() && !model.output_shape().is_sequence()) found.clear();
              found.insert(found.end(), output.begin(), output.end());
            }
          }) == 0);
    CHECK(test::largest_difference(found, whole) == 0);
  }
}

}  // namespace

TEST_CASE(
    "any cutting of a stream into blocks gives the bits of the whole, and allocates nothing") {
  for (const char* text : test::causal_layers) {
    INFO(std::string(text));
    check_cuttings(Model({any_length, 6}, parse_layers(text)));
  }
  check_cuttings(Model({any_length, 6}, {MaxPool(2), RunningSum(), Dense(2)}));
}

TEST_CASE("a stream refuses what needs later steps, and a block that it cannot take whole") {
  for (const char* text : test::other_layers) {
    if (std::string_view(text).starts_with("dropout")) continue;
    const Model model({any_length, 6}, parse_layers(text));
    CHECK(test::fails_with("looks at later steps", [&] { const Stream stream(model); }));
  }
  const Model model({any_length, 1}, {Gru(2)});
  Stream stream(model, {}, 2);
  std::vector<float> x = {1, 2, 3, NAN}, y(8);
  CHECK(test::fails_with("value 4 of the input is NaN", [&] { stream.process(x, y); }));
  x[3] = 4;
  CHECK(test::fails_with("room for 8 values, not 7", [&] { stream.process(x, {y.data(), 7}); }));
  CHECK(test::largest_difference(stream.process(x, y), model.predict({{1, 4, 1}, x})) == 0);
}

TEST_CASE("chunks that carry their state see what the whole sequence does, with right gradients") {
  constexpr std::size_t batch = 3, chunk = 7, width = 4;
  Model model({any_length, width},
              parse_layers("conv 5 3 causal dilation=2, lstm 17, maxpool 2 1, gru 3, avgpool 2"));
  const Tensor x({batch, 3 * chunk, width}, test::random_floats(batch * 3 * chunk * width, 1));
  const Tensor whole = model.predict(x);
  Trainer trainer(model, {.loss = Mse(), .batch = batch, .time = chunk, .carry_state = true});
  for (std::size_t first = 0; first < 3 * chunk; first += chunk) {
    Tensor part({batch, chunk, width});
    for (std::size_t b = 0; b < batch; ++b)
      copy(part.row(b).data(), &x.row(b)[first * width], chunk * width);
    const Input input(part);
    const std::size_t done = model.graph().output_time(first);
    const std::size_t steps = model.graph().output_time(first + chunk) - done;
    const std::vector<float> targets(batch * steps * 3, 1);
    const std::vector<float> state(trainer.state().begin(), trainer.state().end());
    const auto loss = [&] {
      trainer.seek(first);
      std::ranges::copy(state, trainer.state().begin());
      return trainer.loss({&input, 1}, {targets}, true).mean;
    };

    const std::span<const float> found = trainer.gradient({&input, 1}, {targets});
    const std::vector<float> gradient(found.begin(), found.end());
    for (std::size_t p = 0; p < model.graph().parameters().size(); ++p) {
      float& weight = model.weights()[model.graph().offset(p)];
      const float original = weight;
      weight = original + 0.004F;
      const double above = loss();
      weight = original - 0.004F;
      const double slope = (above - loss()) / 0.008;
      weight = original;
      CHECK(std::abs(slope - gradient[model.graph().offset(p)]) < 2e-4);
    }
    loss();
    for (std::size_t b = 0; b < batch; ++b) {
      CHECK(test::largest_difference({trainer.scores().at(b, 0), steps * 3},
                                     whole.row(b).subspan(done * 3, steps * 3)) == 0);
    }
  }
  Model attending({any_length, 4}, {Attention(2)});
  CHECK(test::fails_with("layer 1 (attention) cannot carry its state", [&] {
    const Trainer refused(attending, {.loss = Mse(), .carry_state = true});
  }));
}
