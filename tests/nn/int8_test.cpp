#include <neuma/base/bytes.h>
#include <neuma/nn/description.h>
#include <neuma/nn/kernels/int8.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

Tensor random_tensor(const Shape& shape) {
  return {shape, test::random_floats(shape.elements(), 7)};
}

TEST_CASE("8-bit products match floats with the same weights, in the same bits on every set") {
  for (const std::size_t inputs : {1, 17, 512, 1031}) {
    for (const char* layers : {"dense 1", "dense 33", "dense 90"}) {
      const Model model = Model({inputs}, parse_layers(layers)).with_int8();
      const Model floats(Graph({inputs}, parse_layers(layers)), model.arrays());
      const Tensor x = random_tensor({7, inputs});
      const Tensor y = model.predict(x);
      CHECK(test::largest_difference(y, floats.predict(x)) < 1e-4);
      test::for_each_isa([&] { CHECK(test::largest_difference(y, model.predict(x)) == 0); });
      Session session(model);
      const Values& alone = session.run({x.row(1).data(), 1, 1, inputs});
      CHECK(test::largest_difference({alone.data, alone.size()}, y.row(1)) == 0);
    }
  }
}

TEST_CASE("8-bit sums do not overflow, and keep zeros and NaN") {
  constexpr std::size_t inputs = 2000;
  Arrays weights;
  weights.add("0.weight", {1, inputs}, std::vector<float>(inputs, -3));
  weights.add("0.bias", Tensor({1}, {0.5F}));
  const Model model(Graph({inputs}, parse_layers("dense 1")).with_int8(), weights);
  Tensor x({3, inputs});
  for (float& value : x.row(0)) value = 1e6F;
  x(2, 700) = NAN;
  test::for_each_isa([&] {
    Tensor y({3, 1});
    multiply_int8(row_major(y.data(), 3, 1), row_major(x.data(), 3, inputs), model.weights().data(),
                  model.weights().data() + model.graph().offset(1));
    CHECK(y[0] == doctest::Approx(-6e9).epsilon(1e-4));
    CHECK(y[1] == 0.5F);
    CHECK(std::isnan(y[2]));
  });
}

TEST_CASE("8-bit networks stay near their floats, stream, and survive a file") {
  const Model floats({any_length, 9},
                     parse_layers("conv 40 3 causal, layernorm, attention 2 8, lstm 50, gru 21, "
                                  "elman 30, dense 5"));
  const Model model = floats.with_int8();
  const Tensor x = random_tensor({1, 12, 9});
  const Tensor y = model.predict(x);
  const double error = test::largest_difference(y, floats.predict(x));
  CHECK((error > 0 && error < 0.01));

  const std::string bytes = ModelFile(model).bytes();
  CHECK(bytes.size() < ModelFile(floats).bytes().size() * 0.35);
  const ModelFile file = ModelFile::parse(bytes);
  const auto& loaded = file.part_as<Model>("network");
  CHECK(bytes_of(loaded.weights()) == bytes_of(model.weights()));
  CHECK(bytes_of(loaded.with_int8().weights()) == bytes_of(model.weights()));

  Stream stream(loaded);
  std::span<const float> last;
  CHECK(test::allocations_in([&] {
          for (std::size_t t = 0; t < 12; ++t) last = stream.step(x.row(0).subspan(9 * t, 9));
        }) == 0);
  CHECK(test::largest_difference(last, y.row(0).last(5)) < 1e-5);
}

TEST_CASE("8-bit weights cannot be trained") {
  Model model = Model({4}, parse_layers("dense 1")).with_int8();
  CHECK(test::fails_with("cannot be trained",
                         [&] { const Trainer trainer(model, {.loss = Mse()}); }));
}

}  // namespace
