// Compares with what tests/oracles/networks.py recorded from PyTorch.
#include <neuma/base/files.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/support.h>

#include <algorithm>

using namespace neuma;
using namespace neuma::nn;

namespace {

Trainer::Options options_of(const Json& about, const Input& x) {
  const std::string& loss = about["loss"].string();
  const std::string& optimizer = about["optimizer"].string();
  Trainer::Options options{.optimizer = Sgd(0.02, 0.9, 0.01), .batch = x.batch, .time = x.time};
  if (loss == "mse") options.loss = Mse();
  if (loss == "binary") options.loss = BinaryCrossEntropy();
  if (optimizer == "adam") options.optimizer = Adam(0.01);
  if (optimizer == "adamw") options.optimizer = AdamW(0.01, 0.1);
  if (optimizer == "clipped") options.clip = 0.1;
  return options;
}

void check_case(const Arrays& all, const std::string& name, const Json& about) {
  const auto array = [&](const std::string& key) {
    const std::string full = cat(name, '.', key);
    REQUIRE(all.find(full) != nullptr);
    return all.floats(full, all.find(full)->shape);
  };
  const Tensor x = array("x");
  const bool is_sequence = x.shape().rank() == 3;
  std::vector<std::uint32_t> lengths;
  for (const Json& length : about["lengths"].items()) lengths.push_back(length.count());
  if (!is_sequence) lengths.clear();
  const Input input(x, lengths);
  const Graph graph(is_sequence ? Shape{name == "fixed" ? input.time : any_length, input.channels}
                                : Shape{x.shape().back()},
                    parse_layers(about["layers"].string()));
  Arrays weights;
  for (const Parameter& p : graph.parameters()) weights.add(p.name, array("before." + p.name));
  Model model(graph, weights);

  // PyTorch's outputs and targets have no rows for padding.
  Session session(model, input.batch, input.time);
  const Values& y = session.run(input);
  const Tensor target = array("target");
  std::vector<float> outputs;
  std::vector<float> targets(y.rows() * target.columns());
  for (std::size_t b = 0, row = 0; b < y.batch; ++b) {
    for (std::size_t t = 0; t < y.length(b); ++t, ++row) {
      outputs.insert(outputs.end(), y.at(b, t), y.at(b, t) + y.channels);
      std::copy_n(target.row(row).data(), target.columns(),
                  &targets[(b * y.time + t) * target.columns()]);
    }
  }
  CHECK(test::largest_difference(outputs, array("y")) < 1e-5);

  Trainer trainer(model, options_of(about, input));
  CHECK(trainer.loss({&input, 1}, {targets}, true).mean ==
        doctest::Approx(array("loss")[0]).epsilon(1e-5));
  const float* gradient = trainer.gradient({&input, 1}, {targets}).data();
  for (std::size_t n = 0; n < graph.parameters().size(); ++n) {
    const Parameter& p = graph.parameters()[n];
    if (p.kind == Parameter::Kind::buffer) continue;
    INFO(p.name);
    const Tensor expected = array("gradient." + p.name);
    const double size = test::largest_difference(expected, Tensor(p.shape));
    CHECK(test::largest_difference(p.fetch(gradient + graph.offset(n)), expected) <
          1e-5 * std::clamp(size, 1.0, 10.0));
  }

  for (int step = 0; step < 10; ++step) trainer.step(input, {targets});
  const Arrays trained = model.arrays();
  for (const Parameter& p : graph.parameters()) {
    INFO(p.name);
    CHECK(test::largest_difference(trained.floats(p.name, p.shape), array("after." + p.name)) <
          1e-4);
  }
}

}  // namespace

TEST_CASE("outputs, gradients and ten optimizer steps agree with PyTorch") {
  const Safetensors fixture =
      Safetensors::parse(read_file("tests/fixtures/networks.safetensors", 1 << 20));
  REQUIRE(fixture.metadata.members().size() == 18);
  for (const Json::Member& each : fixture.metadata.members()) {
    INFO(each.key);
    test::for_each_isa(
        [&] { check_case(fixture.arrays, each.key, Json::parse(each.value.string())); });
  }
}

TEST_CASE("PyTorch's cases have every built-in layer") {
  const Safetensors fixture =
      Safetensors::parse(read_file("tests/fixtures/networks.safetensors", 1 << 20));
  std::string kinds;
  for (const Json::Member& each : fixture.metadata.members()) {
    const Json about = Json::parse(each.value.string());
    kinds += describe(Graph({11, 6}, parse_layers(about["layers"].string()))).dump();
  }
  for_each_built_in([&](const Operation& layer) {
    if (layer.kind() == "primedlstm") return;  // PyTorch has none. See nam_test.cpp.
    INFO(std::string(layer.kind()));
    CHECK(kinds.find(cat('"', layer.kind(), '"')) != std::string::npos);
  });
}
