// Which chord is this? Three networks fail to learn it, each for a reason of its own, and Adam,
// normalisation and dropout each cure one. See docs/course/9-training.md.
//
//     examples/training [SIGMOIDS [RELUS [CARELESS [SEED]]]]
//
// By default 3 layers of sigmoids, 12 of ReLUs, and a share of 0.25 that is labelled at random.
#include <neuma/api/outputs.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/trainer.h>
#include <neuma/train/fit.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

using namespace neuma;

namespace {

constexpr std::size_t semitones = 64, chords = 24;

/// Spectra of the major and minor triads, with a level for each semitone. A chord's notes lie in
/// any octave and have overtones. Two stray notes and noise come on top. The share `careless` gets
/// a random label.
train::Dataset synthetic_chords(std::size_t count, Random random, double careless = 0) {
  nn::Tensor x({count, semitones});
  std::vector<int> classes(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto play = [&](std::size_t pitch_class, double loudest) {
      const std::size_t pitch = pitch_class % 12 + 12 * random.below(3);
      const double level = random.uniform(loudest / 2, loudest);
      double harmonic = 0;
      for (const std::size_t above : {0, 12, 19, 24, 28}) x(i, pitch + above) += level / ++harmonic;
    };
    const std::size_t root = i % 12, third = i % chords < 12 ? 4 : 3;
    for (const std::size_t note : {root, root + third, root + 7}) play(note, 2);
    for (int stray = 0; stray < 2; ++stray) play(random.below(12), 1);
    for (float& level : x.row(i)) level += random.uniform(-0.5, 0.5);
    const std::size_t guess = random.below(chords);
    classes[i] = random.uniform() < careless ? guess : i % chords;
  }
  return train::Dataset::of_classes(x, classes);
}

/// What the three experiments share.
struct Bench {
  std::uint64_t seed;
  train::Dataset training = synthetic_chords(2400, Random(seed, 1));
  train::Dataset unseen = synthetic_chords(1200, Random(seed, 2));

  /// `block`, `depth` times over, and a score for each chord.
  nn::Model network(const nn::Layers& block, std::size_t depth) const {
    nn::Layers layers;
    for (std::size_t n = 0; n < depth; ++n) layers.insert(layers.end(), block.begin(), block.end());
    layers.push_back(nn::Dense(chords));
    return {{semitones}, layers, seed};
  }
  std::vector<train::Epoch> fit(nn::Model model, const train::Dataset& data,
                                const nn::Optimizer& optimizer, std::size_t epochs) const {
    return train::fit(model, data,
                      {.optimizer = optimizer,
                       .epochs = epochs,
                       .seed = seed,
                       .standardize = false,
                       .validation = &unseen})
        .epochs;
  }
};

train::Series curve(std::string name, const std::vector<train::Epoch>& epochs) {
  train::Series series{std::move(name)};
  for (const train::Epoch& epoch : epochs) {
    series.x.push_back(series.x.size() + 1);
    series.y.push_back(epoch.validation_accuracy);
  }
  return series;
}

/// The root mean square of each matrix's gradient, over all the data.
void print_gradients(nn::Model model, const train::Dataset& data) {
  const nn::Tensor x = data.inputs();
  const nn::Input input(x);
  std::vector<float> targets;
  for (const int label : data.classes()) targets.push_back(label);
  nn::Trainer trainer(model, {.batch = data.size()});
  const std::span<const float> all = trainer.gradient({&input, 1}, {targets});
  const nn::Graph& graph = model.graph();
  std::printf("gradient by layer:");
  for (std::size_t p = 0; p < graph.parameters().size(); p += 2) {  // Biases lie between them.
    double squares = 0;
    for (std::size_t i = graph.offset(p); i < graph.offset(p + 1); ++i) squares += all[i] * all[i];
    std::printf("  %.0e", std::sqrt(squares / graph.parameters()[p].shape.elements()));
  }
}

train::Figure compare_optimizers(const Bench& bench, std::size_t depth) {
  const nn::Model model = bench.network({nn::Dense(semitones), nn::Sigmoid()}, depth);
  std::printf("\nAdam, on %s of sigmoids\n", counted(depth, "layer").c_str());
  print_gradients(model, bench.training);
  std::puts("\nrate     momentum    Adam");
  const std::vector<std::string> rates = split("0.001 0.003 0.01 0.03 0.1 0.3 1 3", ' ');
  train::Group momentum{"momentum"}, adam{"Adam"};
  for (const std::string& text : rates) {
    const auto score = [&](const nn::Optimizer& optimizer) {
      return bench.fit(model, bench.training, optimizer, 10).back().validation_accuracy;
    };
    const double rate = *parse_number(text);
    momentum.values.push_back(score(nn::Sgd(rate, 0.9)));
    adam.values.push_back(score(nn::Adam(rate)));
    std::printf("%-9s%8.2f%8.2f\n", text.c_str(), momentum.values.back(), adam.values.back());
  }
  return train::bar_chart({"Adam", {"learning rate"}, {"test accuracy", 0, 1}}, rates,
                          {momentum, adam});
}

/// How much the scores differ from one chord to the next: their standard deviation.
double signal_in(nn::Model model, const train::Dataset& data) {
  const nn::Tensor x = data.inputs();
  const nn::Input input(x);
  nn::Trainer trainer(model, {.batch = data.size()});
  trainer.loss({&input, 1}, {std::vector<float>(data.size())}, /*as_in_training=*/true);
  const nn::Values& z = trainer.scores();
  double squares = 0;
  for (std::size_t i = chords; i < z.size(); ++i) {
    const double difference = z.data[i] - z.data[i - chords];
    squares += difference * difference;
  }
  return std::sqrt(squares / 2 / (z.size() - chords));
}

train::Figure compare_norms(const Bench& bench, std::size_t depth) {
  std::printf("\nNormalisation, on %s of ReLUs\n", counted(depth, "layer").c_str());
  std::puts("block        signal    test");
  const nn::Dense dense(semitones);
  const std::pair<const char*, nn::Layers> blocks[] = {
      {"plain", {dense, nn::Relu()}},
      {"batch norm", {dense, nn::BatchNorm(), nn::Relu()}},
      {"layer norm", {dense, nn::LayerNorm(), nn::Relu()}},
      {"residual", {nn::residual({nn::LayerNorm(), dense, nn::Relu()})}}};
  std::vector<train::Series> curves;
  for (const auto& [name, block] : blocks) {
    const nn::Model model = bench.network(block, depth);
    curves.push_back(curve(name, bench.fit(model, bench.training, nn::Adam(0.001), 15)));
    std::printf("%-11s%8.0e%8.2f\n", name, signal_in(model, bench.unseen), curves.back().y.back());
  }
  return train::line_chart({"Normalisation", {"epoch"}, {"test accuracy", 0, 1}}, curves);
}

train::Figure compare_dropouts(const Bench& bench, double careless) {
  std::printf("\nDropout, with a share of %g labelled at random\n", careless);
  std::puts("dropout  training    test  best test");
  const train::Dataset data = synthetic_chords(2400, Random(bench.seed, 1), careless);
  std::vector<train::Series> curves;
  for (const double rate : {0.0, 0.5}) {
    const nn::Model model = bench.network({nn::Dense(128), nn::Relu(), nn::Dropout(rate)}, 2);
    const std::vector<train::Epoch> epochs = bench.fit(model, data, nn::Adam(0.003), 40);
    curves.push_back(curve(cat("dropout ", rate), epochs));
    const std::vector<double>& test = curves.back().y;
    std::printf("%-9g%8.2f%8.2f%11.2f\n", rate, epochs.back().accuracy, test.back(),
                *std::max_element(test.begin(), test.end()));
  }
  return train::line_chart({"Dropout", {"epoch"}, {"test accuracy", 0, 1}}, curves);
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("training.svg");
  const Arguments arguments{argc, argv};
  const std::size_t sigmoids = arguments.whole(1, "SIGMOIDS", 3, 1, 100);
  const std::size_t relus = arguments.whole(2, "RELUS", 12, 1, 100);
  const double careless = arguments.number(3, "CARELESS", 0.25, 0, 1);
  const Bench bench{arguments.whole(4, "SEED", 1, 0, 1e9)};

  std::puts("Synthetic spectra of 24 chords. A guess scores 0.04.");
  train::save_picture("training.svg",
                      {compare_optimizers(bench, sigmoids), compare_norms(bench, relus),
                       compare_dropouts(bench, careless)});
  std::puts("\nSaved training.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "training: %s\n", printable(error.what()).c_str());
  return 1;
}
