// DeepBach: four networks learn each voice from its surroundings, and pseudo-Gibbs sampling writes
// a new chorale with them. Then, as in Karl Konz, "Music Generation with Deep Neural Networks, Bach
// and Beyond", string quartets join the chorales: how do their notes differ, and what changes
// when the networks learn from both?
//
//     examples/deepbach [CHORALES[,QUARTETS] [OUT.mid]]
//
// Each is a folder of four-voice MIDI files, and OUT.mid gets the last piece. The networks are
// smaller than the published ones, which `neuma train deepbach` trains.
#include <neuma/api/outputs.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/recipes.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/chorale/voices.h>
#include <neuma/tasks/corpus/comparison.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/train/report/progress.h>

#include <iostream>
#include <utility>

using namespace neuma;

namespace {

struct Corpus {
  train::Dataset pieces;
  corpus::NoteCounts notes;
};

void add_piece(train::Dataset& data, const std::string& name, std::vector<float> values) {
  data.samples.push_back(
      {.x = data.keep(std::move(values)), .source = data.add_source(name, name)});
}

Corpus read_corpus(const std::string& folder, const Run& run) {
  Corpus result{chorale::deepbach_recipe().load({folder}, run)};
  for (const train::Sample& sample : result.pieces.samples)
    result.notes.add(midi::read(result.pieces.sources[sample.source].path));
  return result;
}

/// A made-up quartet is a made-up chorale whose first violin lies higher and plays sixteenths.
Corpus synthetic_corpus(int pieces, bool are_quartets) {
  Corpus result{chorale::synthetic_corpus(0)};
  for (int n = 0; n < pieces; ++n) {
    midi::Score score = chorale::synthetic_chorale(are_quartets ? 1000 + n : n);
    for (midi::Note note : std::exchange(score.notes, {})) {
      const bool runs = are_quartets && note.channel == chorale::soprano;
      const midi::Ticks end = note.end,
                        length = runs ? midi::Ticks(score.ppq / 4) : note.duration();
      for (int turn = runs ? 12 : 0; note.start < end; note.start = note.end, turn = -turn) {
        note.end = note.start + length;
        note.pitch = static_cast<std::uint8_t>(note.pitch + turn);
        score.notes.push_back(note);
      }
    }
    chorale::Losses none;
    add_piece(result.pieces, cat("synthetic ", n + 1), chorale::grid_of(score, none).values());
    result.notes.add(score);
  }
  return result;
}

void print_score(const char* title, const nn::ModelFile& model, const train::Dataset& test,
                 const Run& run) {
  const Recipe& recipe = chorale::deepbach_recipe();
  if (test.size() > 0)
    std::cout << title << recipe.evaluate(test, recipe.score(model, test, run), run);
}

midi::Score write_four_bars(const nn::ModelFile& model) {
  chorale::Network network(model);
  midi::Score piece = chorale::compose(network, 4).score;
  std::cout << "Four new bars, beat by beat:\n";
  for (int voice = 0; voice < chorale::voice_count; ++voice) {
    std::vector<std::string> beats(16, ".   ");
    for (const midi::Note& note : piece.notes) {
      if (note.channel != voice || note.start.count % piece.ppq != 0) continue;
      beats[note.start.count / piece.ppq] =
          pad_right(cat(corpus::pitch_class_names[note.pitch % 12], note.pitch / 12 - 1), 4);
    }
    std::cout << pad_right(chorale::voice_names[voice], 9) << join(beats, "") << '\n';
  }
  return piece;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 && !file_ending(argv[2]).starts_with(".mid")) fail(argv[2], ": expected OUT.mid");
  if (argc > 2) api::check_output(argv[2]);
  const Recipe& recipe = chorale::deepbach_recipe();
  train::ProgressBar monitor;
  Run run{settings_for(recipe), &monitor};
  run.settings.set("timesteps", "8").set("lstm", "32").set("dense", "64");
  run.settings.set("rate", "0.005").set("anneal");
  run.settings.set("samples", "12800").set("epochs", argc > 1 ? "20" : "3");

  const std::string paths = argc > 1 ? argv[1] : "";
  const std::size_t comma = exists(paths) ? std::string::npos : paths.find(',');
  const char* const kind = argc > 1 ? "" : " synthetic";
  const Corpus chorales =
      argc > 1 ? read_corpus(paths.substr(0, comma), run) : synthetic_corpus(60, false);
  std::cout << "A: " << chorales.pieces.size() << kind << " chorales\n";
  auto [training, test] =
      train::split_at(chorales.pieces, recipe.test_part(chorales.pieces, run), 0);
  const nn::ModelFile model = recipe.learn(training, run);
  print_score("", model, test, run);
  midi::Score piece = write_four_bars(model);

  if (argc == 1 || comma != std::string::npos) {
    const Corpus quartets =
        argc > 1 ? read_corpus(paths.substr(comma + 1), run) : synthetic_corpus(40, true);
    std::cout << "\nB: " << quartets.pieces.size() << kind << " quartets, which add "
              << 100 * quartets.notes.notes / chorales.notes.notes << "% to the notes\n"
              << corpus::Comparison(chorales.notes, quartets.notes).text();
    const auto [more, unseen] =
        train::split_at(quartets.pieces, recipe.test_part(quartets.pieces, run), 0);
    for (const train::Sample& sample : more.samples)
      add_piece(training, more.sources[sample.source].name, {sample.x.begin(), sample.x.end()});
    const nn::ModelFile mixed = recipe.learn(training, run);
    print_score("\nTrained on A, scored on B: ", model, unseen, run);
    print_score("Trained on both, scored on B: ", mixed, unseen, run);
    print_score("Trained on both, scored on A: ", mixed, test, run);
    piece = write_four_bars(mixed);
  }
  if (argc > 2) write_file(argv[2], api::sealed(midi::encode(piece), "deepbach"));
  return monitor.finish();
} catch (const Error& error) {
  std::cerr << "deepbach: " << printable(error.what()) << '\n';
  return 1;
}
