// Release 0.1.0 trained the small models in tests/fixtures/version1/recipes on synthetic data, and
// gave the answers beside them. They are never written again.
#include <neuma/audio/reader.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/base/text.h>
#include <neuma/nn/model_file.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tests/support/command.h>

using namespace neuma;

TEST_CASE("a model of each recipe from release 0.1.0 answers as it did") {
  const std::string folder = "tests/fixtures/version1/recipes/";
  const auto cases = split(trim(read_file(folder + "answers.jsonl", 1 << 20)), '\n');
  REQUIRE(cases.size() == 15);
  for (const std::string& line : cases) {
    const Json call = Json::parse(line);
    INFO(line);
    const test::CommandResult result = test::run_command(
        {call["command"].string(), folder + call["model"].string() + ".safetensors",
         folder + call["input"].string(), "--json"});
    REQUIRE_MESSAGE(result.status == 0, result.err);
    const Json now = result.lines().back();
    for (const auto& [key, then] : call["answer"].members()) {
      if (key == "scores") {
        for (const auto& [label, score] : then.members())
          CHECK(now[key][label].number() == doctest::Approx(score.number()).epsilon(1e-3));
      } else if (key == "nll") {
        CHECK(now[key].number() == doctest::Approx(then.number()).epsilon(1e-3));
      } else {
        CHECK(now[key].dump() == then.dump());
      }
    }
  }
}

TEST_CASE("a training that release 0.1.0 left unfinished goes on, with its settings") {
  const test::TemporaryFolder folder;
  const auto resume = [&](const std::string& recipe, const std::string& data) {
    folder.write(
        "model.checkpoint",
        read_file(cat("tests/fixtures/version1/recipes/", recipe, ".checkpoint"), 1 << 20));
    return test::run_command({"train", recipe, data, "-o", folder / "model", "--resume"});
  };
  const auto epochs = [&] {
    return nn::ModelFile::load(folder / "model").info["settings"]["epochs"].count();
  };
  const std::string pieces = composer::write_synthetic_pieces(folder / "pieces", 5);
  CHECK(resume("composer-lstm", pieces).status == 0);
  CHECK(epochs() == 300);

  // The features of these files have changed since.
  const std::string tracks =
      genre::write_synthetic_tracks(folder / "tracks", genre::Style::jungle, 8, 6);
  CHECK(resume("genre-elman", tracks).status == 0);
  CHECK(epochs() == 600);
  remove_file(find_files(tracks, audio::endings).paths[0]);
  CHECK(resume("genre-elman", tracks).says("it is of another run"));
}
