// firmware_headers FOLDER: headers, compiled for the desktop, give the library's outputs for every
// length and for blocks of any size. firmware_cases.cpp makes the models.
#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/description.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/parts.h>

#include "steps.h"
#include "streams.h"
#include "whole.h"
#include <algorithm>
#include <cstdio>

using namespace neuma;
using namespace neuma::nn;

namespace {

constexpr std::size_t channels = 6, longest = whole_model::Network::input_steps;

/// Small whole numbers. As triples, some are empty or do not fit.
std::vector<float> random_steps(std::uint64_t seed) {
  Random random(seed);
  std::vector<float> values(longest * channels);
  for (float& value : values) value = static_cast<float>(random.below(7));
  return values;
}

const std::vector<float> x = random_steps(1), triples = random_steps(2);

/// The model's branches have equal lengths only for an even `time`.
void check_whole(const Model& model) {
  Session session(model, 1, longest);
  whole_model::Network network;
  for (std::size_t time = 1; time <= longest + 1; ++time) {
    const std::span<const float> found = network.run(x.data(), triples.data(), time);
    std::span<const float> expected;
    if (time % 2 == 0) {
      const Input inputs[] = {{x.data(), 1, time, channels}, {triples.data(), 1, time, channels}};
      const Values& y = session.run(inputs);
      expected = {y.data, y.size()};
    }
    if (!std::ranges::equal(found, expected))
      fail("whole: the outputs differ for ", time, " steps");
  }
}

void check_steps(const Model& model) {
  Stream stream(model);
  steps_model::Network network;
  for (int sequence = 0; sequence < 2; ++sequence) {
    for (std::size_t i = 0; i < x.size(); i += channels) {
      const Input inputs[] = {{&x[i], 1, 1, channels}, {&triples[i], 1, 1, channels}};
      if (!std::ranges::equal(network.step(&x[i], &triples[i]), stream.step(inputs)))
        fail("steps: the outputs differ at step ", i / channels);
    }
    stream.reset();
    network.reset();
  }
}

void check_blocks(auto network, const char* layers) {
  const Model model({any_length, channels}, parse_layers(layers));
  Stream stream(model);
  std::vector<float> found(stream.output_size(longest)), expected = found;
  for (const std::size_t steps : {1, 12, 0, 3, 4, 5, 1, 9}) {
    if (!std::ranges::equal(network.process(x.data(), steps, found.data()),
                            stream.process({x.data(), steps * channels}, expected)))
      fail(layers, ": the outputs differ for a block of ", steps);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  check_whole(embed::network_of(ModelFile::load(cat(argv[1], "/whole.safetensors"))));
  check_steps(embed::network_of(ModelFile::load(cat(argv[1], "/steps.safetensors"))));
  for_each_stream([](auto network, const char* layers) { check_blocks(network, layers); });
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
