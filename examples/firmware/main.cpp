// Runs whatever model was exported to model.h. For a genre MLP, the input is mono 16-bit samples at
// the model's rate. For any other, it is 32-bit floats: samples, or the steps of a stream.
#include "board.h"
#include "model.h"

namespace {

model::Model instance;
static_assert(sizeof instance == model::ram_bytes);

/// The most instructions that one call of the model took.
std::uint32_t longest_call = 0;

auto counted(const auto& call) {
  const std::uint64_t start = board::instructions();
  const auto result = call();
  const auto taken = static_cast<std::uint32_t>(board::instructions() - start);
  if (taken > longest_call) longest_call = taken;
  return result;
}

/// Prints the scores with four decimals, and writes them exactly.
void report(std::span<const float> scores) {
  board::write_scores(scores.data(), scores.size_bytes());
  for (const float score : scores) {
    const float size = __builtin_fabsf(score) + 0.00005F;
    const auto whole = static_cast<std::uint32_t>(size);
    board::print(score < 0 ? " -" : " ");
    board::print(whole);
    board::print(".");
    board::print(static_cast<std::uint32_t>((size - static_cast<float>(whole)) * 10000), 4);
  }
  if (!scores.empty()) board::print("\n");
}

template <class Listener>
void listen(Listener& listener) {
  const auto tell = [&] {
    board::print(model::labels[listener.label()]);
    report(listener.scores());
  };
  std::int16_t heard[64];
  float samples[64];
  while (const std::size_t count = board::read_input(heard, sizeof heard) / sizeof heard[0]) {
    for (std::size_t i = 0; i < count; ++i) samples[i] = static_cast<float>(heard[i]) / 32768;
    if (counted([&] { return listener.push({samples, count}); })) tell();
  }
  if (listener.flush()) tell();
}

template <class Network>
void compute(Network& network) {
  static float x[Network::input_steps * Network::input_channels];
  while (board::read_input(x, sizeof x) == sizeof x) {
    if constexpr (requires { network.step(x); }) {
      report(counted([&] { return network.step(x); }));
    } else {
      report(counted([&] { return network.run(x); }));
    }
  }
}

template <class Model>
void serve(Model& model) {
  if constexpr (requires { model.flush(); }) {
    listen(model);
  } else {
    compute(model);
  }
}

}  // namespace

void run_firmware() {
  serve(instance);
  board::print("longest call: ");
  board::print(longest_call);
  board::print(" instructions\n");
}
