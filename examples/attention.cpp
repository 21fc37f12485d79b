// A riff repeats: what is its next note? Attention looks it up in the round before, where an LSTM
// has to carry the whole riff in its state. See docs/course/10-attention.md.
//
//     examples/attention [SHORTEST [LONGEST [WINDOW]]]     riffs of 4 to 12 notes; a window of 32
#include <neuma/api/outputs.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/trainer.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

using namespace neuma;
using std::size_t;

namespace {

constexpr size_t pitches = 24, notes = 32, channels = 32, heads = 2, batch = 16, steps = 1000;
constexpr size_t d = channels / heads;

/// Each tune is a new riff of different pitches, round and round. A step has two symbols: its
/// note, and the note before. Its target is the note after, or -1 where nobody could know that.
struct Tunes {
  nn::Tensor x;
  std::vector<float> next;

  Tunes(size_t count, size_t shortest, size_t longest, Random& random) : x({count, notes, 2}) {
    for (size_t i = 0; i < count; ++i) {
      const size_t length = shortest + random.below(longest - shortest + 1);
      const std::vector<size_t> riff = random.permutation(pitches);
      const auto note = [&](size_t t) { return static_cast<float>(riff[t % length]); };
      for (size_t t = 0; t < notes; ++t) {
        x(i, 2 * t) = note(t);
        x(i, 2 * t + 1) = t > 0 ? pitches + note(t - 1) : -1;
        next.push_back(t >= length ? note(t + 1) : -1);
      }
    }
  }
};

double accuracy(const nn::Model& model, const Tunes& tunes) {
  const nn::Tensor scores = model.predict(tunes.x);
  double right = 0, asked = 0;
  for (size_t row = 0; row < tunes.next.size(); ++row) {
    asked += tunes.next[row] >= 0;
    right += nn::argmax({scores.data() + row * pitches, pitches}) == tunes.next[row];
  }
  return right / asked;
}

/// The probabilities p[t][s] of one head for the first of the tunes, by the lesson's equations.
std::vector<float> attention_of(const nn::Model& model, size_t head, size_t window,
                                const Tunes& tunes) {
  const nn::Arrays arrays = model.arrays();
  const nn::Tensor table = arrays.floats("0.weight", {2 * pitches, channels});
  const nn::Tensor w = arrays.floats("1.in_proj_weight", {3 * channels, channels});
  const nn::Tensor b = arrays.floats("1.in_proj_bias", {3 * channels});
  const nn::Tensor position = arrays.floats("1.position", {heads, window});  // The farthest first.
  const auto project = [&](size_t t, size_t output) {
    double sum = b[output];
    for (const float symbol : {tunes.x[2 * t], tunes.x[2 * t + 1]}) {
      for (size_t c = 0; c < channels && symbol >= 0; ++c) sum += table(symbol, c) * w(output, c);
    }
    return sum;
  };
  const auto q = [&](size_t t, size_t i) { return project(t, head * d + i); };
  const auto k = [&](size_t s, size_t i) { return project(s, channels + head * d + i); };

  std::vector<float> p(notes * notes);
  for (size_t t = 0; t < notes; ++t) {
    const size_t first = t + 1 - std::min(t + 1, window);
    double z[notes] = {}, sum = 0;
    for (size_t s = first; s <= t; ++s) {
      for (size_t i = 0; i < d; ++i) z[s] += q(t, i) * k(s, i) / std::sqrt(d);
      z[s] += position(head, window - 1 - (t - s));
    }
    const double largest = *std::max_element(z + first, z + t + 1);
    for (size_t s = first; s <= t; ++s) sum += math::exp(z[s] - largest);
    for (size_t s = first; s <= t; ++s) p[t * notes + s] = math::exp(z[s] - largest) / sum;
  }
  return p;
}

/// Prints where the last note of a new riff looks most, and draws where all its notes do.
train::Figure look(const nn::Model& model, size_t length, size_t window, Random& random) {
  const std::vector<float> p = attention_of(model, 0, window, Tunes(1, length, length, random));
  const std::span<const float> last = std::span(p).last(notes);
  const size_t s = nn::argmax(last);
  std::printf("In a riff of %zu, the last note looks %zu back, with p = %.2f.\n", length,
              notes - 1 - s, last[s]);
  return train::heat_map_chart(
      {cat("The first head, on a riff of ", length), {"query: note t"}, {"key: note s"}}, p, notes,
      "p");
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("attention.svg");
  const Arguments arguments{argc, argv};
  const size_t shortest = arguments.whole(1, "SHORTEST", 4, 2, pitches);
  const size_t longest =
      arguments.whole(2, "LONGEST", std::max<size_t>(shortest, 12), shortest, pitches);
  const size_t window = arguments.whole(3, "WINDOW", notes, 1, notes);

  std::printf("Synthetic riffs of %zu to %zu notes. A guess is right one time in 24.\n", shortest,
              longest);
  std::puts("network      weights  accuracy  on riffs of 20");
  Random random(1);
  const auto trained = [&](const char* name, const nn::AnyLayer& layer) {
    nn::Model model({notes, 2}, {nn::Embedding(2 * pitches, channels), layer, nn::Dense(pitches)});
    nn::Trainer trainer(model, {.optimizer = nn::Adam(0.01), .batch = batch, .clip = 1});
    for (size_t step = 0; step < steps; ++step) {
      const Tunes tunes(batch, shortest, longest, random);
      trainer.step(tunes.x, {tunes.next});
    }
    const double usual = accuracy(model, Tunes(200, shortest, longest, random));
    std::printf("%-12s%8zu%10.2f%16.2f\n", name, model.parameter_count(), usual,
                accuracy(model, Tunes(200, 20, 20, random)));
    return model;
  };
  trained("LSTM", nn::Lstm(channels));
  const nn::Model model = trained("attention", nn::Attention(heads, window));

  train::save_picture("attention.svg",
                      {look(model, 5, window, random), look(model, 11, window, random)});
  std::puts("Saved attention.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "attention: %s\n", printable(error.what()).c_str());
  return 1;
}
