// Who wrote this piece? Six convolution layers run along 26 statistics of a MIDI file. The layers
// stand in tasks/composer/networks.cpp.
//
//     examples/composer_cnn          makes synthetic pieces in four styles, and learns those
//     examples/composer_cnn midi     learns your own: midi/Bach/*.mid, midi/Chopin/*.mid, ...
#include <neuma/api/outputs.h>
#include <neuma/tasks/composer/networks.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

int main(int argc, char** argv) try {
  api::check_output("composer_cnn.safetensors");
  const std::string folder =
      argc > 1 ? argv[1] : composer::write_synthetic_pieces("synthetic-pieces");
  train::ProgressBar progress;

  const train::Dataset pieces = composer::load(composer::cnn_recipe(), folder, progress);
  const auto [training, test] = train::split(pieces, {.test = 0.2});
  std::cout << (argc > 1 ? "Pieces" : "Synthetic pieces") << " in " << folder << ": "
            << training.size() << " to train on, " << test.size() << " unseen to test.\n\n";

  nn::Model model({1, 26}, composer::cnn_layers(pieces.labels.size()));
  const train::FitOptions options = composer::fit_options(composer::cnn_course, progress);
  const train::History history = train::fit(model, training, options);
  composer::anneal(model, training, options, history);
  std::cout << model.summary() << '\n' << history.text() << '\n' << train::evaluate(model, test);

  model.save("composer_cnn.safetensors");
  std::cout << "\nSaved the model. Try: ./neuma predict composer_cnn.safetensors FILE\n";
  return progress.finish();
} catch (const Error& error) {
  std::cerr << "composer_cnn: " << printable(error.what()) << '\n';
  return 1;
}
