// A network learns a distortion pedal. It then plays as an audio callback would, block by block,
// and with its weights rounded to a few bits. See docs/course/12-real-time.md.
//
//     examples/real_time [LAYERS [BITS]]     4 convolutions; weights of 10 bits, after 4, 6 and 8
#include <neuma/api/outputs.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/session.h>
#include <neuma/nn/trainer.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include "cost.h"
#include <cmath>
#include <cstdio>

using namespace neuma;
using std::size_t;
using Sound = std::vector<float>;

namespace {

constexpr size_t rate = 48000, channels = 8, note_length = 1024;

/// Notes of six harmonics, each of another pitch and loudness.
Sound synthetic_notes(size_t count, Random& random) {
  Sound x;
  for (size_t note = 0; note < count; ++note) {
    const double hertz = random.uniform(100, 800), level = random.uniform(0.1, 0.6);
    for (size_t t = 0; t < note_length; ++t) {
      double sum = 0;
      for (int k = 1; k <= 6; ++k) sum += math::sin_pi(2 * k * hertz * t / rate) / k;
      x.push_back(level * sum);
    }
  }
  return x;
}

/// It clips the sound, and then dulls it with a low-pass filter.
Sound pedal(const Sound& x) {
  Sound y;
  double state = 0;
  for (const float sample : x) y.push_back(state += 0.2 * (math::tanh(4 * sample) - state));
  return y;
}

/// The energy of the error over that of the signal, in decibels.
double error_of(std::span<const float> y, std::span<const float> wanted) {
  double error = 0, energy = 0;
  for (size_t t = 0; t < y.size(); ++t) {
    error += (y[t] - wanted[t]) * (y[t] - wanted[t]);
    energy += wanted[t] * wanted[t];
  }
  return 10 * math::log(error / energy) / math::log(10);
}

nn::Model trained(size_t depth, Random& random) {
  nn::Layers layers;
  for (size_t n = 0; n < depth; ++n) {
    layers.push_back(nn::Conv1d(channels, 3, {.dilation = 1 << n, .padding = nn::Padding::causal}));
    layers.push_back(nn::Tanh());
  }
  layers.push_back(nn::Dense(1));
  nn::Model model({nn::any_length, 1}, layers);
  constexpr size_t steps = 1500;
  nn::Trainer trainer(
      model, {.loss = nn::Mse(), .optimizer = nn::Adam(0.01), .batch = 1, .time = note_length});
  for (size_t step = 0; step < steps; ++step) {
    const Sound x = synthetic_notes(1, random);
    trainer.step({x.data(), 1, x.size(), 1}, {pedal(x)}, 1 - static_cast<double>(step) / steps);
  }
  return model;
}

/// The whole sound at once, as in training.
Sound play(const nn::Model& model, const Sound& x) {
  const nn::Tensor y = model.predict(nn::Tensor({1, x.size(), 1}, x));
  return {y.begin(), y.end()};
}

struct Played {
  Sound y;
  Cost cost;
};

Played play_in_blocks(const nn::Model& model, const Sound& x, size_t block, bool keep_state) {
  nn::Stream stream(model);  // This allocates, so it comes before the first callback.
  Sound y(x.size());
  const Cost cost = cost_of(x.size() / block, wall_time, [&](size_t n) {
    if (!keep_state) stream.reset();
    stream.process(std::span(x).subspan(n * block, block), std::span(y).subspan(n * block, block));
  });
  return {y, cost};
}

/// Each output's weights become whole numbers q of so many bits, times one scale s.
nn::Model quantized(const nn::Model& model, int bits) {
  const float largest_q = (1 << (bits - 1)) - 1;
  const nn::Arrays floats = model.arrays();
  nn::Arrays rounded;
  for (const nn::Parameter& parameter : model.graph().parameters()) {
    nn::Tensor w = floats.floats(parameter.name, parameter.shape);
    for (size_t j = 0; j < w.rows() && parameter.name.ends_with("weight"); ++j) {
      float s = 0;
      for (const float weight : w.row(j)) s = std::max(s, std::abs(weight) / largest_q);
      for (float& weight : w.row(j)) weight = s * std::round(weight / s);
    }
    rounded.add(parameter.name, w);
  }
  return {model.graph(), rounded};
}

train::Series excerpt(const char* name, const Sound& y) {
  train::Series series{name};
  for (size_t t = 2 * note_length + 96; t < 2 * note_length + 352; ++t) {
    series.x.push_back(t);
    series.y.push_back(y[t]);
  }
  return series;
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("real_time.svg");
  api::check_output("pedal.safetensors");
  const Arguments arguments{argc, argv};
  const size_t depth = arguments.whole(1, "LAYERS", 4, 1, 10);
  const int chosen_bits = arguments.whole(2, "BITS", 10, 2, 16);
  Random random(1);
  const Sound x = synthetic_notes(48, random);
  const nn::Model model = trained(depth, random);
  const Sound whole = play(model, x);
  std::printf("A synthetic pedal, in %zu weights. The error on new notes is %.1f dB.\n",
              model.parameter_count(), error_of(whole, pedal(x)));

  std::puts("block  same bits  allocations     deadline       median      longest");
  for (const size_t block : {1, 16, 64, 256}) {
    const auto [y, cost] = play_in_blocks(model, x, block, true);
    std::printf("%5zu%11s%13zu%10.0f us%10.1f us%10.1f us\n", block, y == whole ? "yes" : "no",
                cost.most_allocations, 1e6 * block / rate, 1e6 * cost.median_seconds,
                1e6 * cost.longest_seconds);
  }

  const Sound forgetful = play_in_blocks(model, x, 64, false).y;
  std::printf("With no state between blocks of 64, the error is %.1f dB.\n",
              error_of(forgetful, whole));

  std::puts("rounded to    error of the weights  of the sound");
  for (const int bits : {4, 6, 8, chosen_bits}) {
    const nn::Model rounded = quantized(model, bits);
    std::printf("%2d bits%24.1f dB%11.1f dB\n", bits, error_of(rounded.weights(), model.weights()),
                error_of(play(rounded, x), whole));
  }
  std::printf("The engine's int8 has %.1f dB.\n", error_of(play(model.with_int8(), x), whole));

  model.save("pedal.safetensors");
  train::save_picture(
      "real_time.svg",
      {train::line_chart(
          {"The network's output, in blocks of 64", {"sample"}, {"y"}, true},
          {excerpt("each block starts from nothing", forgetful), excerpt("with state", whole)})});
  std::puts("Saved pedal.safetensors and real_time.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "real_time: %s\n", printable(error.what()).c_str());
  return 1;
}
