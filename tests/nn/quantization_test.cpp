#include <neuma/base/bytes.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers/quantized.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/quantization.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/layer_cases.h>
#include <neuma/tests/support/quantized_cases.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

using Operation = Quantized::Operation;

Tensor samples_for(const Model& model, std::size_t count, std::size_t time = 13) {
  const Shape input = model.input_shape();
  const Shape shape = input.batched(count, input[0] == any_length ? time : input[0]);
  return {shape, test::random_floats(shape.elements(), 3)};
}

Model calibrated_on(const Model& model, const Tensor& x) {
  Calibration calibration(model);
  calibration.add(x);
  return with_int8_activations(calibration);
}

/// Its batch norms have statistics, and gains of both signs.
Model with_norms(const Shape& input, std::string_view layers) {
  const Model fresh(input, parse_layers(layers));
  const Arrays initial = fresh.arrays();
  Arrays weights;
  for (const Array& array : initial.all()) {
    std::vector<float> values = test::random_floats(array.shape.elements(), weights.all().size());
    for (float& x : values) x = array.name.ends_with("var") ? 1 + x / 2 : x;
    array.shape.rank() > 1 ? weights.add(array) : weights.add(array.name, array.shape, values);
  }
  return {fresh.graph(), weights};
}

/// The root of the squared error, as a share of that of the values.
double relative_error(const Tensor& found, const Tensor& expected) {
  REQUIRE(found.shape() == expected.shape());
  double error = 0, size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error += std::pow(found[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

std::string kinds_of(const Model& model) {
  std::vector<std::string> kinds;
  for (const Graph::Node& node : model.graph().nodes()) {
    const std::string_view kind = node.layer->kind();
    kinds.push_back(kind.starts_with("quantized_") ? cat('q', kind.substr(10)) : cat(kind));
  }
  return join(kinds, " ");
}

/// The equation of kernels/quantized.h, for bytes [time, height, channels] and whole weights.
std::vector<float> plain_windows(const Quantized::Settings& s, const Tensor& x, const Tensor& w,
                                 float gain, const Tensor& bias) {
  const Window along = s.window(0), across = s.window(1);
  const bool mixes = s.operation == Operation::convolution;
  const std::size_t time = x.shape()[1], height = x.shape()[2], channels = x.shape()[3];
  const auto sum_at = [&](std::size_t t, std::size_t h, std::size_t f) {
    float sum = 0;
    std::size_t i = 0;
    for (std::size_t c = mixes ? 0 : f; c < (mixes ? channels : f + 1); ++c) {
      for (std::size_t k = 0; k < along.width * across.width; ++k, ++i) {
        const std::size_t u = along.source(t, k / across.width);
        const std::size_t v = across.source(h, k % across.width);
        const float byte = u < time && v < height ? x[(u * height + v) * channels + c]
                                                  : static_cast<float>(s.zero_point);
        sum = s.operation == Operation::max_pool       ? std::max(sum, byte)
              : s.operation == Operation::average_pool ? sum + byte
                                                       : sum + byte * w(f, i);
      }
    }
    return sum;
  };
  std::vector<float> y;
  for (std::size_t t = 0; t < along.output_size(time); ++t) {
    for (std::size_t h = 0; h < across.output_size(height); ++h) {
      for (std::size_t f = 0; f < s.filters; ++f) y.push_back(sum_at(t, h, f) * gain + bias[f]);
    }
  }
  return y;
}

void compare_with_plain_loop(const Quantized::Settings& s) {
  constexpr float gain = 0x1p-6F;
  const std::size_t channels = s.channels;
  const Model model = [&] {
    const Graph graph({7, 5, channels},
                      {Quantized({Operation::input, channels, channels}), Quantized(s)});
    const Shape shape = graph.parameters()[2].shape;
    Tensor w(shape, test::random_floats(shape.elements(), 1));
    for (float& value : w) value = shape.rank() > 1 ? std::rint(127 * value) * gain : gain;
    for (std::size_t f = 0; shape.rank() > 1 && f < s.filters; ++f) w(f, 0) = -127 * gain;
    Arrays weights;
    weights.add("0.weight", {channels}, std::vector<float>(channels, 1));
    weights.add("0.bias", Tensor({channels}));
    weights.add("1.weight", w);
    weights.add("1.bias", {s.filters}, test::random_floats(s.filters, 2));
    return Model(graph, weights);
  }();
  Tensor x = samples_for(model, 1), bytes = x;
  for (std::size_t i = 0; i < x.size(); ++i)
    bytes[i] = std::clamp(std::rint(x[i] = std::rint(300 * x[i]) / 2 + 128), 0.0F, 255.0F);
  const Arrays weights = model.arrays();
  Tensor w = weights.floats("1.weight", model.graph().parameters()[2].shape);
  for (float& value : w) value /= gain;
  const std::vector<float> expected =
      plain_windows(s, bytes, w, gain, weights.floats("1.bias", {s.filters}));
  CHECK(test::largest_difference(model.predict(x), expected) == 0);
}

TEST_CASE("kernels on bytes give exactly what a plain loop does") {
  for (const Operation operation : {Operation::convolution, Operation::depthwise,
                                    Operation::max_pool, Operation::average_pool}) {
    for (const std::size_t channels : {1, 3, 8, 37}) {
      Quantized::Settings s{
          .operation = operation,
          .channels = channels,
          .filters = operation == Operation::convolution ? 42 - channels : channels,
          .zero_point = 9,
          .output = Stored::floats,
          .dimensions = Dimensions::two,
          .width = {3, 2}};
      compare_with_plain_loop(s);
      s.width = 3;
      s.stride = {1, 2};
      s.dilation = {2, 1};
      s.padding = Padding::same;
      compare_with_plain_loop(s);
    }
  }
}

TEST_CASE("networks on bytes stay near their floats, and survive a file") {
  for (const test::QuantizedCase& each : test::quantized_cases) {
    CAPTURE(each.layers);
    const Model floats = with_norms({12, 6}, each.layers);
    const Tensor x = samples_for(floats, 3);
    const Model model = calibrated_on(floats, x);
    CHECK(kinds_of(model) == each.kinds);
    const Tensor y = model.predict(x);
    CHECK(relative_error(y, floats.predict(x)) < 0.025);

    const ModelFile file = ModelFile::parse(ModelFile(model).bytes());
    const auto& loaded = file.part_as<Model>("network");
    CHECK(bytes_of(loaded.weights()) == bytes_of(model.weights()));
    Session session(loaded);
    const Values& alone = session.run({x.row(1).data(), 1, 12, 6});
    CHECK(test::largest_difference({alone.data, alone.size()}, y.row(1)) == 0);
  }
}

TEST_CASE("every layer works between layers on bytes") {
  const auto check = [](const std::string& row) {
    CAPTURE(row);
    const Model floats({any_length, 5}, parse_layers("dense 6, " + row + ", dense 3"));
    const Tensor x = samples_for(floats, 2);
    CHECK(relative_error(calibrated_on(floats, x).predict(x), floats.predict(x)) < 0.04);
  };
  std::ranges::for_each(test::causal_layers, check);
  std::ranges::for_each(test::other_layers, check);
}

TEST_CASE("bytes stream with the bits of the whole, and skip padding") {
  for (const char* end : {"", ", globalavg", ", globalmax"}) {
    Model floats = with_norms({any_length, 5},
                              cat("conv 6 3 causal dilation=2, conv 6 2 causal groups=6 stride=2, "
                                  "maxpool 2 1, residual(conv 6 2 causal), avgpool 2 1",
                                  end));
    floats.scaler = {std::vector<float>(5, 0.5F), std::vector<float>(5, 0.1F)};
    const Tensor x = samples_for(floats, 1, 30);
    const Model model = calibrated_on(floats, x);
    const Tensor y = model.predict(x);
    CHECK(relative_error(y, floats.predict(x)) < 0.025);
    for (const std::size_t block : {1, 7}) {
      Stream stream(model, {}, block);
      std::vector<float> found(stream.output_size(30));
      for (int sequence = 0; sequence < 2; ++sequence, stream.reset())
        CHECK(test::largest_difference(stream.process(x, found), y) == 0);
    }

    const std::uint32_t length[] = {19};
    const Tensor shorter = model.predict(Tensor({1, 19, 5}, x.row(0).first(95)));
    Session session(model, 1, 30);
    CHECK(test::largest_difference({session.run({x, length}).data, shorter.size()}, shorter) == 0);
  }
}

TEST_CASE("values past the calibrated range saturate") {
  Arrays weights;
  weights.add("0.weight", Tensor({1, 1}, {2}));
  weights.add("0.bias", Tensor({1}, {1}));
  const Model model =
      calibrated_on(Model(Graph({1}, parse_layers("dense 1")), weights), Tensor({2, 1}, {-1, 4}));
  const Tensor y = model.predict(Tensor({4, 1}, {-1e30F, 0, 4, 1e30F}));
  CHECK(test::largest_difference(y, Tensor({4}, {-1, 1, 9, 9})) < 1e-3);
}

TEST_CASE("a rare outlier does not take the range") {
  const Model floats({1}, parse_layers("dense 1"));
  Tensor x({2000, 1});
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = i == 0 ? 1e6F : i % 2 == 0 ? 3 : -1;
  Calibration calibration(floats);
  calibration.add(x);
  CHECK(calibration.range(0).lowest == -1);
  CHECK(calibration.range(0).highest == 6);
}

TEST_CASE("what cannot have 8-bit activations is refused") {
  const Model floats({4}, parse_layers("dense 2")), recurrent({3, 4}, parse_layers("gru 2"));
  CHECK(test::fails_with("no sample", [&] { with_int8_activations(Calibration(floats)); }));
  CHECK(test::fails_with("has none", [&] { calibrated_on(recurrent, samples_for(recurrent, 1)); }));
  CHECK(test::fails_with("takes the shape", [&] { calibrated_on(floats, Tensor({1, 5})); }));
  Model model = calibrated_on(floats, Tensor({1, 4}));
  CHECK(test::fails_with("already", [&] { const Calibration again(model); }));
  CHECK(test::fails_with("cannot be trained", [&] { const Trainer t(model, {.loss = Mse()}); }));
  CHECK(test::fails_with("unknown layer", [] { parse_layers("quantized_conv"); }));
  CHECK(test::fails_with("do not fit", [] {
    const Graph graph({1}, {Quantized({Operation::convolution, 5, 1})});
  }));
}

}  // namespace
