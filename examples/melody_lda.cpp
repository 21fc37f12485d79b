// Which channel carries the melody? Shlien's linear discriminant on six features.
//
//     examples/melody_lda [FOLDER]
//
// It learns from the MIDI files that have a track named "melody" or the like.
#include <neuma/base/error.h>
#include <neuma/tasks/melody/recipes.h>
#include <neuma/tasks/melody/training.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

int main(int argc, char** argv) try {
  train::ProgressBar monitor;
  const Run run{settings_for(melody::lda_recipe()), &monitor};
  const train::Dataset songs = argc > 1 ? melody::load_songs({argv[1]}, run, melody::Method::lda)
                                        : melody::synthetic_songs(200, melody::Method::lda);
  std::cout << songs.sources.size() << (argc > 1 ? " songs\n" : " synthetic songs\n");

  const auto [training, test] = train::split(songs, {.test = 0.2});
  const melody::Finder finder = melody::fit_lda(training);
  std::cout << melody::coefficients_of(finder).text << melody::medians_by_program(training).text
            << melody::evaluate(test, melody::score_parts(finder, test));
  return monitor.finish();
} catch (const Error& error) {
  std::cerr << "melody_lda: " << printable(error.what()) << '\n';
  return 1;
}
