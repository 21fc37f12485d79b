// A layer of your own, without touching the engine: written, checked, trained, saved and loaded.
#include <neuma/base/random.h>
#include <neuma/nn/gradient_check.h>
#include <neuma/nn/layers.h>
#include <neuma/tasks/outputs.h>
#include <neuma/train/fit.h>
#include <neuma/train/metrics.h>
#include <neuma/train/split.h>

#include <cstdio>

using namespace neuma;

/// y = x where x > 0, else a x, with a learned slope a for each channel (He, Zhang, Ren and Sun,
/// "Delving Deep into Rectifiers").
class LeakyRelu : public nn::Layer {
 public:
  std::string_view kind() const override { return "leaky_relu"; }

  nn::Shape build(std::span<const nn::Shape> inputs,
                  std::vector<nn::Parameter>& parameters) const override {
    parameters.push_back(
        {.name = "slope", .shape = {nn::one_input(inputs).back()}, .centre = 0.25});
    return inputs[0];
  }

  void forward(const nn::Pass& pass) const override {
    const nn::Values& x = pass.input();
    const float* a = pass.weights[0];
    for (std::size_t i = 0; i < x.size(); ++i)
      pass.output.data[i] = x.data[i] * (x.data[i] > 0 ? 1 : a[i % x.channels]);
  }

  void backward(const nn::Pass& pass, nn::Backward& gradients) const override {
    const nn::Values& x = pass.input();
    const float* a = pass.weights[0];
    const float* dy = gradients.output.data;
    float* dx = gradients.input().data;
    float* da = gradients.gradient(0);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (dx != nullptr) dx[i] = dy[i] * (x.data[i] > 0 ? 1 : a[i % x.channels]);
      if (x.data[i] <= 0) da[i % x.channels] += dy[i] * x.data[i];
    }
  }
};

/// Points in a square, labelled by whether they lie within a circle.
train::Dataset synthetic_points(std::size_t count) {
  Random random(1);
  nn::Tensor x({count, 2});
  for (float& value : x) value = static_cast<float>(random.uniform(-1, 1));
  std::vector<int> classes(count);
  for (std::size_t i = 0; i < count; ++i)
    classes[i] = x(i, 0) * x(i, 0) + x(i, 1) * x(i, 1) < 0.6 ? 0 : 1;
  return train::Dataset::of_classes(x, classes, {"inside", "outside"});
}

int main() try {
  check_output("custom_layer.safetensors");
  const auto [training, test] = train::split(synthetic_points(1000));
  nn::Model model({2}, {nn::Dense(16), LeakyRelu(), nn::Dense(2), nn::Softmax()});

  const nn::Tensor x({3, 2}, {0.1F, 0.7F, -0.4F, 0.2F, 0.9F, -0.8F});
  const nn::Input input(x);
  const float classes[] = {0, 0, 1};
  const nn::GradientCheck check =
      nn::check_gradients(model, {&input, 1}, {classes}, nn::CrossEntropy());
  std::printf("largest error of the gradient: %.1e, in %s\n\n", check.error,
              check.parameter.c_str());

  train::fit(model, training, {.optimizer = nn::Adam(0.02), .epochs = 30});
  model.save("custom_layer.safetensors");
  const nn::Model loaded = nn::Model::load("custom_layer.safetensors", {LeakyRelu()});
  std::printf("%s\non synthetic points, after saving and loading:\n%s", loaded.summary().c_str(),
              train::evaluate(loaded, test).text.c_str());
  return check.error < 0.01 ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "custom_layer: %s\n", printable(error.what()).c_str());
  return 1;
}
