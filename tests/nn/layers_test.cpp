#include <neuma/nn/description.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/gradient_check.h>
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

Tensor random_tensor(const Shape& shape, std::uint64_t seed) {
  return {shape, test::random_floats(shape.elements(), seed)};
}

double gradient_error(const Model& model, std::span<const Input> inputs) {
  Session session(model, inputs[0].batch, inputs[0].time);
  const std::vector<float> targets = test::random_floats(session.run(inputs).size(), 5);
  return check_gradients(model, inputs, {targets}, Mse(), 12).error;
}

/// Doubles its input, and forgets to in the backward pass.
struct Faulty : Layer {
  std::string_view kind() const override { return "faulty"; }
  Shape build(std::span<const Shape> inputs,
              std::vector<Parameter>& /*parameters*/) const override {
    return inputs[0];
  }
  void forward(const Pass& pass) const override {
    add(pass.output.data, pass.input().data, pass.input().data, pass.output.size());
  }
  void backward(const Pass& pass, Backward& gradients) const override {
    copy(gradients.input().data, gradients.output.data, pass.output.size());
  }
};

}  // namespace

TEST_CASE("each layer's gradients agree with numeric ones") {
  const Tensor x = random_tensor({3, 9, 4}, 1);
  const std::uint32_t lengths[] = {9, 4, 7};
  const Input input(x, lengths);
  const auto check = [&](const char* text) {
    INFO(std::string(text));
    CHECK(gradient_error(Model({9, 4}, parse_layers(cat("dense 6, ", text))), {&input, 1}) < 0.01);
  };
  std::ranges::for_each(test::causal_layers, check);
  std::ranges::for_each(test::other_layers, check);
  std::ranges::for_each(test::fixed_layers, check);
}

TEST_CASE("attention's gradients are right across blocks of queries, and an embedding's") {
  Tensor x({2, 110, 2});
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i * i % 8) - 1;
  const Input input(x);
  CHECK(gradient_error(Model({any_length, 2}, {Embedding(7, 6), Attention(2, 30)}), {&input, 1}) <
        0.01);
}

TEST_CASE("reductions over more than a vector find each extreme and sum") {
  constexpr std::size_t size = 37;
  Tensor x({1, size, size});
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = -1 - static_cast<float>((i / size + i) % size);
  const std::pair<Reduction, float> cases[] = {
      {Reduction::sum, -703}, {Reduction::mean, -19}, {Reduction::max, -1}, {Reduction::min, -37}};
  const Input input(x);
  for (const auto& [reduction, expected] : cases) {
    for (const int axis : {0, 1}) {
      const Reduce layer(reduction, axis, true);
      CHECK(test::largest_difference(Model({size, size}, {layer}).predict(x),
                                     std::vector(size, expected)) == 0);
      CHECK(gradient_error(Model({size, size}, {LayerNorm(), layer}), {&input, 1}) < 0.01);
    }
  }
}

TEST_CASE("batch norm measures all the parts of a large batch, and none of its padding") {
  const std::uint32_t lengths[] = {700, 0, 333};
  Tensor x = random_tensor({3, 700, 19}, 1);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += 100 + static_cast<float>(i) / 5000;
  const Input input(x, lengths);
  Model model({any_length, 19}, {BatchNorm()});
  const std::vector<float> zeros(x.size());
  Trainer trainer(model, {.loss = Mse(), .batch = 3, .time = 700});
  // Each channel comes out with a mean of 0 and a variance of 1.
  CHECK(trainer.loss({&input, 1}, {zeros}, true).mean == doctest::Approx(19).epsilon(1e-4));
  for (float& value : x) value -= 100;
  CHECK(gradient_error(Model({any_length, 19}, {Prelu(), BatchNorm()}), {&input, 1}) < 0.01);
}

TEST_CASE("scatter adds runs where its second input says, up to one that does not fit") {
  const auto scattering = [](const Layers& before) {
    Graph graph;
    const Graph::Value x = graph.input({4});
    const Graph::Value runs = graph.input({9});
    graph.add(Scatter(3), {graph.chain(before, x), runs});
    return Model(graph);
  };
  const Tensor x({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor runs({2, 9}, {0, 1, 3, 2, 1, 1, 0, 0, 0, 1, 3, 1, 2, 0, 2, 0, 0, 1});
  const Input inputs[] = {x, runs};
  const Model plain = scattering({});
  Session session(plain, 2);
  const Values& y = session.run(inputs);
  CHECK(std::vector(y.data, y.data + y.size()) == std::vector<float>{2, 3, 6, 0, 8, 0});
  CHECK(gradient_error(scattering({Dense(4)}), inputs) < 0.01);
}

TEST_CASE("gradients are right through branches, merges, shared weights and two inputs") {
  Graph graph;
  const Graph::Value a = graph.input({any_length, 3});
  const Graph::Value b = graph.input({5});
  const Graph::Value first = graph.add(Dense(3), {a});
  const Graph::Value second = graph.share(first, {graph.add(Tanh(), {first})});
  graph.add(Dense(2), {second});  // A dead end.
  const Graph::Value sum = graph.add(Add(), {graph.add(Relu(), {second}), first, first, a});
  const Graph::Value last = graph.add(Gru(4, {.output = Steps::last}), {sum});
  graph.chain({Dense(2)}, graph.add(Concatenate(), {last, b, graph.add(Dense(2), {b}), last}));
  const Tensor x = random_tensor({3, 6, 3}, 1);
  const Tensor extra = random_tensor({3, 5}, 2);
  const Input inputs[] = {x, extra};
  CHECK(gradient_error(Model(graph), inputs) < 0.01);
  CHECK(describe(graph_from(describe(graph))).dump() == describe(graph).dump());
}

TEST_CASE("gradients are right when summed over very many rows") {
  const Tensor x = random_tensor({17001, 3}, 1);
  const Input input(x);
  CHECK(gradient_error(Model({3}, {Dense(18), Tanh(), Dense(2)}), {&input, 1}) < 0.01);
}

TEST_CASE("the gradient check notices a wrong backward pass") {
  const Tensor x = random_tensor({3, 4}, 1);
  const Input input(x);
  CHECK(gradient_error(Model({4}, {Dense(3), Faulty()}), {&input, 1}) > 0.5);
}

TEST_CASE("padding changes no result") {
  const Tensor x = random_tensor({1, 12, 6}, 1);
  const std::uint32_t length[] = {7};
  const auto check = [&](const char* text) {
    INFO(std::string(text));
    const Model model({any_length, 6}, parse_layers(text));
    Session session(model, 1, 12);
    const Values& y = session.run({x, length});
    const Tensor cut = model.predict(Tensor({1, 7, 6}, x.row(0).first(42)));
    CHECK(test::largest_difference({y.data, y.length(0) * y.step_size()}, cut) == 0);
    CHECK(all_finite({y.data, y.size()}));
  };
  std::ranges::for_each(test::causal_layers, check);
  std::ranges::for_each(test::other_layers, check);
}

TEST_CASE("a sample may have any rank, and every layer comes back from its description") {
  const Model model({any_length, 2, 3, 4}, parse_layers("dense 5, transpose 0 2 1 3, sum 1"));
  CHECK(model.predict(random_tensor({2, 7, 2, 3, 4}, 1)).shape() == Shape{2, 7, 2, 5});
  for (const char* text : test::causal_layers) {
    const Json description = describe(Graph({any_length, 6}, parse_layers(text)));
    CHECK(describe(graph_from(description)).dump() == description.dump());
  }
}

TEST_CASE("dropout keeps the mean and drops its share") {
  std::vector<float> values(100000, 1);
  dropout(values.data(), values.data(), values.size(), 0.3F, 77);
  double zeros = 0;
  double sum = 0;
  for (const float value : values) {
    zeros += value == 0 ? 1 : 0;
    sum += value;
  }
  CHECK(zeros == doctest::Approx(30000).epsilon(0.02));
  CHECK(sum == doctest::Approx(100000).epsilon(0.01));
}

TEST_CASE("mistakes in a model name the layer, the shapes or the word") {
  const auto model = [](const char* text) {
    return [text] { Model({10, 6}, parse_layers(text)); };
  };
  CHECK(test::fails_with("\"rleu\" at character 11 of the layers: unknown layer",
                         model("dense 64, rleu")));
  CHECK(test::fails_with("\"relu\" at character 10 of the layers: dense has no setting",
                         model("dense 64 relu")));
  CHECK(test::fails_with("\"6.5\" at character 7 of the layers: units: expected a whole",
                         model("dense 6.5")));
  CHECK(test::fails_with("layer 1 (dense): units must be from 1", model("dense")));
  CHECK(test::fails_with("layer 2 (lstm): expected a sequence, [time, channels], found [6]",
                         model("globalavg, lstm 3")));
  CHECK(
      test::fails_with("a window of 11 steps does not fit the shape [10, 6]", model("maxpool 11")));
  CHECK(test::fails_with("the end of the layers: expected \")\"", model("residual(dense 6")));
  CHECK(test::fails_with("\")\" at character 8", model("dense 6)")));
  CHECK(test::fails_with("in brackets", model("gate, dense 6")));
  CHECK(
      test::fails_with("the shapes [10, 5] and [10, 6] do not match", model("residual(dense 5)")));
  CHECK(test::fails_with("\"reshape 0 0 1\" makes", model("conv2d 4 3")));
  CHECK(test::fails_with("width must be one number", model("conv 4 3x3")));
  CHECK(test::fails_with("4 groups do not divide", model("conv 4 3 groups=4")));
  CHECK(test::fails_with("do not fill [10, 4, 1]", model("reshape 0 4 -1")));
  CHECK(test::fails_with("each axis of [10, 6] once", model("transpose 1 1")));
  CHECK(test::fails_with("has no axis 2", model("mean 2")));
  CHECK(test::fails_with("leaves nothing", model("slice 6")));
  CHECK(test::fails_with("at most 268435456 weights", model("dense 9000000, dense 9000000")));
  CHECK(test::fails_with("layer 2 (add): the shapes [6] and [5] do not match", [] {
    Graph graph({6}, {Dense(5)});
    graph.add(Add(), {0, 1});
  }));
  CHECK(test::fails_with("takes the shape [any, 6], not [2, 5]", [] {
    Model({6}, {Dense(1)}).predict(Tensor({2, 5}));
  }));
  CHECK(test::fails_with("layer 1 (conv) looks at later steps", [] {
    const Stream stream(Model({9, 6}, {Conv1d(2, 3)}));
  }));
  CHECK(test::fails_with("layer 1 (embedding): expected a symbol from 0 to 2, found 3", [] {
    Model({1}, {Embedding(3, 2)}).predict(Tensor({1, 1}, {3}));
  }));
}
