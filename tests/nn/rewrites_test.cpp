#include <neuma/nn/description.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/layer_cases.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

namespace {

constexpr std::size_t batch = 5;
const std::uint32_t lengths[batch] = {35, 4, 33, 0, 20};

Tensor symbols_or_values(std::size_t time, std::size_t channels) {
  Tensor x({batch, time, channels}, test::random_floats(batch * time * channels, 1));
  for (std::size_t i = 0; channels == 1 && i < x.size(); ++i)
    x[i] = static_cast<float>(i * i % 7) - 1;
  return x;
}

/// How far the gradients differ, after a check of the outputs. Batch norms get some statistics.
double compare_with_plain(Model model, const Tensor& x) {
  const Input input(x, lengths);
  const std::size_t size = Session(model, batch, input.time).run(input).size();
  const std::vector<float> targets = test::random_floats(size, 2);
  const Trainer::Options options{.loss = Mse(), .batch = batch, .time = input.time};
  Trainer(model, options).step(input, {targets});
  Model plain = model;
  plain.rewrites = false;
  CHECK(test::largest_difference(model.predict(x), plain.predict(x)) < 1e-5);
  CHECK(test::largest_difference(model.with_int8().predict(x), plain.with_int8().predict(x)) <
        1e-4);
  return test::largest_difference(Trainer(model, options).gradient({&input, 1}, {targets}),
                                  Trainer(plain, options).gradient({&input, 1}, {targets}));
}

std::string kinds_run(const Model& model, const Purpose& purpose) {
  const Program program(model, {.purpose = purpose, .rewrites = rewrite_for_training});
  std::vector<std::string> kinds;
  for (const Draft::Node& node : program.draft().nodes) kinds.emplace_back(node.layer->kind());
  return join(kinds, " ");
}

}  // namespace

TEST_CASE("rewrites change no result beyond rounding") {
  for (const char* text : test::causal_layers) {
    INFO(std::string(text));
    const Layers layers = parse_layers(cat("dense 6, batchnorm, tanh, ", text));
    CHECK(compare_with_plain(Model({any_length, 4}, layers), symbols_or_values(35, 4)) < 1e-5);
  }
}

TEST_CASE("a wide convolution trains by Winograd's method") {
  for (const char* padding : {"same", "valid", "causal"}) {
    for (const std::size_t time : {35, 36}) {
      const Model model({any_length, 4}, parse_layers(cat("dense 33, conv 50 3 ", padding)));
      test::for_each_isa([&] {
        const double gap = compare_with_plain(model, symbols_or_values(time, 4));
        CHECK((gap > 0 && gap < 1e-5));
      });
    }
  }
}

TEST_CASE("so does a wide 2-D one, whatever its width across") {
  for (const char* window : {"3 same", "3x2 valid", "3x4 causal", "3x1"}) {
    INFO(std::string(window));
    const Model model({any_length, 4},
                      parse_layers(cat("dense 363, reshape 0 11 33, conv2d 34 ", window)));
    const double gap = compare_with_plain(model, symbols_or_values(35, 4));
    CHECK((gap > 0 && gap < 1e-5));
  }
}

TEST_CASE("a transposed convolution that skips its zeros has the bits of the plain sum") {
  for (const char* text :
       {"convtranspose 17 4 2", "convtranspose 5 1 3", "convtranspose 3 2 3 2 causal",
        "reshape 0 3 6, convtranspose2d 5 2x3 2 valid",
        "reshape 0 3 6, convtranspose2d 18 4x3 1x3 dilation=2"}) {
    INFO(std::string(text));
    const Model model({any_length, 4}, parse_layers(cat("dense 18, ", text)));
    Model plain = model;
    plain.rewrites = false;
    const Tensor x = symbols_or_values(35, 4);
    CHECK(test::largest_difference(model.predict(x), plain.predict(x)) == 0);
    CHECK(compare_with_plain(model, x) < 1e-5);
  }
}

TEST_CASE("training merges two products, where rows outnumber the first one's inputs") {
  for (const char* first : {"tanh, dense 19", "dense 3, tanh, dense 19", "abs, embedding 2 19"}) {
    for (const char* next : {"dense 18", "lstm 5 last"}) {
      INFO(std::string(first), ", ", std::string(next));
      const Model model({any_length, 2}, parse_layers(cat(first, ", ", next)));
      CHECK(kinds_run(model, {batch, 35, true}).find("merged") != std::string::npos);
      CHECK(kinds_run(model, {batch, 35}).find("merged") == std::string::npos);
      CHECK(kinds_run(model, {1, 2, true}).find("merged") == std::string::npos);
      Tensor x = symbols_or_values(35, 2);
      for (float& value : x) value = value > 0.5F ? 1 : value > 0 ? -1 : 0;
      CHECK(compare_with_plain(model, x) < 1e-5);
    }
  }
}

TEST_CASE("an embedding takes in the product after it, where steps outnumber symbols") {
  for (const char* next : {"dense 18", "gru 5", "lstm 3 reverse last"}) {
    const Model model({any_length, 1}, parse_layers(cat("embedding 6 4, ", next)));
    CHECK(kinds_run(model, {.time = 7, .training = true}).starts_with("projected_embedding"));
    CHECK(kinds_run(model, {.time = 6}).starts_with("embedding"));
    CHECK(compare_with_plain(model, symbols_or_values(35, 1)) < 1e-5);
  }
}

TEST_CASE("a batch norm after such a product has the same bits in a short run as in a long one") {
  Model model({any_length, 1}, parse_layers("embedding 6 4, dense 18, batchnorm"));
  const Tensor x = symbols_or_values(35, 1);
  const std::vector<float> targets(batch * 35 * 18);
  Trainer(model, {.loss = Mse(), .batch = batch, .time = 35}).step(x, {targets});
  Model half = model;
  half.narrow();
  for (const Model& each : {model, half, model.with_int8()}) {
    Stream stream(each, {}, 1);
    std::vector<float> y(35 * 18);
    CHECK(test::largest_difference(stream.process(x.row(0), y), each.predict(x).row(0)) == 0);
  }
}

TEST_CASE("inference folds batch norms and fuses activations, and follows the model's weights") {
  Model model({any_length, 4}, parse_layers("conv 5 3, batchnorm, relu, residual(batchnorm)"));
  CHECK(kinds_run(model, {}) == "conv batchnorm add");
  CHECK(kinds_run(model, {.training = true}) == "conv batchnorm relu batchnorm add");

  const Tensor x = symbols_or_values(9, 4);
  Session session(model, batch, 9);
  const float before = *session.run(x).data;
  Trainer(model, {.loss = Mse(), .batch = batch, .time = 9}).step(x, {std::vector<float>(225)});
  const Values& y = session.run(x);
  CHECK(*y.data != before);
  CHECK(test::largest_difference({y.data, y.size()}, model.predict(x)) == 0);
}
