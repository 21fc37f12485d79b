// The commands as a face other than the command line calls them.
#include <neuma/api/command.h>
#include <neuma/api/messages.h>
#include <neuma/audio/mel.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/host.h>
#include <neuma/base/system.h>
#include <neuma/base/table.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/fit.h>

#include <cmath>

using namespace neuma;

namespace {

using Words = std::vector<std::string>;

std::string write_rows(const test::TemporaryFolder& folder) {
  std::string rows = "u,v,label\n";
  for (int n = 0; n < 60; ++n)
    rows += cat(n % 7, ',', n * n % 11, n % 7 < 3 ? ",low\n" : ",high\n");
  return folder.write("rows.csv", rows);
}

midi::Score song() {
  const midi::Score whole = melody::synthetic_song(1).score;
  return midi::slice(whole, midi::Ticks(0), midi::Ticks(16 * whole.ppq));
}

TEST_CASE("a model trained into memory has the bytes of a saved one, and labels from there") {
  const test::TemporaryFolder folder;
  const std::string rows = write_rows(folder);
  Json flags = Json::object({{"target", "label"}, {"epochs", 3}, {"half", true}, {"seed", Json()}});
  const api::Result trained = api::run("train", {"table", rows}, flags);
  CHECK(list_folder(folder.path()) == Words{"rows.csv"});
  CHECK(trained.records.at(0)["recipe"].string() == "table");
  CHECK(trained.histories.at(0).epochs.size() == 3);

  flags.set("output", folder / "model");
  api::run("train", {"table", rows}, flags);
  REQUIRE(trained.model);
  CHECK((trained.model->bytes() == nn::ModelFile::load(folder / "model").bytes()));

  api::Result labelled;
  api::Call call = api::call_of("predict", {"my model", rows}, Json::object(), labelled);
  call.model = &*trained.model;
  api::run(call);
  CHECK(labelled.records.size() == 60);
  CHECK((labelled.records == api::run("predict", {folder / "model", rows}).records));
}

TEST_CASE("a face spells the settings in a message, and leaves other text in backticks") {
  const auto keyword = [](std::string_view name, std::string_view value) {
    return cat(name, '=', value);
  };
  const auto spelled = [&](std::string_view text) {
    return api::with_settings_spelled(text, keyword);
  };
  CHECK(spelled("`seeds` needs `task=regress`") == "seeds= needs task=regress");
  CHECK(spelled("don`t.mid: give `labels`") == "don`t.mid: give labels=");
  for (const std::string_view text : {"", "rock`n`roll.mid", "run `neuma export`", "a `labels"})
    CHECK(spelled(text) == text);
  CHECK(test::fails_with("`to` must come after `from`", [] {
    api::run("render", {"a.mid"}, Json::object({{"output", "a.wav"}, {"from", 2}, {"to", 1}}));
  }));
}

TEST_CASE("a face stops a training that has no checkpoint") {
  const test::TemporaryFolder folder;
  struct : api::Result {
    bool should_stop() override { return true; }
  } result;
  const Json flags = Json::object({{"target", "label"}});
  const api::Call call = api::call_of("train", {"table", write_rows(folder)}, flags, result);
  CHECK_THROWS_AS(api::run(call), train::Interrupted);
}

TEST_CASE("music goes in and comes out without a file") {
  const midi::Score prompt = song();
  api::Result result;
  const std::string bytes = midi::encode(prompt);
  Host host;
  host.files["my song.mid"] = {.bytes = bytes};
  const api::Call call =
      api::call_of("continue", {"my song.mid"}, Json::object({{"seconds", 1}}), result);
  api::run(call);
  REQUIRE(result.music);
  CHECK(result.music->notes.size() == prompt.notes.size() + result.records.at(0)["notes"].count());

  result.is_kept = false;
  CHECK(test::fails_with("continue needs `output=OUT.mid`", [&] { api::run(call); }));
}

TEST_CASE("samples and notes in memory give what their files give") {
  const test::TemporaryFolder folder;
  const std::vector<float> stereo = genre::synthesize(genre::Style::house, 6, 1);
  audio::write_wav(folder / "a.wav", stereo, {16000, 2, audio::WavEncoding::float32});
  const std::string bytes = midi::encode(composer::synthetic_piece(composer::Style::hymn, 1));
  const midi::Score notes = midi::parse(bytes);
  Host host;
  host.files["mine.wav"] = MemoryFile::of_samples(stereo, 16000, 2);
  host.files["mine.mid"] = {.bytes = bytes};
  const auto agree = [&](std::string_view command, std::string_view subject, bool hears) {
    CAPTURE(subject);
    const std::string path = hears ? folder / "a.wav" : folder.write("a.mid", bytes);
    const api::Result file = api::run(command, {std::string(subject), path});
    const std::string name = hears ? "mine.wav" : "mine.mid";
    api::Result memory = api::run(command, {std::string(subject), name});
    CHECK(memory.records.at(0)["file"] == Json(name));
    memory.records[0].set("file", path);
    CHECK((file.records.at(0).find("error") == nullptr && memory.records == file.records));
    CHECK((memory.values == file.values));
  };
  for (const FeatureKind* kind : all_feature_kinds())
    agree("features", kind->name(), kind->endings()[0] == ".wav");
  for (const std::string_view model : {"genre", "composer", "melody"})
    agree("predict", model, model == "genre");

  // A recipe also takes them as they are.
  const auto predict = [&](const std::string& name, const Content& input) {
    const nn::ModelFile model = load_model(name);
    const Recipe& recipe = recipe_of(model);
    return recipe.predict(model, input, {settings_for(recipe)})[0].scores;
  };
  CHECK((predict("genre", {stereo, 16000, 2}) == predict("genre", "mine.wav")));
  CHECK((predict("composer", notes) == predict("composer", "mine.mid")));
  const auto refuses = [&](const std::string& model, const Content& input, const char* cause) {
    return test::fails_with(cause, [&] { predict(model, input); });
  };
  CHECK(refuses("genre", notes, "expected audio, found notes in memory"));
  CHECK(refuses("composer", {stereo, 16000}, "expected MIDI, found samples in memory"));
  CHECK(refuses("genre", {std::vector{0.0F, NAN}, 16000}, "frame 1 "));
  CHECK(refuses("genre", {std::vector<float>(3), 16000, 2}, "expected a rate"));
  CHECK(refuses("genre", {std::vector<float>(), 16000}, "no samples"));
  CHECK(refuses("melody", midi::Score{.notes = {{.pitch = 200}}}, "found 200"));
}

TEST_CASE("the rows of long files come whole and in order, and none of a file that fails") {
  const test::TemporaryFolder folder;
  std::vector<float> x = test::random_floats(70000, 1);
  const audio::WavFormat format{22050, 1, audio::WavEncoding::float32};
  audio::write_wav(folder / "long.wav", x, format);
  std::string spoiled = read_file(folder / "long.wav", 1 << 20);
  folder.write("spoiled.wav", spoiled.replace(spoiled.size() - 4, 4, "\xFF\xFF\xFF\x7F"));
  const api::Result result =
      api::run("features", {"mel", folder / "spoiled.wav", folder / "long.wav"},
               Json::object({{"fft", 64}, {"hop", 1}, {"bands", 64}}));
  CHECK(result.records.at(0).find("error") != nullptr);
  CHECK((result.values == audio::mel_spectrogram(x, {.fft_size = 64, .hop = 1, .bands = 64})));
}

TEST_CASE("features come as floats, and missing files as records, the first with a hint") {
  const test::TemporaryFolder folder;
  Words arguments(20, folder / "sogn.mid");
  arguments[0] = "roll";
  arguments[1] = folder.write("song.mid", midi::encode(song()));
  const api::Result result = api::run("features", arguments);
  REQUIRE(result.records.size() == 19);
  REQUIRE(!result.values.empty());
  CHECK(result.records[1]["error"].string().ends_with("song.mid\"?"));
  CHECK(result.records.back()["error"].string().ends_with(')'));

  api::run("features", {"roll", arguments[1]}, Json::object({{"output", folder / "roll.csv"}}));
  const Table table = Table::read(folder / "roll.csv");
  CHECK(table.rows() == result.records[0]["rows"].count());
  CHECK(table.rows() * (table.columns().size() - 1) == result.values.size());
}

TEST_CASE("a wrong name, flag or count of arguments is a usage error") {
  CHECK_THROWS_AS(api::run("trian", {}), api::UsageError);
  CHECK_THROWS_AS(api::run("train", {"tabel", "x"}), api::UsageError);
  CHECK_THROWS_AS(api::run("train", {}), api::UsageError);
  CHECK_THROWS_AS(api::run("map", {"x"}, Json::object({{"cluster", 2}})), api::UsageError);
  CHECK_THROWS_AS(api::run("map", {"x"}, Json::object({{"clusters", 2.5}})), api::UsageError);
}

}  // namespace
