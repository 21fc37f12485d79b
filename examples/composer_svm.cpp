// Who wrote this piece? A support vector machine on 26 statistics of a MIDI file, such as its
// tempo, polyphony and pitch classes.
//
//     examples/composer_svm          makes synthetic pieces in four styles, and learns those
//     examples/composer_svm midi     learns your own: midi/Bach/*.mid, midi/Chopin/*.mid, ...
#include <neuma/api/outputs.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/train/fit.h>
#include <neuma/train/prepare.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

int main(int argc, char** argv) try {
  api::check_output("composer_svm.safetensors");
  const std::string folder =
      argc > 1 ? argv[1] : composer::write_synthetic_pieces("synthetic-pieces");
  train::ProgressBar progress;

  const train::Dataset pieces = composer::load(composer::svm_recipe(), folder, progress);
  const auto [training, test] = train::split(pieces, {.test = 0.2});
  std::cout << (argc > 1 ? "Pieces" : "Synthetic pieces") << " in " << folder << ": "
            << training.size() << " to train on, " << test.size() << " unseen to test.\n\n";

  // The kernel measures distances, so the features need one scale. SMOTE then adds points between
  // neighbours until the classes are even. Neither may see the test part.
  const nn::Scaler scaler = train::fit_scaler(training);
  const train::Dataset even = train::smote(training, scaler, 1, progress);
  nn::Svm svm =
      nn::Svm::classifier(train::scaled_inputs(even, scaler), even.classes(), even.labels.size());
  svm.scaler = scaler;
  std::cout << "SMOTE made that " << even.size() << " to train on.\n\n"
            << train::evaluate(svm, test);

  nn::ModelFile model;
  model.add("svm", svm);
  train::record_data(model.info, training, 1);
  model.save("composer_svm.safetensors");
  std::cout << "\nSaved the model. Try: ./neuma predict composer_svm.safetensors FILE\n";
  return progress.finish();
} catch (const Error& error) {
  std::cerr << "composer_svm: " << printable(error.what()) << '\n';
  return 1;
}
