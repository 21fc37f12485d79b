#include <neuma/base/bytes.h>
#include <neuma/base/isa.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

namespace {

Model narrowed(const char* layers) {
  Model model({any_length, 7}, parse_layers(layers));
  model.weights()[0] = 3e-7F;  // A denormal in 16 bits.
  model.narrow();
  return model;
}

Model widened(Model model) {
  model.widen();
  return model;
}

}  // namespace

TEST_CASE("16-bit matrices take half the memory, and give the bits of the same weights as floats") {
  for (const char* layers : {"dense 301, tanh, dense 150", "conv 33 3, batchnorm, lstm 70 both",
                             "dense 64, attention 2 9, conv 64 3 groups=2, gru 129"}) {
    const Model half = narrowed(layers), single = widened(half);
    CHECK(half.weights().size() < 0.6 * single.weights().size());
    test::for_each_isa([&] {
      for (const std::size_t time : {1, 2, 3, 5, 7, 13, 50}) {
        const Tensor x({1, time, 7}, test::random_floats(time * 7, 1));
        const Tensor y = half.predict(x), expected = single.predict(x);
        CHECK(hash(bytes_of(y)) == hash(bytes_of(expected)));
      }
    });
  }
}

TEST_CASE("a half-precision file stays 16 bits in memory, and saves as it was") {
  const Model model({any_length, 7}, parse_layers("lstm 20, dense 3"));
  const std::string bytes = ModelFile(model).bytes(Precision::half);
  const ModelFile file = ModelFile::parse(bytes);
  const Model& loaded = file.part_as<Model>("network");
  CHECK(loaded.graph().has_halves() == (active_isa() != Isa::baseline));
  CHECK(hash(file.bytes(Precision::half)) == hash(bytes));
  CHECK(!ModelFile::parse(ModelFile(model).bytes()).part_as<Model>("network").graph().has_halves());
  // Other weights on its graph keep all their bits.
  const Model other(loaded.graph(), model.arrays());
  CHECK(hash(bytes_of(other.weights())) == hash(bytes_of(model.weights())));
}

TEST_CASE("a model with 16-bit matrices trains, and a stream of it goes on") {
  Model half = narrowed("dense 9, batchnorm, gru 20, dense 3"), single = widened(half);
  const Tensor x({1, 2, 7}, test::random_floats(14, 1));
  const std::vector<float> classes = {0, 2};
  std::vector<float> outputs[2];
  for (Model* model : {&half, &single}) {
    Stream stream(*model);
    stream.step(x.row(0).first(7));
    Trainer(*model, {.batch = 1, .time = 2}).step(x, {classes});
    const std::span<const float> y = stream.step(x.row(0).last(7));
    outputs[model == &half ? 0 : 1].assign(y.begin(), y.end());
  }
  CHECK(outputs[0] == outputs[1]);
  CHECK(hash(bytes_of(half.weights())) == hash(bytes_of(single.weights())));
}
