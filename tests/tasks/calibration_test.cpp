#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/nn/description.h>
#include <neuma/nn/quantization.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/calibration.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;
using namespace neuma::embed;

namespace {

nn::ModelFile model_of_sounds() {
  sound::FrontEnd front_end;
  front_end.mel.settings = {.bands = 8, .rate = 8000, .frame = 64, .hop = 32};
  front_end.frames = 16;
  const nn::Model network(
      front_end.shape(),
      nn::parse_layers("reshape 0 0 1, conv2d 8 3, relu, globalmax, dense 2, softmax"));
  nn::ModelFile model(sound::with_front_end(front_end, network));
  model.info = Json::object({{"labels", Json::array(std::vector<std::string>{"a", "b"})},
                             {"features", front_end.features()}});
  return model;
}

TEST_CASE("a model of sounds is calibrated on files without labels, and makes a Listener") {
  const test::TemporaryFolder folder;
  std::vector<float> chirp(2000);
  for (std::size_t i = 0; i < chirp.size(); ++i)
    chirp[i] = static_cast<float>(0.5 * std::sin(5e-4 * static_cast<double>(i * i)));
  audio::write_wav(folder / "a.wav", chirp, {8000, 1, audio::WavEncoding::float32});
  const nn::ModelFile floats = model_of_sounds();
  calibrated(floats, folder.path()).save(folder / "bytes.safetensors");
  const nn::ModelFile bytes = load_model(folder / "bytes.safetensors");
  CHECK(nn::has_int8_activations(network_of(bytes).graph()));

  const Recipe& recipe = recipe_of(bytes);
  const auto scores_of = [&](const nn::ModelFile& model) {
    return recipe.predict(model, folder / "a.wav", {settings_for(recipe)})[0].scores;
  };
  const double error = test::largest_difference(scores_of(bytes), scores_of(floats));
  CHECK((error > 0 && error < 0.005));
  AudioStream stream(bytes, {8000});
  CHECK(test::allocations_in([&] { stream.push(chirp); }) == 0);
  stream.flush();
  CHECK(test::largest_difference(stream.scores(), scores_of(bytes)) == 0);

  const Firmware firmware = firmware_for(bytes);
  CHECK(firmware.type == "model::Listener");
  CHECK(firmware.rate == 8000);
  CHECK(firmware.ram < firmware_for(floats).ram / 2);
  CHECK(firmware_for(bytes, {.rate = 16000}).flash > firmware.flash);
  CHECK(test::fails_with("slides a window", [&] { firmware_for(bytes, {.stream = true}); }));

  audio::write_wav(folder / "a.wav", std::vector<float>(2000), {8000});
  CHECK(test::fails_with("nothing in it", [&] { calibrated(floats, folder.path()); }));
}

TEST_CASE("export calibrates on a table, reproducibly, and refuses what it cannot do") {
  const test::TemporaryFolder folder;
  const std::vector<float> x = test::random_floats(40, 1);
  std::string rows = "size,kind,label\n";
  for (std::size_t i = 0; i < x.size(); ++i)
    rows += cat(100 * x[i], i % 3 == 0 ? ",u," : ",v,", x[i] > 0 ? "high\n" : "low\n");
  const std::string table = folder.write("t.csv", rows);
  const std::string floats = folder / "f.safetensors", bytes = folder / "b.safetensors";
  REQUIRE(test::run_command({"train", "table", table, "--layers", "dense 8, relu, dense 2",
                             "--epochs", "2", "-o", floats})
              .status == 0);
  const auto calibrate = [&](const std::string& model, const std::string& output) {
    return test::run_command({"export", model, "--calibrate", table, "-o", output});
  };
  const test::CommandResult result = calibrate(floats, bytes);
  CHECK((result.status == 0 && result.says("40 samples")));
  const auto score_of = [&](const std::string& model) {
    return test::run_command({"predict", model, table, "--json"}).lines().at(7)["scores"]["low"];
  };
  CHECK(score_of(bytes).number() == doctest::Approx(score_of(floats).number()).epsilon(0.01));
  CHECK(test::run_command({"reproduce", bytes, table}).status == 0);

  CHECK(calibrate(bytes, folder / "x.h").says("already"));
  CHECK(calibrate(floats, folder / "x.onnx").status == 2);
  CHECK(calibrate("melody", folder / "x.h").says("only networks"));
  CHECK(calibrate("chorale", folder / "x.h").says("labels or numbers"));
  CHECK(!exists(folder / "x.h"));
}

}  // namespace
