// Learns to play the piano, and goes on with a piece that it has never heard.
//
//     examples/pianist            makes synthetic performances, and learns those
//     examples/pianist maestro    learns the MIDI files in a folder
//
// This is a small network and a short run. `neuma continue` has a far better one built in.
#include <neuma/api/outputs.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/pianist/continuation.h>
#include <neuma/tasks/pianist/recipe.h>
#include <neuma/tasks/pianist/synthetic.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

namespace {

/// The piano roll from 10 s before the model takes over. The pedal lengthens the notes.
train::Figure roll_of(const pianist::Continuation& result) {
  const midi::Score sounding = midi::apply_sustain(result.score);
  const midi::TempoMap map(sounding);
  std::vector<train::Blocks> groups = {{.name = "given", .muted = true}, {.name = "new"}};
  for (const midi::Note& note : sounding.notes) {
    const train::Block block{map.seconds(note.start).count, map.seconds(note.end).count,
                             note.pitch};
    if (block.start >= result.at - 10) groups[result.is_new(note)].blocks.push_back(block);
  }
  return corpus::roll_chart(groups);
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("pianist.mid");
  api::check_output("pianist.svg");
  const std::string folder = argc > 1 ? argv[1] : "synthetic-piano";
  if (argc == 1) {
    make_folder(folder);
    for (int n = 1; n <= 30; ++n) {
      const std::string path = join_path(folder, cat(n, ".mid"));
      if (!exists(path)) midi::write(path, pianist::synthetic_performance(n));
    }
  }

  train::ProgressBar progress;
  Run run{settings_for(pianist::recipe()), &progress};
  run.settings.set("layers", "1").set("units", "64").set("rate", "0.006").set("epochs", "1");
  run.settings.set("steps", argc > 1 ? "1500" : "200");
  const Outcome outcome = Experiment(pianist::recipe(), folder, run).train();
  if (!outcome.evaluation) fail(folder, ": there is no piece to test on");
  std::cout << (argc > 1 ? "Performances" : "Synthetic performances") << " in " << folder << ", "
            << outcome.protocol << ":\n"
            << *outcome.evaluation;

  const std::string& unseen = outcome.test.sources[outcome.test.samples[0].source].path;
  const midi::Score piece = midi::read(unseen);
  const double middle = midi::TempoMap(piece).seconds(piece.notes_end()).count / 2;
  const pianist::Continuation result =
      pianist::play_on(pianist::Pianist(*outcome.model), piece, {.at = middle, .seconds = 20});
  write_file("pianist.mid", api::sealed(midi::encode(result.score), "pianist"));
  train::save_picture("pianist.svg", {roll_of(result)});
  std::cout << "\npianist.mid has " << printable(unseen) << " up to " << fixed(result.at, 1)
            << " s, and then " << counted(result.new_notes, "new note")
            << ".\npianist.svg shows it. To hear it: ./neuma render pianist.mid -o pianist.wav\n";
  return progress.finish();
} catch (const Error& error) {
  std::cerr << "pianist: " << printable(error.what()) << '\n';
  return 1;
}
