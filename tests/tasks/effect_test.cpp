#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/gradient_check.h>
#include <neuma/tasks/effect/delay.h>
#include <neuma/tasks/effect/feed.h>
#include <neuma/tasks/effect/pair.h>
#include <neuma/tasks/embed/audio_effect.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;

namespace {

using test::run_command;
using Samples = std::vector<float>;
constexpr int low_rate = 8000;

/// Two seconds of coloured noise.
Samples clean_sound(std::uint64_t seed) {
  Samples x = test::random_floats(std::size_t{2} * low_rate, seed);
  for (std::size_t t = 1; t < x.size(); ++t) x[t] = 0.5F * x[t - 1] + 0.2F * x[t];
  return x;
}

/// A soft clipper that inverts, a tone control, and a delay.
Samples pedal(const Samples& x, int delay) {
  Samples y(x.size());
  for (std::size_t t = 1; t < x.size(); ++t)
    y[t] = 0.4F * y[t - 1] - x[t] / (1 + 4 * std::abs(x[t]));
  y.insert(y.begin(), std::max(delay, 0), 0);
  y.erase(y.begin(), y.begin() + std::max(-delay, 0));
  return y;
}

Samples samples_of(const std::string& path) {
  audio::Reader reader(path);
  Samples all;
  for (auto block = reader.read(); !block.empty(); block = reader.read())
    all.insert(all.end(), block.begin(), block.end());
  return all;
}

struct Studio : test::TemporaryFolder {
  std::string record(const char* name, const Samples& x, int rate = low_rate,
                     int channels = 1) const {
    audio::write_wav(*this / name, x, {rate, channels, audio::WavEncoding::float32});
    return *this / name;
  }
};

/// y[t] = x[t] / 2, whatever else the layers could look at.
nn::Model halving(const char* layers, std::size_t tap) {
  nn::Model model({nn::any_length, 1}, nn::parse_layers(layers));
  std::ranges::fill(model.weights(), 0);
  model.weights()[tap * nn::panel_width] = 0.5F;
  return model;
}

TEST_CASE("the delay of an effect is found to a few samples, and is never too long") {
  const Samples x = clean_sound(1);
  for (const int delay : {-3001, -40, 0, 17, 9000}) {
    const std::optional<effect::Delay> found = effect::find_delay(x, pedal(x, delay), low_rate);
    REQUIRE(found);
    CHECK(found->samples <= delay);
    CHECK(found->samples >= (delay == 0 ? 0 : delay - 3));
    CHECK(found->drift == 0);
  }
  CHECK_FALSE(effect::find_delay(x, pedal(clean_sound(2), 0), low_rate));
  Samples slipping = pedal(x, 0);
  slipping.insert(slipping.begin() + low_rate, 9, 0);
  CHECK(effect::find_delay(x, slipping, low_rate).value().drift == 9);
}

TEST_CASE("the emphasized error has its gradient") {
  nn::Model model(nn::lstm_graph(2));
  const Samples x = test::random_floats(24, 1), y = test::random_floats(24, 2);
  Samples weights(24, 1);
  weights[0] = weights[1] = weights[15] = 0;
  const nn::Input input(x.data(), 2, 12, 1);
  CHECK(nn::check_gradients(model, {&input, 1}, {y, weights}, effect::EmphasizedError(3)).error <
        0.01);
}

TEST_CASE("an effect is captured, scored, reproduced, exported and played") {
  const Studio studio;
  const Samples x = clean_sound(1), other = clean_sound(2);
  const std::string clean = studio.record("clean.wav", x), model = studio / "amp.safetensors";
  const std::string wet = studio.record("wet.wav", pedal(x, 0)), nam = studio / "amp.nam";
  const std::string new_clean = studio.record("other.wav", other);
  const std::string new_wet =
      studio.record("late.wav", audio::resample(pedal(other, -77), low_rate, 16000), 16000);
  const auto trained = run_command({"train", "effect", clean, "--target", wet, "-o", model,
                                    "--network=lstm", "--units=4", "--epochs=1", "--steps=150",
                                    "--rate=0.05", "--json", "--report", studio / "r.html"});
  INFO(trained.err);
  REQUIRE(trained.status == 0);
  CHECK(trained.lines().back()["esr"].number() < 0.05);
  CHECK(trained.lines().back()["protocol"].string() ==
        "8 of 40 stretches of the recording held out");
  CHECK(run_command({"train", "effect", clean, wet}).says("processed recording as --target FILE"));
  CHECK(read_file(studio / "r.html", 1 << 24).find("<audio") != std::string::npos);
  CHECK(run_command({"eval", model, clean, "--target", wet, "--classes=a"}).says("has no labels"));
  CHECK(run_command({"reproduce", model, clean, "--target", wet}).status == 0);

  const Json scored =
      run_command({"eval", model, new_clean, "--target", new_wet, "--json"}).lines().at(0);
  CHECK(scored["esr"].number() < 0.1);
  CHECK(scored["sound"]["delay"].number() == -77);
  CHECK_FALSE(scored["training_data"].boolean());
  CHECK(
      run_command({"eval", model, clean, "--target", wet}).out.find("this is the training data") !=
      std::string::npos);

  Samples inverted = pedal(other, 0);
  for (float& sample : inverted) sample = -sample;
  const auto turned = run_command(
      {"eval", model, new_clean, "--target", studio.record("inverted.wav", inverted), "--json"});
  CHECK(turned.says("polarity"));
  CHECK(turned.lines().at(0)["esr"].number() < 0.05);

  for (int turn = 0; turn < 2; ++turn) CHECK(run_command({"export", model, "-o", nam}).status == 0);
  const Json of_nam = run_command({"eval", nam, new_clean, "--target", new_wet, "--json",
                                   "--report", studio / "nam.html"})
                          .lines()
                          .at(0);
  CHECK(of_nam["esr"].number() == doctest::Approx(scored["esr"].number()).epsilon(1e-4));
  CHECK(run_command({"run", model, new_clean, "-o", studio / "a.wav"}).status == 0);
  CHECK(run_command({"run", nam, new_clean, "-o", studio / "b.wav"}).status == 0);
  CHECK(test::largest_difference(samples_of(studio / "a.wav"), samples_of(studio / "b.wav")) <
        1e-5);
  Samples error = samples_of(studio / "b.wav");
  const Samples truth = pedal(other, 0);
  REQUIRE(error.size() == truth.size());
  nn::add(error.data(), error.data(), truth.data(), error.size(), -1);
  CHECK(effect::energy_of(error) < 0.05 * effect::energy_of(truth));
  CHECK(run_command({"run", nam, clean, "-o", wet}).says("so it stays"));
  CHECK(run_command({"export", model, "-o", studio.write("theirs.nam", "{}")}).says("so it stays"));
  CHECK(run_command({"predict", model, clean}).says("neuma run"));
}

TEST_CASE("a pair that cannot be captured is refused with the cause") {
  const Studio studio;
  const std::string clean = studio.record("clean.wav", clean_sound(1));
  const std::pair<std::string, const char*> cases[] = {
      {studio.record("other.wav", clean_sound(2)), "does not sound like"},
      {studio.record("silent.wav", Samples(16000)), "it is silent"},
      {studio.record("short.wav", test::random_floats(999, 1)), "short"},
      {clean, "the clean recording itself"}};
  for (const auto& [target, words] : cases)
    CHECK(run_command({"train", "effect", clean, "--target", target, "-o", studio / "m"})
              .says(words));
  CHECK(
      run_command({"train", "effect", clean, "-o", studio / "m"}).says("--target FILE is needed"));
}

TEST_CASE("run keeps a file's rate, channels, length and alignment") {
  const Studio studio;
  nn::Model model = halving("conv 1 3 causal", 2);
  model.info.set("sample_rate", 48000);
  model.save(studio / "half.safetensors");
  for (const int rate : {48000, 44100, 96000, 8000}) {
    Samples stereo(6002), expected(stereo.size());
    for (std::size_t t = 0; t < stereo.size() / 2; ++t) {  // The right channel is silent.
      const auto time = static_cast<float>(t);
      stereo[2 * t] = std::sin(time / 4) * std::sin(time * 3.14159265F / 3000);
      expected[2 * t] = stereo[2 * t] / 2;
    }
    const std::string in = studio.record("in.wav", stereo, rate, 2), out = studio / "out.wav";
    REQUIRE(run_command({"run", studio / "half.safetensors", in, "-o", out}).status == 0);
    const audio::Format format = audio::Reader(out).format();
    CHECK((format.rate == rate && format.channels == 2));
    CHECK(test::largest_difference(samples_of(out), expected) <= (rate == 48000 ? 0 : 1e-3));
  }
  CHECK(run_command({"run", "genre", studio / "in.wav", "-o", studio / "x.wav"})
            .says("neuma predict"));
}

TEST_CASE("a model that looks ahead, or comes from ONNX, runs in windows without a seam") {
  const Studio studio;
  const nn::Model same = halving("conv 1 3 same", 2);
  same.save(studio / "ahead.safetensors");
  const std::string onnx = studio.write("ahead.onnx", nn::to_onnx(same)), out = studio / "out.wav";
  const Samples x = test::random_floats(33000, 1);
  Samples expected(x.size());
  for (std::size_t t = 1; t < x.size(); ++t) expected[t - 1] = x[t] / 2;
  const std::string in = studio.record("in.wav", x);
  for (const std::string& model : {studio / "ahead.safetensors", onnx}) {
    const test::CommandResult result = run_command({"run", model, in, "-o", out});
    INFO(result.err);
    REQUIRE(result.status == 0);
    CHECK(test::largest_difference(samples_of(out), expected) == 0);
  }
  const nn::Model classifier({4}, nn::parse_layers("dense 3"));
  CHECK(run_command({"run", studio.write("iris.onnx", nn::to_onnx(classifier)), in, "-o", out})
            .says("from sound to sound"));
}

TEST_CASE("an audio effect allocates nothing, and its bits do not depend on the blocks") {
  nn::Model model(nn::wavenet_graph({{2, {1, 50}}}));
  model.info.set("sample_rate", 48000);
  Samples x = test::random_floats(2000, 1), whole(x.size());
  x[500] = NAN;
  embed::AudioEffect(model, {44100, 2}).process(x, whole);
  for (const std::size_t block : {2, 74}) {
    embed::AudioEffect effect(model, {44100, 2});
    Samples y = x;
    CHECK(test::allocations_in([&] {
            for (std::size_t i = 0; i < y.size(); i += block) {
              const std::span<float> part = std::span(y).subspan(i, std::min(block, y.size() - i));
              effect.process(part, part);
            }
          }) == 0);
    CHECK(test::largest_difference(y, whole) == 0);
  }
  CHECK(embed::AudioEffect(model, {48000}).latency() == 0);
}

}  // namespace
