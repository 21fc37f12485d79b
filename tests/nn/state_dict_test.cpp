// What PyTorch saves besides plain weights. The expected values are worked out from the equations.
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/pytorch.h>
#include <neuma/nn/exchange/state_dict.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

namespace {

using Named = std::pair<std::string, Tensor>;

Safetensors saved(std::initializer_list<Named> tensors, const Json& metadata = {}) {
  Safetensors file{metadata};
  for (const auto& [name, values] : tensors) file.arrays.add(name, values);
  return file;
}

void check_values(std::span<const float> found, const std::vector<float>& expected) {
  CHECK(test::largest_difference(found, expected) < 1e-4);
}

void check_weight(const Safetensors& file, const std::vector<float>& expected) {
  const Arrays plain = plain_weights(file);
  REQUIRE(plain.all().size() == 1);
  check_values(plain.floats("a.weight", plain.all()[0].shape), expected);
}

Model imported(const Safetensors& file, const char* layers, ImportOptions options = {}) {
  options.no_bias = true;
  return from_state_dict(file, parse_layers(layers), options).model;
}

const Tensor identity({2, 2}, {1, 0, 0, 1});

}  // namespace

TEST_CASE("weight norm is undone along any axis, in both spellings") {
  const Tensor v({2, 2, 1}, {3, 4, 4, -3});
  for (const auto& [g_name, v_name] :
       {std::pair("a.weight_g", "a.weight_v"),
        {"a.parametrizations.weight.original0", "a.parametrizations.weight.original1"}}) {
    check_weight(saved({{g_name, {{2, 1, 1}, {5, 10}}}, {v_name, v}}), {3, 4, 8, -6});
    check_weight(saved({{g_name, {{1, 2, 1}, {5, 10}}}, {v_name, v}}), {3, 8, 4, -6});
    Safetensors whole = saved({{g_name, {{1}, {14.142136F}}}, {v_name, v}});
    whole.arrays.all()[0].shape = {};
    check_weight(whole, {6, 8, 8, -6});
    CHECK(test::fails_with("do not match", [&, g = g_name, name = v_name] {
      plain_weights(saved({{g, Tensor({3, 1, 1})}, {name, v}}));
    }));
  }
}

TEST_CASE("spectral norm and pruning are undone, and other parametrizations named") {
  const Tensor w({2, 2}, {0, 4, 1, 0}), first({2}, {1, 0}), second({2}, {0, 1});
  check_weight(saved({{"a.weight_orig", w}, {"a.weight_u", first}, {"a.weight_v", second}}),
               {0, 1, 0.25, 0});
  check_weight(saved({{"a.parametrizations.weight.original", w},
                      {"a.parametrizations.weight.0._u", first},
                      {"a.parametrizations.weight.0._v", second}}),
               {0, 1, 0.25, 0});
  check_weight(saved({{"a.weight_orig", w}, {"a.weight_mask", {{2, 2}, {1, 1, 0, 0}}}}),
               {0, 4, 0, 0});
  CHECK(test::fails_with("remove_parametrizations", [&] {
    plain_weights(saved({{"a.parametrizations.weight.original", w}}));
  }));
}

TEST_CASE("tied weights are restored, and an embedding takes sequences") {
  const Json ties = Json::object({{"format", "pt"}, {"1.weight", "0.weight"}});
  const Model model =
      imported(saved({{"0.weight", {{2, 2}, {1, 2, 3, 4}}}}, ties), "embedding 2 2, dense 2");
  check_values(model.predict({{1, 2, 1}, {1, 0}}), {11, 25, 5, 11});
}

TEST_CASE("norms may have no weights, unless it is open which has none") {
  const Tensor x({1, 2}, {1, 5}), twos({2}, {2, 2});
  check_values(imported(saved({{"fc.weight", identity}}), "layernorm, dense 2").predict(x),
               {-1, 1});
  const Safetensors measured =
      saved({{"0.running_mean", {{2}, {0, 1}}}, {"0.running_var", {{2}, {1, 4}}}});
  check_values(imported(measured, "batchnorm").predict(x), {1, 2});
  CHECK(test::fails_with("track_running_stats", [&] {
    imported(saved({{"0.weight", twos}}), "batchnorm");
  }));

  const char* layers = "layernorm, dense 2, layernorm";
  check_values(imported(saved({{"1.weight", identity}, {"2.weight", twos}}), layers).predict(x),
               {-2, 2});
  check_values(imported(saved({{"0.weight", twos}, {"1.weight", identity}}), layers).predict(x),
               {-1, 1});
  const Safetensors named = saved({{"fc.weight", identity}, {"norm.weight", twos}});
  CHECK(test::fails_with("`modules`", [&] { imported(named, layers); }));
  check_values(imported(named, layers, {.modules = {"fc", "norm"}}).predict(x), {-2, 2});
}

TEST_CASE("import guesses no axis") {
  const Named conv = {"0.weight", {{2, 1, 1}, {1, -1}}};
  for (const char* layers : {"conv 2 1, softmax", "conv 2 1, relu, maxpool 2, layernorm"})
    CHECK(test::fails_with("`on-channels`", [&] { imported(saved({conv}), layers); }));
  check_values(imported(saved({conv}), "conv 2 1, softmax", {.on_channels = true})
                   .predict(Tensor({1, 1, 1})),
               {0.5, 0.5});
  CHECK_NOTHROW(imported(saved({conv}), "conv 2 1, globalavg, softmax"));
  const Safetensors both = saved({conv, {"1.weight", identity}});
  CHECK_NOTHROW(imported(both, "conv 2 1, dense 2, softmax", {.steps = 3}));
  CHECK(test::fails_with("`on-channels`",
                         [&] { imported(both, "conv 2 1, dense 2", {.steps = 2}); }));
  CHECK(test::fails_with("drop \"flatten\"",
                         [&] { imported(saved({conv}), "conv 2 1, flatten", {.steps = 3}); }));
}
