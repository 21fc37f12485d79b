// The layer of custom_layer.h, without touching the engine: checked, trained, saved, loaded,
// streamed and written as a header for firmware. The network learns to take the noise out of a slow
// wave.
#include "custom_layer.h"

#include <neuma/api/outputs.h>
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/nn/gradient_check.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace neuma;

int main() try {
  api::check_output("custom_layer.safetensors");
  api::check_output("custom_layer_model.h");
  constexpr std::size_t count = 64, steps = 100;
  Random random(1);
  nn::Tensor noisy({count, steps, 1}), clean({count, steps});
  for (std::size_t i = 0; i < clean.size(); ++i) {
    clean[i] = static_cast<float>(std::sin(0.04 * static_cast<double>(i)));
    noisy[i] = clean[i] + static_cast<float>(random.uniform(-1, 1));
  }
  nn::Model model({nn::any_length, 1}, {nn::Dense(4), LeakyIntegrator(), nn::Dense(1)});

  const nn::Input input(noisy);
  const nn::GradientCheck check = nn::check_gradients(model, {&input, 1}, {clean}, nn::Mse());
  std::printf("largest error of the gradient: %.1e, in %s\n", check.error, check.parameter.c_str());

  const train::History history =
      train::fit(model, train::Dataset::of_targets(noisy, clean),
                 {.loss = nn::Mse(), .optimizer = nn::Adam(0.02), .epochs = 60});
  std::printf("squared error on synthetic waves: %.3f, where the noise has 0.333\n\n",
              history.epochs.back().loss);

  model.save("custom_layer.safetensors");
  const nn::Model loaded = nn::Model::load("custom_layer.safetensors", {LeakyIntegrator()});
  std::fputs(loaded.summary().c_str(), stdout);

  nn::Stream stream(loaded);
  std::vector<float> y(steps);
  stream.process(noisy.row(0).first(37), y);
  stream.process(noisy.row(0).subspan(37), std::span(y).subspan(37));
  const bool same = std::ranges::equal(y, model.predict(noisy).row(0));
  std::printf("\ntwo blocks of a stream give %s bits\n", same ? "the same" : "other");

  const embed::Firmware firmware =
      embed::firmware_for(loaded, {.block = 16, .includes = {"custom_layer.h"}});
  write_file("custom_layer_model.h", firmware.header);
  std::printf("wrote custom_layer_model.h, for %zu bytes of RAM\n", firmware.ram);
  return check.error < 0.01 && same ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "custom_layer: %s\n", printable(error.what()).c_str());
  return 1;
}
