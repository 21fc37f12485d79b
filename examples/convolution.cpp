// Does this tune spell B-A-C-H (B flat, A, C, B) anywhere? A convolution learns to find the motif,
// where a far larger dense network cannot. See docs/course/5-convolution.md.
//
//     examples/convolution [WIDTH [TUNES]]     filters of 5 notes; 2,000 tunes to train on
#include <neuma/api/outputs.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers.h>
#include <neuma/train/fit.h>
#include <neuma/train/metrics.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <array>
#include <cstdio>

using namespace neuma;

namespace {

constexpr std::size_t notes = 32, pitches = 12, filters = 16;
constexpr std::size_t motif[] = {10, 9, 0, 11};

/// Random tunes, [notes, pitches], with a 1 for each note. Every second one has the motif. The
/// others have it with one wrong note.
train::Dataset synthetic_tunes(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  nn::Tensor x({count, notes, pitches});
  std::vector<int> classes(count);
  for (std::size_t i = 0; i < count; ++i) {
    classes[i] = i % 2;
    std::array<std::size_t, notes> tune;
    for (std::size_t& note : tune) note = random.below(pitches);
    const std::size_t start = 4 + random.below(notes - 11);  // Clear of both ends.
    for (std::size_t k = 0; k < 4; ++k) tune[start + k] = motif[k];
    if (classes[i] == 0) {
      std::size_t& wrong = tune[start + random.below(4)];
      wrong = (wrong + 1 + random.below(pitches - 1)) % pitches;
    }
    for (std::size_t t = 0; t < notes; ++t) x(i, t * pitches + tune[t]) = 1;
  }
  return train::Dataset::of_classes(x, classes, {"without", "with"});
}

nn::Model trained(const char* name, const nn::Layers& layers, const train::Dataset& training) {
  nn::Model model({notes, pitches}, layers);
  train::fit(model, training,
             {.optimizer = nn::AdamW(0.01, 0.3), .epochs = 40, .standardize = false});
  std::printf("%-12s%8zu%10.2f%8.2f\n", name, model.parameter_count(),
              train::evaluate(model, training)["accuracy"],
              train::evaluate(model, synthetic_tunes(1000, 2))["accuracy"]);
  return model;
}

/// The filter that speaks most for "with", and what it makes of a tune that has the motif.
std::vector<train::Figure> charts_of(const nn::Model& model, std::size_t width,
                                     std::span<const float> tune) {
  const nn::Arrays arrays = model.arrays();
  const nn::Tensor votes = arrays.floats("2.weight", {2, filters});
  const std::size_t best = nn::argmax(votes.row(1));
  const nn::Tensor w = arrays.floats("0.weight", {filters, pitches, width});

  train::Series response;
  for (std::size_t t = 0; t + width <= notes; ++t) {
    double y = arrays.floats("0.bias", {filters})[best];
    for (std::size_t k = 0; k < width; ++k) {
      for (std::size_t c = 0; c < pitches; ++c)
        y += tune[(t + k) * pitches + c] * w(best, c * width + k);
    }
    response.x.push_back(t);
    response.y.push_back(y);
  }

  std::vector<std::string> taps;
  for (std::size_t k = 0; k < width; ++k) taps.push_back(cat(k));
  std::vector<double> rounded;
  for (const float value : w.row(best)) rounded.push_back(*parse_number(fixed(value, 1)));
  return {
      train::matrix_chart({"A learned filter", {"tap k"}, {"pitch class"}},
                          split("C C# D Eb E F F# G Ab A Bb B", ' '), taps, rounded, "weight"),
      train::line_chart({"Its output along a tune with the motif", {"note t"}, {"y"}, false, 233},
                        {response})};
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("convolution.svg");
  const Arguments arguments{argc, argv};
  const std::size_t width = arguments.whole(1, "WIDTH", 5, 1, notes);
  const train::Dataset training = synthetic_tunes(arguments.whole(2, "TUNES", 2000, 2, 1e5), 1);

  std::printf("%zu synthetic tunes to train on, and 1000 others to test.\n", training.size());
  std::puts("network      weights  training    test");
  trained("dense", {nn::Flatten(), nn::Dense(64), nn::Relu(), nn::Dense(2), nn::Softmax()},
          training);
  const nn::Model model = trained("convolution",
                                  {nn::Conv1d(filters, width, {.padding = nn::Padding::valid}),
                                   nn::GlobalMaxPool(), nn::Dense(2), nn::Softmax()},
                                  training);

  train::save_picture("convolution.svg", charts_of(model, width, training.samples[1].x));
  std::puts("Saved convolution.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "convolution: %s\n", printable(error.what()).c_str());
  return 1;
}
