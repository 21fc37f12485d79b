// Tells genres apart with the recurrent 70-50-2 network of Weil, "Music Analysis and
// Characterization". It hears 30 spectra a second, and gives an answer after each one.
//
//     examples/genre_elman           makes synthetic house tracks and ballads, and learns those
//     examples/genre_elman music     learns your own: music/classical/*.mp3, music/house/*.wav, ...
#include <neuma/api/outputs.h>
#include <neuma/audio/reader.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/train/fit.h>
#include <neuma/train/report/progress.h>

#include <iostream>

using namespace neuma;

int main(int argc, char** argv) try {
  api::check_output("genre_elman.safetensors");
  const std::string folder =
      argc > 1 ? argv[1] : genre::write_synthetic_tracks("synthetic-songs", genre::Style::ballad);
  train::ProgressBar progress(audio::missing_decoders);

  const train::Dataset clips = genre::load_spectra(folder, progress);  // Each is [900, 70].
  const auto [training, test] = train::split(clips, {.test = 0.2});
  std::cout << (argc > 1 ? "Music" : "Synthetic tracks") << " in " << folder << ": "
            << training.size() << " clips to train on, " << test.size() << " unseen to test.\n\n";

  // Every step's output is compared with the label. Training takes random stretches of 1 s.
  nn::Model model({nn::any_length, 70},
                  {nn::Elman(50), nn::Dense(clips.labels.size()), nn::Softmax()});
  const train::History history = train::fit(model, training,
                                            {.loss = nn::CrossEntropy(),
                                             .optimizer = nn::Adam(0.01),
                                             .epochs = 500,
                                             .clip = 1,
                                             .schedule = {train::Schedule::Kind::cosine},
                                             .crop = 30,
                                             .monitor = &progress});
  std::cout << model.summary() << '\n' << history.text() << '\n';

  if (test.size() > 0) {
    std::cout << "By the mean output over all 900 steps:\n" << train::evaluate(model, test);
    std::cout << "\nOver the second half, once the state has settled:\n"
              << train::evaluate(test, train::score(model, test, 0.5));
  } else {
    std::cout << "No score: that takes two recordings, or two sub-folders, for a label.\n";
  }
  model.save("genre_elman.safetensors");
  std::cout << "\nSaved the model. Try: ./neuma predict genre_elman.safetensors FILE\n";
  return progress.finish();
} catch (const Error& error) {
  std::cerr << "genre_elman: " << printable(error.what()) << '\n';
  return 1;
}
