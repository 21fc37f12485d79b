// The files of Neural Amp Modeler.
#include <neuma/base/random.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/session.h>
#include <neuma/tests/fuzz/targets.h>

#include <algorithm>

namespace neuma::fuzz {
namespace {

using namespace nn;

std::vector<float> some_floats(std::size_t count) {
  Random random(1);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(15)) / 16 - 0.5F;
  return values;
}

/// A changed config seldom fits its weights, but a crafted one would. A file whose own are null is
/// read with more than enough, and then with as many as the error asks for.
Model with_weights_that_fit(std::string_view text) {
  Json file = Json::parse(text);
  if (!file["weights"].is_null()) return from_nam(text);
  file.set("weights", Json::array(some_floats(600)));
  try {
    return from_nam(file.dump());
  } catch (const Error& error) {
    const std::string message = error.what();
    const std::size_t place = message.rfind("weights, but its config needs ");
    if (!message.starts_with("the file has 600 ") || place == std::string::npos) throw;
    file.set("weights", Json::array(some_floats(std::stoul(message.substr(place + 30)))));
    return from_nam(file.dump());
  }
}

std::vector<float> play(const Model& model, std::size_t block) {
  constexpr std::size_t steps = 150;
  if (Stream::arena_size(model) > 1 << 20) fail("too large to run here");
  const std::size_t width = model.input_shape().back();
  const std::vector<float> x = some_floats(steps * width);
  Stream stream(model);
  std::vector<float> y(stream.output_size(steps));
  for (std::size_t t = 0; t < steps; t += block) {
    stream.process(std::span(x).subspan(t * width, std::min(block, steps - t) * width),
                   std::span(y).subspan(t * y.size() / steps));
  }
  return y;
}

void use_nam(std::string_view text) {
  const Model model = with_weights_that_fit(text);
  const std::vector<float> y = play(model, 64);
  if (all_finite(y)) require(y == play(model, 37), "any blocks give the same bits");
  std::string written;
  if (!succeeds([&] { written = to_nam(model); })) return;
  const Json file = surely([&] { return Json::parse(written); });
  require(file["sample_rate"] == model.info["sample_rate"], "the rate survives");
  // Other biases can overflow in silence, but nothing else may be wrong.
  try {
    from_nam(written);
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("in silence"), "what is written loads");
  }
}

Inputs nam_samples() {
  Model lstm(lstm_graph(2, 2));
  lstm.info.set("sample_rate", 100);
  const std::string wavenet = to_nam(Model(wavenet_graph({{2, {1, 70}}, {1, {3}}})));
  const auto bare = [](std::string_view architecture, std::string_view config) {
    return cat(R"({"version":"0.7.0","sample_rate":100,"weights":null,"architecture":")",
               architecture, R"(","config":)", config, '}');
  };
  return {
      wavenet,
      to_nam(lstm),
      bare("LSTM", R"({"input_size":1,"hidden_size":3,"num_layers":1,"out_channels":2})"),
      bare("WaveNet",
           R"({"layers":[{"input_size":1,"condition_size":1,"channels":3,"kernel_sizes":[2,3],)"
           R"("dilations":[1,17],"activation":{"type":"LeakyReLU","negative_slope":0.5},)"
           R"("head":{"out_channels":1,"kernel_size":4,"bias":true}}]})"),
      bare(
          "WaveNet",
          cat(R"({"condition_dsp":)", wavenet,
              R"(,"layers":[{"input_size":1,"condition_size":1,"channels":2,"bottleneck":2,)"
              R"("kernel_size":2,"dilations":[1,2],"activation":["Softsign",{"type":"PReLU",)"
              R"("negative_slopes":[0.1,0.2]}],"gating_mode":["gated","blended"],"groups_input":2,)"
              R"("secondary_activation":"Hardswish","conv_pre_film":{"shift":true},"head1x1":)"
              R"({"active":true,"out_channels":2,"groups":2},"head_size":2,"head_bias":false}],)"
              R"("head":{"channels":2,"out_channels":1,"kernel_sizes":[2],"activation":"ReLU"}})")),
      cat(R"({"version":"0.7.0","architecture":"SlimmableContainer","weights":[],"config":)",
          R"({"submodels":[{"max_value":1,"model":)", to_nam(lstm), "}]}}")};
}

}  // namespace

const Target nam_target = {
    "nam", use_nam, nam_samples,
    R"(null|true|false|,1|,64|,1048576|512|513|-1|0.5|1e38|1e39|"Tanh"|"SiLU"|"Hardtanh"|"none"|)"
    R"("LeakyHardtanh"|,"gated":true|,"in_channels":2|,"bottleneck":1|,"head_dilation":9|)"
    R"(,"groups_input_mixin":2|,"layer1x1":{"active":false}|,"conv_post_film":{"shift":false}|)"
    R"(,"layer1x1_post_film":{}|,"head1x1_post_film":{}|,"input_mixin_pre_film":{}|,"min_val":2)",
    true};

}  // namespace neuma::fuzz
