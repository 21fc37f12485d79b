// Which note did the tune start on? Recurrent networks try to remember, while a probe measures how
// much of the gradient gets back to each note. See docs/course/4-recurrence.md.
//
//     examples/vanishing_gradients [NOTES [BIAS]]     40 notes; the last LSTM's forget bias is 3
#include <neuma/api/outputs.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/trainer.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <cmath>
#include <cstdio>
#include <utility>

using namespace neuma;

namespace {

constexpr std::size_t pitches = 12, units = 32, batch = 32, steps = 1000;

/// y = x. On the way back, it notes the length of the gradient at each step.
class Probe : public nn::Layer {
 public:
  explicit Probe(std::vector<double>& lengths) : lengths_(&lengths) {}

  std::string_view kind() const override { return "probe"; }
  nn::Shape build(std::span<const nn::Shape> inputs,
                  std::vector<nn::Parameter>& /*parameters*/) const override {
    return nn::one_sequence(inputs);
  }
  void forward(const nn::Pass& pass) const override {
    for (std::size_t i = 0; i < pass.output.size(); ++i) pass.output.data[i] = pass.input().data[i];
  }
  void backward(const nn::Pass& /*pass*/, nn::Backward& gradients) const override {
    const nn::Values& dy = gradients.output;
    for (std::size_t i = 0; i < dy.size(); ++i) gradients.input().data[i] = dy.data[i];
    for (std::size_t t = 0; t < dy.time; ++t) {
      double squares = 0;
      for (std::size_t b = 0; b < dy.batch; ++b) {
        for (const double value : std::span(dy.at(b, t), dy.channels)) squares += value * value;
      }
      (*lengths_)[t] = std::sqrt(squares);
    }
  }

 private:
  std::vector<double>* lengths_;
};

/// Random tunes, [tunes, notes, 1], and the first note of each.
struct Tunes {
  nn::Tensor notes;
  std::vector<float> first;

  Tunes(std::size_t count, std::size_t length, Random& random) : notes({count, length, 1}) {
    for (float& note : notes) note = random.below(pitches);
    for (std::size_t i = 0; i < count; ++i) first.push_back(notes(i, 0));
  }
};

/// An LSTM's gates lie in the order input, forget, candidate, output.
void raise_forget_bias(nn::Model& model, double bias) {
  const std::vector<nn::Parameter>& parameters = model.graph().parameters();
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    if (!parameters[p].name.ends_with("bias_hh_l0")) continue;
    for (float& value : model.weights().subspan(model.graph().offset(p) + units, units))
      value += bias;
  }
}

/// The powers of ten by which the gradient falls, from the last note backwards.
train::Series decay(const std::string& name, const std::vector<double>& lengths) {
  train::Series series{name};
  for (std::size_t back = 0; back < lengths.size(); ++back) {
    series.x.push_back(back);
    series.y.push_back(math::log(lengths.rbegin()[back] / lengths.back()) / math::log(10));
  }
  return series;
}

double accuracy(const nn::Model& model, const Tunes& tunes) {
  const nn::Tensor scores = model.predict(tunes.notes);
  double right = 0;
  for (std::size_t i = 0; i < scores.rows(); ++i)
    right += nn::argmax(scores.row(i)) == tunes.first[i];
  return right / scores.rows();
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("vanishing_gradients.svg");
  const Arguments arguments{argc, argv};
  const std::size_t notes = arguments.whole(1, "NOTES", 40, 2, 1000);
  const double bias = arguments.number(2, "BIAS", 3, -10, 10);
  const struct {
    std::string name;
    nn::Cell cell;
    double bias;
  } entries[] = {{"Elman", nn::Cell::elman, 0},
                 {"LSTM", nn::Cell::lstm, 0},
                 {cat("LSTM, forget bias ", bias), nn::Cell::lstm, bias}};

  std::printf("Synthetic tunes of %zu notes. A guess is right one time in 12.\n", notes);
  std::puts("network               first/last gradient  accuracy");
  std::vector<train::Series> decays, losses;
  for (const auto& entry : entries) {
    std::vector<double> lengths(notes);
    nn::Model model({notes, 1}, {nn::Embedding(pitches, 16), Probe(lengths),
                                 nn::Recurrent(entry.cell, units, {.output = nn::Steps::last}),
                                 nn::Dense(pitches)});
    if (entry.cell == nn::Cell::lstm) raise_forget_bias(model, entry.bias);

    Random random(1);
    nn::Trainer trainer(
        model,
        {.loss = nn::CrossEntropy(), .optimizer = nn::Adam(0.01), .batch = batch, .clip = 1});
    train::Series loss{entry.name};
    double share = 0, sum = 0;
    for (std::size_t step = 1; step <= steps; ++step) {
      const Tunes tunes(batch, notes, random);
      sum += trainer.step(tunes.notes, {tunes.first}).mean;
      if (step == 1) {
        decays.push_back(decay(entry.name, lengths));
        share = lengths.front() / lengths.back();
      }
      if (step % 20 != 0) continue;
      loss.x.push_back(step);
      loss.y.push_back(std::exchange(sum, 0) / 20);
    }
    losses.push_back(loss);
    std::printf("%-22s%19.0e%10.2f\n", entry.name.c_str(), share,
                accuracy(model, Tunes(1000, notes, random)));
  }

  train::save_picture(
      "vanishing_gradients.svg",
      {train::line_chart({"The gradient before training",
                          {"notes before the last"},
                          {"log10 of its relative length"}},
                         decays),
       train::line_chart({"The loss in training", {"step"}, {"cross-entropy"}}, losses)});
  std::puts("Saved vanishing_gradients.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "vanishing_gradients: %s\n", printable(error.what()).c_str());
  return 1;
}
