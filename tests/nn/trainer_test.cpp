#include <neuma/base/bytes.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

using enum ComputePrecision;

// Large enough that every layer shares its work among threads.
constexpr const char* every_layer =
    "conv 48 3, gelu, batchnorm, conv 34 3, lstm 20 both dropout=0.2, layernorm, attention 2 30, "
    "dropout 0.1, gru 33, elman 24, maxpool 2, dense 70, relu, globalavg, dense 130, tanh, dense "
    "5, softmax";

struct Batch {
  Tensor x{{20, 60, 7}, test::random_floats(20 * 60 * 7, 1)};
  std::vector<std::uint32_t> lengths;
  std::vector<float> classes;

  Batch() {
    for (std::uint32_t b = 0; b < 20; ++b) {
      lengths.push_back(60 - 2 * b);
      classes.push_back(static_cast<float>(b % 5));
    }
  }
};

std::string trained_bytes(const char* layers, double clip, ComputePrecision precision) {
  const Batch batch;
  Model model({60, 7}, parse_layers(layers));
  Trainer trainer(model,
                  {.optimizer = AdamW(0.01), .batch = 20, .clip = clip, .precision = precision});
  with_workers([&] {
    for (int step = 0; step < 3; ++step) trainer.step({batch.x, batch.lengths}, {batch.classes});
  });
  return ModelFile(model).bytes();
}

}  // namespace

TEST_CASE(
    "the model file has the same bytes at any thread count, on every instruction set with FMA") {
  constexpr const char* mlp = "flatten, dense 300, sigmoid, dense 5";
  for (const auto& each :
       {std::pair(every_layer, f32), {mlp, f32}, {every_layer, bf16}, {mlp, bf16}}) {
    std::string first[2];  // With FMA, and without.
    test::for_each_isa([&] {
      std::string& expected = first[active_isa() == Isa::baseline ? 1 : 0];
      for (const int threads : {1, 2, 5}) {
        test::with_threads(threads, [&] {
          const std::string found = hexadecimal(hash(trained_bytes(each.first, 0, each.second)));
          if (expected.empty()) expected = found;
          CHECK(found == expected);
        });
      }
    });
    // CI compares this line between x86-64 and AArch64.
    MESSAGE("bits with FMA: ", first[0]);
  }
}

TEST_CASE("fusing the optimizer with the gradient changes no bit") {
  for (const ComputePrecision precision : {f32, bf16})
    CHECK(hash(trained_bytes(every_layer, 0, precision)) ==
          hash(trained_bytes(every_layer, 1e30, precision)));
}

TEST_CASE("nor does plain SGD's update of one tile during the next") {
  const Tensor x({32, 100}, test::random_floats(3200, 1));
  const std::vector<float> classes(32, 1);
  test::for_each_isa([&] {
    std::uint64_t hashes[2];
    for (const int stored : {0, 1}) {
      Model model({100}, parse_layers("dense 300, sigmoid, dense 5"));
      Trainer trainer(model, {.optimizer = Sgd(0.1, 0.9), .clip = stored * 1e30});
      for (int step = 0; step < 2; ++step) trainer.step(x, {classes});
      hashes[stored] = hash(bytes_of(model.weights()));
    }
    CHECK(hashes[0] == hashes[1]);
  });
}

TEST_CASE("in bfloat16 the gradient is near that of floats, and inference is in floats") {
  const Batch batch;
  const Input x(batch.x, batch.lengths);
  Model model({60, 7},
              parse_layers("conv 48 3, gelu, lstm 21, attention 3 30, gru 33, globalavg, dense 5"));
  Trainer exact(model, {.batch = 20}), rounded(model, {.batch = 20, .precision = bf16});
  const std::span<const float> g = exact.gradient({&x, 1}, {batch.classes});
  const std::span<const float> h = rounded.gradient({&x, 1}, {batch.classes});
  double size = 0, error = 0;
  for (std::size_t i = 0; i < g.size(); ++i) {
    size += g[i] * g[i];
    error += (g[i] - h[i]) * (g[i] - h[i]);
  }
  CHECK(std::sqrt(error / size) > 1e-4);
  CHECK(std::sqrt(error / size) < 2e-2);
  CHECK(rounded.loss({&x, 1}, {batch.classes}).mean == exact.loss({&x, 1}, {batch.classes}).mean);
}

TEST_CASE("a training step, an inference call and a stream's step allocate nothing") {
  const Batch batch;
  Model model({any_length, 7}, parse_layers(every_layer));
  model.scaler = {std::vector<float>(7, 0.5F), std::vector<float>(7, 2)};
  Trainer trainer(model, {.batch = 20, .time = 60});
  std::vector<float> arena(Session::arena_size(model, 20, 60) + 1);
  Session session(model, 20, 60, std::span(arena).subspan(1));
  const Model causal({any_length, 7}, parse_layers("conv 8 3 causal, lstm 8, attention 2"));
  Stream stream(causal);
  test::with_threads(2, [&] {
    with_workers([&] {
      CHECK(test::allocations_in([&] {
              trainer.step({batch.x, batch.lengths}, {batch.classes});
            }) == 0);
      CHECK(test::allocations_in([&] { session.run(batch.x); }) == 0);
      CHECK(test::allocations_in([&] { stream.step(batch.x.row(0).first(7)); }) == 0);
      CHECK(test::allocations_in([&] { model.predict(batch.x); }) > 0);
    });
  });
  CHECK(test::largest_difference({session.run(batch.x).data, 100}, model.predict(batch.x)) == 0);
}

TEST_CASE("an infinite input is an error even where the loss is finite") {
  for (const char* text : {"dense 3, tanh, last_step", "lstm 3 last"}) {
    Model model({1, 2}, parse_layers(text));
    const std::uint64_t before = hash(bytes_of(model.weights()));
    Trainer trainer(model, {});
    const float classes[] = {1};
    CHECK(test::fails_with("value 2 of the input is infinite", [&] {
      trainer.step(Tensor({1, 1, 2}, {1, -INFINITY}), {classes});
    }));
    CHECK(hash(bytes_of(model.weights())) == before);
    CHECK(std::isfinite(trainer.step(Tensor({1, 1, 2}, {1, 1e30F}), {classes}).mean));
  }
}

TEST_CASE("a loss that turns NaN is an error, and leaves the weights alone") {
  Model model({2}, parse_layers("dense 3, relu, dense 2"));
  const std::uint64_t before = hash(bytes_of(model.weights()));
  Trainer trainer(model, {});
  const float classes[] = {1};
  CHECK(test::fails_with("the loss became NaN at step 1", [&] {
    trainer.step(Tensor({1, 2}, {NAN, 1}), {classes});
  }));
  CHECK(hash(bytes_of(model.weights())) == before);
}

TEST_CASE("row weights, ignored targets and groups make a weighted mean") {
  float logits[] = {0, 0, 2, 0, 1, 3, 5, 5};
  float gradient[8];
  const float classes[] = {0, 0, 1, -1};
  const float weights[] = {1, 3};
  const MeanLoss loss =
      CrossEntropy(2).compute({{logits, 2, 1, 4}, {classes, weights}, {gradient, 2, 1, 4}});
  CHECK(loss.weight == 5);
  CHECK(loss.mean == doctest::Approx((std::log(2) + 4 * std::log(1 + std::exp(-2))) / 5));
  CHECK(gradient[1] == doctest::Approx(0.1));
  CHECK(gradient[6] == 0);
}
