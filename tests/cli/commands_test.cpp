// What all commands share: calls, exit statuses, outputs and bad input.
#include <neuma/api/command.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/math.h>
#include <neuma/base/table.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tests/support/command.h>

using namespace neuma;
using test::run_command;

namespace {

/// Two labels of five synthetic tones, which pulse slowly or fast.
struct Music : test::TemporaryFolder {
  std::string data = *this / "data";
  std::string model = *this / "model.safetensors";

  Music() {
    std::string folds = "File;Fold\r\n";
    for (int n = 0; n < 10; ++n) {
      const std::string name = cat(n % 2 == 0 ? "slow" : "f\xC3\xA4st", "/=tone ", n, ".WAV");
      std::vector<float> samples(8000 * 6);
      for (std::size_t i = 0; i < samples.size(); ++i) {
        const double t = static_cast<double>(i) / 8000;
        samples[i] = static_cast<float>(0.2 * (1 + math::cos_pi((n % 2 == 0 ? 3 : 11) * t)) *
                                        math::sin_pi((900 + 9 * n) * t));
      }
      audio::write_wav(write("data/" + name, ""), samples, {.rate = 8000});
      folds += cat("./", name, ';', n / 2, "\r\n");
    }
    write("folds.csv", folds);
  }
};

}  // namespace

TEST_CASE("a wrong call exits with 2 and suggests the right word") {
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"trian"}, "did you mean \"train\""},
      {{"train", "genre-mpl", "x"}, "did you mean \"genre-mlp\""},
      {{"train", "genre-mlp", "x", "--epoch", "3"}, "did you mean \"--epochs\""},
      {{"train", "genre-mlp", "x", "--seed=-1"}, "--seed takes a whole number from 0"},
      {{"train", "genre-mlp", "x", "--folds", "--json"}, "--folds needs a value"},
      {{"train", "genre-mlp", "x", "--folds", ""}, "--folds needs a value"},
      {{"train", "genre-mlp", "x"}, "needs -o"},
      {{"features", "beat", "x", "-o", "x.xls"}, "must end in .tsv"},
      {{"train", "--seed", "2", "gener", "x"}, "did you mean \"genre\""},
      {{"train", "genre", "x", "--epochs", "2"}, "--epochs is only for genre-mlp, "},
      {{"train", "genre", "x", "--report", "-o", "y"}, "--report needs a value"},
      {{"train", "genre", "my", "music", "-o", "y"}, "\"music\" is one too many"},
      {{"train", "genre", "x", "-o", "labels.csv"}, "should end in .safetensors"},
      {{"map", "x", "--method", "umpa"}, "did you mean \"umap\""},
      {{"melody", "x", "-ox.mid"}, "did you mean \"-o OUT\""},
      {{"melody", "x", "--loud"}, "`neuma melody --help` lists them"},
      {{"melody", "x", "\u2014json"}, "type a flag with hyphens"},
      {{"inspect", ""}, "an argument is empty"},
      {{"--json", "inspect", "x"}, "expected a command before --json"},
      {{"predict", "chorale", "x"}, "use it with neuma harmonize"},
      {{"predict", "genre"}, "takes MODEL PATH..."}};
  for (const auto& each : cases) {
    const test::CommandResult result = run_command(each.first);
    INFO(result.err);
    CHECK(result.status == 2);
    CHECK(result.says(each.second));
  }
  for (const api::Command& command : api::all_commands()) {
    CHECK(
        run_command({cat(command.name), "--help"}).out.find(cat("example: neuma ", command.name)) !=
        std::string::npos);
  }
}

TEST_CASE("a model is trained, scored and used, and one bad file stops nothing") {
  const Music music;
  const auto folds = run_command({"train", "genre-mlp", music.data, "--folds", music / "folds.csv",
                                  "--epochs", "10", "--json"});
  CHECK(folds.lines().back()["accuracy"].number() == 1);
  CHECK(folds.lines().back()["tested"].count() == 10);

  const std::string bad = music.write("data/slow/empty.wav", "");
  const auto trained =
      run_command({"train", "genre-mlp", music.data, "-o", music.model, "--history",
                   music / "history.tsv", "--epochs", "10", "--json"});
  CHECK(trained.status == 1);
  CHECK(trained.lines().front()["file"].string() == bad);
  CHECK(trained.lines().back()["tested"].count() == 2);
  CHECK(Table::read(music / "history.tsv").rows() == 10);
  CHECK_FALSE(exists(music.model + ".checkpoint"));
  remove_file(bad);

  CHECK(run_command({"eval", music.model, music.data, "--classes", "slow", "--json"})
            .lines()[0]["classes"]["slow"]["recall"]
            .number() == 1);
  const std::vector<Json> lines =
      run_command({"predict", music.model, music.data + "/slow", "--json", "--timeline"}).lines();
  REQUIRE(lines.size() == 5);
  CHECK(lines[0]["file"].string() == music.data + "/slow/=tone 0.WAV");
  CHECK(lines[0]["label"].string() == "slow");
  CHECK(lines[0]["timeline"].items()[0]["scores"] == lines[0]["scores"]);

  CHECK(run_command({"predict", music.model, music.data, "-o", music / "lists"}).status == 0);
  CHECK(split(read_file(music / "lists/slow.m3u", 9999), '\n').size() == 8);
  CHECK(run_command({"predict", music.model, music.data, "-o", music / "out.csv"}).status == 0);
  CHECK(Table::read(music / "out.csv").text(9, 1) == "slow");
  CHECK(run_command({"features", "beat", music.data, "-o", music / "beat.tsv"}).status == 0);
  CHECK(Table::read(music / "beat.tsv").columns().size() == 770);
}

TEST_CASE("bad input gets one line, and harms no file") {
  const Music music;
  const std::string tone = music.data + "/slow/=tone 0.WAV";
  const std::string before = read_file(tone, 1 << 20);
  const std::string earlier = nn::ModelFile().bytes();
  music.write("model.safetensors", earlier);
  const std::pair<std::vector<std::string>, const char*> cases[] = {
      {{"train", "genre-mlp", music.data, "-o", music / "no/model"}, "no/model: cannot write"},
      {{"train", "genre-mlp", music.data, "-o", tone}, "-o saves a model"},
      {{"render", tone, "-o", music.data + "/../data/slow/./=tone 0.WAV"}, "would be overwritten"},
      {{"train", "genre-mlp", music.data, "-o", music.model, "--classes", "slow"},
       "only one label"},
      {{"train", "genre-mlp", music.data, "-o", music.model, "--classes", "slow,jazz"},
       "no label \"jazz\""},
      {{"train", "genre-mlp", music.data + "/slow", "-o", music.model}, "a folder for each label"},
      {{"train", "genre-mlp", music.data, "-o", music.model, "--test", music.data},
       "this is the training data"},
      {{"predict", music / "folds.csv", tone}, "not a safetensors file"},
      {{"train", "pianist", music.data, "-o", music.model}, "no file in this folder ends in .mid"},
      {{"train", "melody", music.data, "-o", music.model}, "no file in this folder ends in .mid"},
      {{"predict", "gnere", tone}, "did you mean \"genre\""},
      {{"predict", music / "model", tone}, "model.safetensors\"?"},
      {{"train", "genre", music / "Data", "-o", music.model}, "data\"?"},
      {{"inspect", music.data + "/slow/=tone 0.wav"}, "=tone 0.WAV\"?"},
      {{"inspect", music / "missing.wav"}, "missing.wav: cannot open"}};
  for (const auto& each : cases) {
    const test::CommandResult result = run_command(each.first);
    INFO(result.err);
    CHECK(result.status != 0);
    CHECK(result.says(each.second));
    CHECK(split(result.err, '\n').size() == 2);
  }
  CHECK((read_file(tone, 1 << 20) == before));
  CHECK(read_file(music.model, 1000) == earlier);
}

TEST_CASE("separate test data is read before training, kept safe, and checked for copies") {
  const Music music;
  const auto train = [&](const std::string& tested, const std::string& output) {
    return run_command({"train", "genre-mlp", music.data, "--test", tested, "-o", output,
                        "--epochs", "1", "--json"});
  };
  const std::string copy =
      music.write("other/slow/copy.wav", read_file(music.data + "/slow/=tone 0.WAV", 1 << 20));
  const Recipe& recipe = recipe_named("genre-mlp");
  const Run run{settings_for(recipe).set("test", music / "other/slow")};
  CHECK(test::fails_with("a folder for each label", [&] { Experiment(recipe, music.data, run); }));
  CHECK(train(music / "other", copy).status == 2);

  const test::CommandResult result = train(music / "other", music.model);
  CHECK(result.says("the training data also has 1 of its 1 sample,"));
  CHECK(result.lines().back()["tested"].count() == 1);
}

TEST_CASE("a model may be named after its recipe") {
  const test::TemporaryFolder folder;
  const std::string model = folder.write("genre", nn::ModelFile().bytes());
  const Setting flags[] = {api::output_flag("MODEL", "")};
  api::Result result;
  api::Call call{{model}, Settings(flags).set("output", model), result};
  CHECK(test::fails_with("would be overwritten", [&] { call.output("output"); }));
  call.starts_with_variant = true;
  CHECK(call.output("output") == model);
}

#if defined(__linux__)  // Other systems refuse such names.
TEST_CASE("a label whose folder is not named in UTF-8 is still the model's own") {
  const Music music;
  const std::string tone = read_file(music.data + "/slow/=tone 0.WAV", 1 << 20);
  music.write("data/caf\xE9/a.wav", tone);
  run_command({"train", "genre-mlp", music.data, "-o", music.model, "--epochs", "1"});
  CHECK(run_command({"eval", music.model, music.data, "--json"}).lines()[0]["tested"].count() ==
        11);
  music.write("data/caf\xE8/a.wav", tone);
  CHECK(run_command({"train", "genre-mlp", music.data, "-o", music.model}).says("not UTF-8"));
}
#endif
