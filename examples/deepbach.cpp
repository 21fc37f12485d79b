// DeepBach: four networks learn each voice from its surroundings, and pseudo-Gibbs sampling writes
// a new chorale with them.
//
//     examples/deepbach [FOLDER [OUT.mid]]
//
// FOLDER has four-voice MIDI files. The networks are smaller than the published ones, which
// `neuma train deepbach` trains.
#include <neuma/api/outputs.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/recipes.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

int main(int argc, char** argv) try {
  if (argc > 2 && !file_ending(argv[2]).starts_with(".mid")) fail(argv[2], ": expected OUT.mid");
  if (argc > 2) api::check_output(argv[2]);
  const Recipe& recipe = chorale::deepbach_recipe();
  train::ProgressBar monitor;
  Run run{settings_for(recipe), &monitor};
  run.settings.set("timesteps", "8").set("lstm", "32").set("dense", "64");
  run.settings.set("rate", "0.005").set("anneal");
  run.settings.set("samples", "12800").set("epochs", argc > 1 ? "20" : "4");

  const train::Dataset pieces =
      argc > 1 ? recipe.load({argv[1]}, run) : chorale::synthetic_corpus(60);
  std::cout << pieces.size() << (argc > 1 ? " pieces\n" : " synthetic chorales\n");
  const auto [training, test] = train::split_at(pieces, recipe.test_part(pieces, run), 0);
  const nn::ModelFile model = recipe.learn(training, run);
  if (test.size() > 0) std::cout << recipe.evaluate(test, recipe.score(model, test, run), run);

  chorale::Network network(model);
  const midi::Score piece = chorale::compose(network, 4).score;
  std::cout << "\nFour new bars, beat by beat:\n";
  for (int voice = 0; voice < chorale::voice_count; ++voice) {
    std::vector<std::string> beats(16, ".   ");
    for (const midi::Note& note : piece.notes) {
      if (note.channel != voice || note.start.count % piece.ppq != 0) continue;
      beats[note.start.count / piece.ppq] =
          pad_right(cat(corpus::pitch_class_names[note.pitch % 12], note.pitch / 12 - 1), 4);
    }
    std::cout << pad_right(chorale::voice_names[voice], 9) << join(beats, "") << '\n';
  }
  if (argc > 2) write_file(argv[2], api::sealed(midi::encode(piece), "deepbach"));
  return monitor.finish();
} catch (const Error& error) {
  std::cerr << "deepbach: " << printable(error.what()) << '\n';
  return 1;
}
