#include <neuma/base/files.h>
#include <neuma/base/math.h>
#include <neuma/neuma.h>
#include <neuma/nn/description.h>
#include <neuma/nn/trainer.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tasks/sound/clips.h>
#include <neuma/tasks/sound/feed.h>
#include <neuma/tasks/sound/recipe.h>
#include <neuma/tasks/sound/scorer.h>
#include <neuma/tests/support/audio_transformations.h>
#include <neuma/tests/support/command.h>

#include <algorithm>
#include <cmath>

using namespace neuma;
using namespace neuma::sound;

namespace {

using Sound = std::vector<float>;
using test::largest_difference;
using test::run_command;

constexpr int rate = 22050;  // That of the transformations.

/// A synthetic call of about a third of a second, whose pitch rises or falls by an octave.
Sound call(bool rises, std::uint64_t seed, int hertz = rate) {
  Random random(seed);
  Sound x(static_cast<std::size_t>(random.uniform(0.3, 0.4) * hertz));
  const double low = random.uniform(300, 400);
  double phase = 0;
  for (std::size_t n = 0; n < x.size(); ++n) {
    const double along = (n + 0.5) / x.size();
    phase += 2 * low * (rises ? 1 + along : 2 - along) / hertz;
    x[n] = 0.2 * math::sin_pi(along) * (math::sin_pi(phase) + math::sin_pi(3 * phase) / 2);
  }
  return x;
}

Sound joined(std::initializer_list<Sound> parts) {
  Sound all;
  for (const Sound& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Noise without treble, as a room or a motor makes it.
Sound rumble(std::size_t samples, double decibels, std::uint64_t seed) {
  Random random(seed);
  Sound x = test::hiss(samples, decibels - 5, random);
  for (std::size_t n = 1; n < samples; ++n) x[n] += 0.8F * x[n - 1];
  return x;
}

/// Two folders of eight clips.
std::string write_calls(const test::TemporaryFolder& folder, int hertz) {
  for (int n = 0; n < 16; ++n) {
    const std::string name = cat(n % 2 == 0 ? "calls/up/" : "calls/down/", n, ".wav");
    audio::write_wav(folder.write(name, ""), call(n % 2 == 0, n, hertz), {.rate = hertz});
  }
  return folder / "calls";
}

const nn::ModelFile& model_of_calls() {
  static const nn::ModelFile model = [] {
    const test::TemporaryFolder folder;
    REQUIRE(run_command({"train", "sound", write_calls(folder, rate), "--test-share", "0",
                         "--batch", "16", "-o", folder / "m.safetensors"})
                .status == 0);
    return load_model(folder / "m.safetensors");
  }();
  return model;
}

/// The prediction, once a stream that is pushed in pieces has given the same bits.
Prediction answer(const test::Recording& recording, const nn::ModelFile& model = model_of_calls()) {
  const audio::WavFormat& format = recording.format;
  const Content samples(recording.samples, format.rate, format.channels);
  Prediction found = recipe().predict(model, samples, {settings_for(recipe())}).at(0);
  embed::AudioStream stream(model, {format.rate, format.channels});
  Random random(recording.samples.size());
  CHECK(test::allocations_in([&] {
          for (std::span<const float> rest = recording.samples; !rest.empty();) {
            const std::size_t size = std::min(rest.size(), format.channels * random.below(3000));
            stream.push(rest.first(size));
            rest = rest.subspan(size);
          }
          stream.flush();
        }) == 0);
  CHECK(stream.blocks() == found.timeline.size());
  CHECK(stream.unfamiliar() == found.is_unfamiliar());
  if (stream.has_label()) CHECK(largest_difference(stream.scores(), found.scores) == 0);
  return found;
}

TEST_CASE("mel bands are triangles over a plain DFT, and ignore a DC offset") {
  const MelBands mel({.bands = 6, .rate = 8000, .frame = 64, .hop = 24});
  const nn::Model model({nn::any_length, 1}, {mel});
  Sound x = test::random_floats(150, 1), expected;
  const std::vector<double> corners = mel.corners();
  for (std::size_t first = 0; first + 64 <= x.size(); first += 24) {
    for (std::size_t b = 0; b < 6; ++b) {
      const double left = corners[b], peak = corners[b + 1], right = corners[b + 2];
      double sum = 0;
      for (int k = 0; k <= 32; ++k) {
        double re = 0, im = 0;
        for (int n = 0; n < 64; ++n) {
          const double value = x[first + n] * (1 - math::cos_pi(n / 32.0)) / 2;
          re += value * math::cos_pi(k * n / 32.0);
          im += value * math::sin_pi(k * n / 32.0);
        }
        const double height =
            std::min((125 * k - left) / (peak - left), (right - 125 * k) / (right - peak));
        sum += std::max(height, 0.0) * 2 * 125 / (right - left) * (re * re + im * im) / 24;
      }
      expected.push_back(static_cast<float>(sum));
    }
  }
  test::for_each_isa([&] {
    CHECK(largest_difference(model.predict({{1, 150, 1}, x}), expected) < 1e-5);
  });
  for (float& sample : x) sample += 0.5F;
  CHECK(largest_difference(model.predict({{1, 150, 1}, x}), expected) < 1e-5);
}

TEST_CASE("a graph that opens with mel bands trains, saves and streams") {
  const char* text = "melbands 8 8000 64 24, log, conv 4 3 causal, relu, dense 1";
  nn::Model model({nn::any_length, 1}, nn::parse_layers(text, operations()));
  const nn::Tensor x({1, 1000, 1}, test::random_floats(1000, 2));
  const nn::Input input(x);
  const Sound targets(model.graph().output_time(1000), 1);
  nn::Trainer trainer(model, {nn::Mse(), nn::Adam(0.01), 1, 1000});
  const double before = trainer.step({&input, 1}, {targets}).mean;
  CHECK(trainer.step({&input, 1}, {targets}).mean < before);

  const nn::ModelFile file = nn::ModelFile::parse(nn::ModelFile(model).bytes(), operations());
  const nn::Tensor whole = model.predict(x);
  for (const std::size_t block : {1, 7, 100, 1000}) {
    nn::Stream stream(file.part_as<nn::Model>("network"), {}, block);
    Sound y(whole.size());
    CHECK(test::allocations_in([&] { stream.process(x, y); }) == 0);
    CHECK(largest_difference(y, whole) == 0);
  }
  CHECK(test::fails_with("hop must be from 1 to 64", [] {
    nn::Graph({nn::any_length, 1}, {MelBands({8, 8000, 64, 0})});
  }));
}

TEST_CASE("the model's graph gives a window's samples the scores that listening does") {
  const nn::ModelFile& model = model_of_calls();
  const Tables tables = FrontEnd(model.info["features"]).tables();
  const std::size_t lead =
      (tables.margin() - 1) * tables.hop + model.info["features"]["frame"].count();
  Sound x = joined({Sound(lead), call(true, 100)});
  x.resize(model.part("network").input_shape()[0]);
  CHECK(largest_difference(model.part("network").predict({{1, x.size(), 1}, x}),
                           answer({call(true, 100)}).timeline.at(0).scores) == 0);
}

TEST_CASE("no transformation of a sound changes its label") {
  for (const bool rises : {true, false}) {
    // Two calls, so that a silence inside may cut only one.
    const Sound calls = joined({call(rises, 100), Sound(rate / 3), call(rises, 101)});
    const Prediction plain = answer({calls});
    CHECK(plain.label == (rises ? "up" : "down"));
    Random random(1);
    for (const test::AudioTransformation& transformation : test::audio_transformations()) {
      CAPTURE(transformation.name);
      const Prediction changed = answer(transformation.apply(calls, random));
      CHECK(changed.label == plain.label);
      // Windows keep the recording's time, so a pause moves them against what follows it.
      const bool is_exact = transformation.is_reversible && transformation.name != "silence inside";
      CHECK(largest_difference(changed.scores, plain.scores) < (is_exact ? 1e-4 : 0.03));
    }
  }
}

TEST_CASE("silence and a room's noise get no label, and music is unfamiliar") {
  Random random(1);
  for (const Sound& nothing_much : {Sound(rate), Sound(5), Sound(rate, 0.3F),
                                    test::hiss(rate, -60, random), rumble(2 * rate, -50, 1)}) {
    const Prediction found = answer({nothing_much});
    CHECK((found.label.empty() && found.is_unfamiliar()));
  }
  Sound quiet_vowel(rate * 2 / 5);
  for (std::size_t n = 0; n < quiet_vowel.size(); ++n)
    quiet_vowel[n] = math::sin_pi(n / 30.0) / 1000;
  CHECK(!answer({quiet_vowel}).label.empty());
  CHECK(answer({genre::synthesize(genre::Style::house, 2, 1)}).is_unfamiliar());
  CHECK(!answer({call(true, 100)}).is_unfamiliar());
}

TEST_CASE("a model of steady sounds labels them however quiet, but not white hiss") {
  const test::TemporaryFolder folder;
  for (int n = 0; n < 6; ++n) {
    audio::write_wav(folder.write(cat("data/", n < 3 ? "motor/" : "call/", n, ".wav"), ""),
                     n < 3 ? rumble(rate, -20, n) : call(true, n), {.rate = rate});
  }
  REQUIRE(run_command({"train", "sound", folder / "data", "--test-share", "0", "--layers",
                       "conv 8 1, relu", "--epochs", "60", "-o", folder / "m.safetensors"})
              .status == 0);
  const nn::ModelFile model = load_model(folder / "m.safetensors");
  Random random(1);
  CHECK(answer({rumble(rate, -60, 9)}, model).label == "motor");
  CHECK(answer({test::hiss(rate, -60, random)}, model).label.empty());
}

TEST_CASE("a long recording has each sound at its time, and blocks score as its windows do") {
  Sound x(3 * rate);
  for (int n = 0; n < 8; ++n) {
    x = joined({x, call(n % 3 == 0, n)});
    x.resize((n + 4) * rate);
  }
  const Prediction found = answer({x});
  std::vector<int> heard(8);
  for (const Prediction::Block& window : found.timeline) {
    const auto n = static_cast<std::size_t>(window.start + 0.25 - 3);
    CHECK(nn::argmax(window.scores) == (n % 3 == 0 ? 1 : 0));
    ++heard.at(n);
  }
  CHECK(std::ranges::min(heard) > 0);

  const test::TemporaryFolder folder;
  audio::write_wav(folder.write("up/a.wav", ""), x, test::Recording().format);
  const Run run{settings_for(recipe())};
  const train::Dataset data = recipe().load({folder.path(), &model_of_calls()}, run);
  CHECK(data.size() > 1);
  CHECK(largest_difference(
            train::verdicts_of(data, recipe().score(model_of_calls(), data, run))[0].scores,
            found.scores) < 1e-6);
}

TEST_CASE("from C, a model of sounds loads on request, and a deferred stream keeps every window") {
  const std::string bytes = model_of_calls().bytes();
  neuma_model* model = nullptr;
  CHECK(neuma_load_bytes(bytes.data(), bytes.size(), &model) == NEUMA_BAD_MODEL);
  CHECK(std::string(neuma_error()).find("neuma_use_front_ends") != std::string::npos);
  REQUIRE(neuma_use_front_ends() == NEUMA_OK);
  REQUIRE(neuma_load_bytes(bytes.data(), bytes.size(), &model) == NEUMA_OK);
  neuma_audio_stream* stream = nullptr;
  REQUIRE(neuma_audio_stream_new(model, rate, 1, NEUMA_DEFERRED, &stream) == NEUMA_OK);
  for (const bool rises : {true, false}) {
    const Sound x = call(rises, 100);
    neuma_audio_push(stream, x.data(), x.size());
    neuma_audio_flush(stream);
    neuma_audio_score(stream);
    const neuma_audio_scores read = neuma_audio_read(stream);
    CHECK((read.blocks > 1 && read.missed == 0));
    CHECK(largest_difference({read.mean, 2}, answer({x}).scores) == 0);
  }
  neuma_audio_stream_free(stream);
  neuma_model_free(model);
}

TEST_CASE("each augmentation changes a batch, and without any it holds the data's windows") {
  const test::TemporaryFolder folder;
  const Run run{settings_for(recipe())};
  const train::Dataset data = recipe().load({write_calls(folder, 8000)}, run);
  const Objective objective = objective_for(data);
  const auto batch_with = [&](const Augmentation& augmentation) {
    WindowFeed feed(data, FrontEnd(data.features), objective, augmentation, 4, 1);
    const train::Batch batch = feed.batch(0, 0);
    for (std::size_t b = 0; b < 4; ++b)
      CHECK(batch.targets.values[2 * b] + batch.targets.values[2 * b + 1] == doctest::Approx(1));
    return Sound(batch.inputs[0].data, batch.inputs[0].data + batch.inputs[0].size());
  };
  const Sound plain = batch_with({});
  double nearest = 1;
  for (const train::Source& file : data.sources) {
    for (const train::Clip& clip : recipe().read(file.path, data.features, false))
      nearest = std::min(nearest, largest_difference(clip.x, {plain.data(), clip.x.size()}));
  }
  CHECK(nearest < 1e-6);
  for (const Augmentation& one : {Augmentation{.shift = 0.2},
                                  {.gain = 10},
                                  {.noise = 1},
                                  {.speed = 0.2},
                                  {.masks = 0.5},
                                  {.mixup = 0.5}})
    CHECK(largest_difference(batch_with(one), plain) > 0.01);
}

TEST_CASE("layers of one's own train at the files' rate, in half precision too, and reproduce") {
  const test::TemporaryFolder folder;
  const std::string data = write_calls(folder, 8000), path = folder / "m.safetensors";
  const auto train = [&](const char* layers) {
    return run_command({"train", "sound", data, "--layers", layers, "--epochs", "2", "--test-share",
                        "0.3", "--half", "-o", path});
  };
  for (const char* layers : {"conv 4 3, relu", "gru 4 last, dense 2, softmax",
                             "conv2d 2 3, maxpool2d 8, flatten, dense 2"}) {
    CAPTURE(layers);
    REQUIRE(train(layers).status == 0);
    CHECK(load_model(path).info["features"]["rate"].count() == 8000);
    CHECK(!answer({call(true, 1)}, load_model(path)).label.empty());
  }
  test::with_threads(3, [&] { CHECK(run_command({"reproduce", path, data}).status == 0); });
  CHECK(run_command({"export", path, "-o", folder / "m.onnx"}).status == 0);
  CHECK(train("conv 4 3, globalavg, dense 5").says("the data needs 2"));
}

}  // namespace
