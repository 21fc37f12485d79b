// The files in tests/fixtures/version1 were written by release 0.1.0, from synthetic data. Every
// later release must open them, so they are never written again: a new format adds a folder.
#include <neuma/base/files.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model_file.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/checkpoint.h>
#include <neuma/train/fit.h>

using namespace neuma;

namespace {

std::string stored(std::string_view name) {
  return read_file(cat("tests/fixtures/version1/", name), 1 << 20);
}

struct Steps : train::Monitor {
  int taken = 0;
  bool should_stop() override { return ++taken < 0; }
};

}  // namespace

TEST_CASE("a model of format 1 opens whole, with every kind of layer and learner") {
  for (const char* name : {"single.safetensors", "half.safetensors"}) {
    // Loading compares each part's outputs with those that its writer found.
    const nn::ModelFile file = nn::ModelFile::parse(stored(name));
    CHECK(file.parts().size() == 14);
    CHECK(file.info["labels"].strings() == std::vector<std::string>{"house", "jungle", "Dvořák"});
    CHECK(file.extras.floats("table", {2})[1] == 7);
    CHECK(file.part("series").scaler.deviation == std::vector<float>{2});
    const nn::Tensor x({1, 2}, {6, 1});
    for (const char* learner : {"svm", "lda", "kernel_ridge", "forest"}) {
      CHECK(nn::argmax(file.part(learner).predict(x)) == 1);
    }
  }
}

TEST_CASE("a checkpoint of format 1 resumes where it stopped") {
  const int classes[] = {0, 1, 1, 0};
  const auto data =
      train::Dataset::of_classes(nn::Tensor({4, 2}, {0, 0, 0, 1, 1, 0, 1, 1}), classes);
  const auto trained = [&](Steps& monitor) {
    nn::Model model({2}, nn::parse_layers("dense 4, tanh, dense 2"));
    train::fit(model, data,
               {.optimizer = nn::Adam(0.05), .epochs = 10, .batch = 2, .monitor = &monitor});
    return model;
  };
  const test::TemporaryFolder folder;
  train::Checkpoint checkpoint(folder.write("state", stored("xor.checkpoint")),
                               Json::object({{"seed", 1}}), true);
  Steps resumed, unbroken;
  resumed.checkpoint = &checkpoint;
  CHECK(test::largest_difference(trained(resumed).weights(), trained(unbroken).weights()) < 1e-5);
  CHECK(resumed.taken == unbroken.taken - 7);
}

TEST_CASE("a checkpoint may name a setting that its recipe no longer has") {
  const test::TemporaryFolder folder;
  const auto open = [&](const char* run) {
    return train::Checkpoint(folder / "state", Json::parse(run), true);
  };
  open(R"({"settings": {"group": "file", "epochs": 6}})").save();
  CHECK_NOTHROW(open(R"({"settings": {"epochs": 6}})"));
  CHECK(test::fails_with("epochs was 6", [&] { open(R"({"settings": {"epochs": 7}})"); }));
}

TEST_CASE("a checkpoint from before a setting is of a run in floats, or with that number at 0") {
  const test::TemporaryFolder folder;
  const auto open = [&](const char* run) {
    return train::Checkpoint(folder / "state", Json::parse(run), true);
  };
  open(R"({"settings": {}})").save();
  CHECK_NOTHROW(open(R"({"settings": {"precision": "f32", "units": 0}})"));
  CHECK(test::fails_with("units was not set", [&] { open(R"({"settings": {"units": 9}})"); }));
  CHECK(test::fails_with("precision was not set",
                         [&] { open(R"({"settings": {"precision": "bf16"}})"); }));
}
