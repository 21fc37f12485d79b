// Tells genres apart by their rhythm, with the 768-300-1 network of Weil, "Music Analysis and
// Characterization". Its input is a beat matrix: how strongly 24 bands of sound pulse at 32 rates.
//
//     examples/genre_mlp           makes synthetic house and jungle tracks, and learns those
//     examples/genre_mlp music     learns your own: music/house/*.mp3, music/jungle/*.wav, ...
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
  api::check_output("genre_mlp.safetensors");
  api::check_output("genre_mlp.png");
  const std::string folder = argc > 1 ? argv[1] : genre::write_synthetic_tracks("synthetic-music");
  train::ProgressBar progress(audio::missing_decoders);

  const train::Dataset clips = genre::load(folder, progress);  // One sub-folder for each label.
  const auto [training, test] = train::split(clips, {.test = 0.2});
  std::cout << (argc > 1 ? "Music" : "Synthetic tracks") << " in " << folder << ": "
            << training.size() << " clips to train on, " << test.size() << " unseen to test.\n\n";

  // Two labels need only one output: 0 for the first, 1 for the second.
  const std::size_t labels = clips.labels.size();
  nn::Model model({768}, {nn::Dense(labels == 2 ? 300 : 350), nn::Sigmoid(),
                          nn::Dense(labels == 2 ? 1 : labels), nn::Sigmoid()});
  const train::History history = train::fit(
      model, training,
      {.loss = nn::Mse(), .optimizer = nn::Sgd(0.01, 0.9), .epochs = 40, .monitor = &progress});
  std::cout << model.summary() << '\n' << history.text() << '\n';
  if (test.size() > 0) {
    std::cout << train::evaluate(model, test);
  } else {
    std::cout << "No score: that takes two recordings, or two sub-folders, for a label.\n";
  }

  model.save("genre_mlp.safetensors");
  std::cout << "\nSaved the model. Try: ./neuma predict genre_mlp.safetensors FILE\n";
  if (png_available()) {
    write_png("genre_mlp.png", genre::picture(clips));
    std::cout << "Saved genre_mlp.png: some beat matrices, a row for each label.\n";
  } else {
    std::cout << "A picture of the beat matrices needs stb, which this build lacks.\n";
  }
  return progress.finish();
} catch (const Error& error) {
  std::cerr << "genre_mlp: " << printable(error.what()) << '\n';
  return 1;
}
