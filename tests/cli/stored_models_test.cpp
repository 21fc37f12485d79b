// Release 0.1.0 trained the small models in tests/fixtures/version1/recipes on synthetic data, and
// gave the answers beside them. They are never written again.
#include <neuma/base/files.h>
#include <neuma/base/text.h>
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
