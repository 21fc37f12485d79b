// The genre MLP's step and a new chorale, from the same objects as the page's module.
#include <neuma/nn/layers.h>
#include <neuma/nn/trainer.h>
#include <neuma/tasks/chorale/harmonize.h>

#include "timing.h"

int main() {
  using namespace bench;
  using namespace neuma;
  const nn::Tensor x({batch, inputs}, random_floats(batch * inputs, -1, 1));
  const std::vector<float> t = random_floats(batch, 0, 1);
  nn::Model model({inputs}, {nn::Dense(units), nn::Sigmoid(), nn::Dense(1), nn::Sigmoid()});
  nn::Trainer trainer(model, {nn::Mse(), nn::Sgd(rate, momentum), batch});
  print_median("a step of neuma", 500, [&] { trainer.step(x, {t}); });

  const nn::ModelFile file = nn::ModelFile::load("tasks/chorale/chorale.safetensors");
  print_median("a chorale of 16 bars", 5, [&] {
    chorale::Network network(file);
    chorale::compose(network, 16, {});
  });
}
