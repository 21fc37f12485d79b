#include <neuma/nn/description.h>
#include <neuma/nn/gradient_check.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/support.h>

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
  for (const char* text : {"sigmoid",
                           "tanh",
                           "relu",
                           "gelu",
                           "softmax",
                           "dropout 0.3",
                           "dense 17",
                           "batchnorm",
                           "layernorm",
                           "elman 5",
                           "elman 5 both last dropout=0.3",
                           "lstm 5 dropout=0.3",
                           "lstm 3 reverse last",
                           "gru 5 both dropout=0.3",
                           "gru 17 last",
                           "gru 2 projected",
                           "conv 5 3",
                           "conv 5 2 causal dilation=3",
                           "conv 5 3 valid stride=2",
                           "maxpool 2",
                           "avgpool 3 2",
                           "globalmax",
                           "globalavg",
                           "attention 2 4",
                           "attention 3",
                           "flatten",
                           "unflatten 3",
                           "last_step",
                           "dropout 0.2, relu, dropout 0.2, tanh, batchnorm, gelu"}) {
    INFO(std::string(text));
    CHECK(gradient_error(Model({9, 4}, parse_layers(cat("dense 6, ", text))), {&input, 1}) < 0.01);
  }
}

TEST_CASE("a wide convolution trains on the sums that inference takes, with right gradients") {
  const std::uint32_t lengths[] = {35, 4, 33, 0, 20};
  for (const char* padding : {"same", "valid", "causal"}) {
    for (const std::size_t time : {35, 36}) {
      INFO(std::string(padding), " ", time);
      const Tensor x = random_tensor({5, time, 4}, 1);
      const Input input(x, lengths);
      Model model({any_length, 4},
                  parse_layers(cat("dense 33, conv 50 3 ", padding, ", globalavg")));
      const std::vector<float> targets(250);
      Trainer trainer(model, {.loss = Mse(), .optimizer = Sgd(0.1), .batch = 5, .time = time});
      Session session(model, 5, time);
      test::for_each_isa([&] {
        trainer.loss({&input, 1}, {targets}, true);
        const double gap =
            test::largest_difference({trainer.scores().data, 250}, {session.run(input).data, 250});
        CHECK(gap < 1e-6);
        CHECK(gap > 0);  // Or it was the plain sum that ran.
      });
      CHECK(gradient_error(model, {&input, 1}) < 0.01);
    }
  }
}

TEST_CASE("attention's gradients are right across blocks of queries, and an embedding's") {
  Tensor x({2, 110, 2});
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i * i % 8) - 1;
  const Input input(x);
  CHECK(gradient_error(Model({any_length, 2}, {Embedding(7, 6), Attention(2, 30)}), {&input, 1}) <
        0.01);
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

TEST_CASE("a projected embedding equals an embedding and a dense layer, for few steps and many") {
  const Model separate({any_length, 1}, {Embedding(5, 3), Dense(18)});
  Arrays weights = separate.arrays();
  weights.all()[1].name = "0.projection.weight";
  weights.all()[2].name = "0.projection.bias";
  const Model joined(Graph({any_length, 1}, {ProjectedEmbedding(5, 3, 18)}), weights);
  for (const Tensor& x : {Tensor({1, 2, 1}, {4, 1}), Tensor({2, 4, 1}, {4, 1, 0, 1, 2, 2, 3, 1})}) {
    const Input input(x);
    CHECK(test::largest_difference(joined.predict(x), separate.predict(x)) == 0);
    CHECK(gradient_error(joined, {&input, 1}) < 0.01);
  }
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

TEST_CASE("stepping gives the bits of the whole sequence") {
  const Tensor x = random_tensor({1, 120, 4}, 1);
  for (const char* text :
       {"elman 5", "lstm 18, gru 7, batchnorm, dropout", "lstm 5 last, dense 2, softmax",
        "conv 5 3 causal dilation=2, relu, conv 3 2 causal stride=3",
        "conv 5 4 valid stride=2, maxpool 3 2, gru 3", "avgpool 2, globalmax",
        "maxpool 2, last_step", "layernorm, globalavg, gelu",
        "dense 32, attention 2 20, attention 4 200"}) {
    INFO(std::string(text));
    const Model model({any_length, 4}, parse_layers(text));
    const Tensor whole = model.predict(x);
    Stream stream(model);
    for (int round = 0; round < 2; ++round) {
      std::vector<float> stepped;
      for (std::size_t t = 0; t < 120; ++t) {
        const std::span<const float> y = stream.step(x.row(0).subspan(4 * t, 4));
        if (!y.empty() && model.output_shape().rank() == 1) stepped.clear();
        stepped.insert(stepped.end(), y.begin(), y.end());
      }
      CHECK(test::largest_difference(stepped, whole) == 0);
      stream.reset();
    }
  }
}

TEST_CASE("padding changes no result") {
  const Model model({any_length, 4},
                    parse_layers("conv 6 3, lstm 3 both, attention 2, maxpool 2, globalavg"));
  const Tensor x = random_tensor({1, 12, 4}, 1);
  const std::uint32_t length[] = {7};
  Session session(model, 1, 12);
  const Tensor cut = model.predict(Tensor({1, 7, 4}, x.row(0).first(28)));
  CHECK(test::largest_difference({session.run({x, length}).data, 6}, cut) == 0);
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
