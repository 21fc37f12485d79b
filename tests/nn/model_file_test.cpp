#include <neuma/base/files.h>
#include <neuma/nn/classic/load.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/nn/model_file.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

namespace {

Model small_model() {
  Model model({any_length, 3},
              parse_layers("conv 17 2, batchnorm 0.01 0.3, gru 4 both last, dense 2"));
  model.scaler = {{0.1F, 0.2F, 0.3F}, {1, 2, 3}};
  model.info.set("labels", Json::parse(R"(["house", "jungle"])"));
  return model;
}

struct Shift : Dropout {
  explicit Shift(float amount) : Dropout(0), amount_(amount) {}
  std::string_view kind() const override { return "shift"; }
  void forward(const Pass& pass) const override {
    for (std::size_t i = 0; i < pass.output.size(); ++i)
      pass.output.data[i] = pass.input().data[i] + amount_;
  }
  float amount_;
};

}  // namespace

TEST_CASE("a model comes back from its file whole") {
  const test::TemporaryFolder folder;
  const Model model = small_model();
  model.save(folder / "m.safetensors");
  const Model loaded = Model::load(folder / "m.safetensors");
  const Tensor x({2, 5, 3}, test::random_floats(30, 1));
  CHECK(test::largest_difference(loaded.predict(x), model.predict(x)) == 0);
  CHECK(loaded.info["labels"].strings()[1] == "jungle");
  CHECK(ModelFile(loaded).bytes() == read_file(folder / "m.safetensors", 1 << 20));
  CHECK(loaded.summary().find("3 gru                     [8]                    552\n") !=
        std::string::npos);
}

TEST_CASE("half precision is smaller and nearly the same") {
  const ModelFile file = small_model();
  const Tensor x({2, 5, 3}, test::random_floats(30, 1));
  const std::string half = file.bytes(Precision::half);
  const double difference = test::largest_difference(
      ModelFile::parse(half).part("network").predict(x), file.part("network").predict(x));
  CHECK(half.size() < file.bytes().size() - 1000);
  CHECK(difference > 0);
  CHECK(difference < 1e-3);

  Arrays arrays;
  arrays.add("a", Tensor({1, 5}, {1 + 0x1p-11F, 1 + 0x3p-11F, -0x3p-25F, 65504, 0x1.fffp-15F}));
  arrays.halve_precision();
  CHECK(test::largest_difference(arrays.floats("a", {1, 5}),
                                 Tensor({5}, {1, 1 + 0x1p-9F, -0x1p-23F, 65504, 0x1p-14F})) == 0);
}

TEST_CASE("cut-off, damaged, foreign and newer files are refused with the cause") {
  const std::string bytes = ModelFile(small_model()).bytes();
  const auto parse = [](const std::string& changed) {
    return [changed] { ModelFile::parse(changed); };
  };
  CHECK(test::fails_with("empty", parse("")));
  CHECK(test::fails_with("not a safetensors file", parse("RIFF....WAVEfmt ")));
  CHECK(test::fails_with("cut off", parse(bytes.substr(0, 100))));
  CHECK(test::fails_with("cut off", parse(bytes.substr(0, bytes.size() - 1))));
  CHECK(test::fails_with("checksum", parse(bytes.substr(0, bytes.size() - 2) + "xx")));
  CHECK(test::fails_with("not a neuma model",
                         parse(Safetensors{{}, small_model().arrays()}.bytes())));
  Safetensors newer = Safetensors::parse(bytes);
  newer.metadata.set("neuma", "2");
  CHECK(test::fails_with("format version 2", parse(newer.bytes())));
}

TEST_CASE("a user's layer loads from a table, and the self-test notices that it changed") {
  const std::string bytes = ModelFile(Model({3}, {Dense(2), Shift(1)})).bytes();
  CHECK(ModelFile::parse(bytes, {Shift(1)}).parts().size() == 1);
  CHECK(test::fails_with("unknown layer \"shift\"", [&] { ModelFile::parse(bytes); }));
  CHECK(test::fails_with("self-test", [&] { ModelFile::parse(bytes, {Shift(2)}); }));
}

TEST_CASE("missing, spare and mis-shaped weights are named") {
  const Arrays weights = Model({3}, {Dense(2), Dense(1)}).arrays();
  const auto with = [&](const char* text) {
    return [&, text] { Model(Graph({3}, parse_layers(text)), weights); };
  };
  CHECK(test::fails_with("tensor 2.weight is missing", with("dense 2, dense 1, dense 1")));
  CHECK(test::fails_with("tensor 1.weight belongs to no layer", with("dense 2")));
  CHECK(test::fails_with("0.weight: expected the shape [4, 3], found [2, 3]",
                         with("dense 4, dense 1")));
}

TEST_CASE("a small file cannot make its self-test large") {
  const auto self_test_of = [](const Shape& input, const char* layers) {
    const ModelFile file = ModelFile::parse(ModelFile(Model(input, parse_layers(layers))).bytes());
    return file.part("network").self_test().size();
  };
  CHECK(self_test_of({4096, 128}, "conv 2 3, globalmax") == 2);
  CHECK(self_test_of({1 << 12, 1 << 19}, "relu") == 0);            // 8 GiB in, and 8 out.
  CHECK(self_test_of({1 << 21, 1}, "maxpool 1000000 1") == 0);     // 10^12 comparisons.
  CHECK(self_test_of({4096, 1}, "conv 1 30000, globalmax") == 0);  // 470 MiB of windows.

  Part part{"svm", Json::object({{"gamma", 1}, {"classes", 0}, {"kernel", "rbf"}})};
  part.arrays.add("counts", {1}, std::vector<std::int32_t>{0});
  part.arrays.add("vectors", Tensor({0, 1 << 26}));
  part.arrays.add("beta", Tensor({1, 0}));
  part.arrays.add("biases", Tensor({1}));
  part.arrays.add("slopes", Tensor({0}));
  CHECK(load_classic(part)->self_test().size() == 0);
}

TEST_CASE("a setting too large for a float is refused, since no file could hold it") {
  CHECK(test::fails_with("below 1e38", [] { parse_layers("batchnorm 1e39"); }));
}
