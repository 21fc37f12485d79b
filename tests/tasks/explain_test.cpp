#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/tensor.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;
using namespace neuma::test;

namespace {

/// The second of three columns decides `label`, and `amount` is 10 times it less the first.
struct Trained {
  Trained(std::string_view learner, const std::string& target) {
    Random random(1);
    std::string text = "a,<i>b,c,label,amount\n";
    for (int row = 0; row < 80; ++row) {
      const double a = random.normal();
      const double b = random.normal();
      text += cat(a, ',', b, ',', random.normal(), b > 0 ? ",high," : ",low,", 10 * b - a, '\n');
    }
    table = folder.write("data.csv", text);
    REQUIRE(run_command({"train", "table", table, "--learner", std::string(learner), "--target",
                         target, "--columns", "a,<i>b,c", "--test-share", "0", "-o", model})
                .status == 0);
  }
  TemporaryFolder folder;
  std::string table, model = folder / "model.safetensors";
};

/// Checks that the SHAP values of one file add up to what predict says, and returns their names.
std::vector<std::string> features_behind(const std::string& model, const std::string& file) {
  const Json line = run_command({"explain", model, file, "--orders", "1", "--json"}).lines().at(0);
  const Json prediction = run_command({"predict", model, file, "--json"}).lines().at(0);
  for (const auto& [label, score] : prediction["scores"].members()) {
    double sum = line["base"][label].number();
    for (const float value : line["shap"][label].floats()) sum += value;
    CHECK(std::abs(sum - score.number()) < 1e-4);
  }
  return line["features"].strings();
}

}  // namespace

TEST_CASE("explain's values add up to what predict says, and find the column that matters") {
  for (const std::string_view learner : {"forest", "boosting", "svm", "network"}) {
    for (const std::string target : {"label", "amount"}) {
      CAPTURE(learner);
      CAPTURE(target);
      const Trained trained(learner, target);
      const auto lines =
          run_command({"explain", trained.model, trained.table, "--json", "--orders", "2"}).lines();
      const auto predictions =
          run_command({"predict", trained.model, trained.table, "--json"}).lines();
      REQUIRE(lines.size() == 81);
      const Json& summary = lines.back();
      double worst = 0;
      for (std::size_t row = 0; row < 80; ++row) {
        for (const auto& [output, score] : predictions[row]["scores"].members()) {
          double sum = lines[row]["base"][output].number();
          for (const float value : lines[row]["shap"][output].floats()) sum += value;
          if (summary["unit"] == Json("log odds")) sum = 1 / (1 + std::exp(-sum));
          worst = std::fmax(worst, std::abs(sum - score.number()));
        }
      }
      CHECK(worst < 1e-4);
      CHECK(nn::argmax(summary["mean_abs_shap"].floats()) == 1);
      CHECK(nn::argmax(summary["permutation"].floats()) == 1);
      CHECK(summary["gini"].is_null() != summary["exact"].boolean());
    }
  }
}

TEST_CASE("a table model that has lost the names of its columns is refused") {
  const Trained trained("lda", "label");
  nn::ModelFile model = nn::ModelFile::load(trained.model);
  Json features = model.info["features"];
  features.set("inputs", Json::array());
  model.info.set("features", features);
  model.save(trained.model);
  CHECK(run_command({"explain", trained.model, trained.table}).says("does not name its inputs"));
}

TEST_CASE("explain takes one row without its answer, and writes a table and a page") {
  const Trained trained("lda", "label");
  const TemporaryFolder& folder = trained.folder;
  const std::string row = folder.write("row.csv", "c,<i>b,a\n0,2,0\n");
  const CommandResult result = run_command(
      {"explain", trained.model, row, "-o", folder / "shap.csv", "--report", folder / "why.html"});
  CHECK(result.out.starts_with("row 1: high."));
  const Table table = Table::read(folder / "shap.csv");
  CHECK(table.number(0, table.column("<i>b")) > 0.2);
  const std::string page = read_file(folder / "why.html", 1 << 20);
  CHECK(page.find("&lt;i&gt;b = 2") != std::string::npos);
  CHECK(page.find("<i>") == std::string::npos);

  const auto against_itself =
      run_command({"explain", trained.model, row, "--background", row, "--json"}).lines();
  CHECK(against_itself.at(0)["shap"]["high"].floats() == std::vector<float>(3));
  CHECK(run_command({"explain", trained.model, row, "-o", row}).status == 2);
  CHECK(run_command({"explain", trained.model, trained.table, "--only", "row 7"})
            .out.starts_with("row 7: "));
  CHECK(run_command({"explain", trained.model, row, "--only", "row 7"})
            .says("the first is \"row 1\""));
}

TEST_CASE("explain gives a melody model's reasons for each part") {
  const TemporaryFolder folder;
  const std::string song = folder / "song.mid";
  midi::write(song, melody::synthetic_song(1).score);
  const Json found = run_command({"melody", song, "--json"}).lines().at(0);
  const std::string part = cat("channel ", found["channel"].count());
  const Json line =
      run_command({"explain", "melody", song, "--only", part, "--json"}).lines().at(0);
  double sum = line["base"]["melody"].number();
  for (const float value : line["shap"]["melody"].floats()) sum += value;
  CHECK(1 / (1 + std::exp(-sum)) == doctest::Approx(found["score"].number()).epsilon(1e-3));
}

TEST_CASE("explain gives the composer model's reasons by families of patterns") {
  const TemporaryFolder folder;
  const std::string piece = folder / "hymn.mid", other = folder / "waltz.mid";
  midi::write(piece, composer::synthetic_piece(composer::Style::hymn, 1));
  midi::write(other, composer::synthetic_piece(composer::Style::waltz, 1));
  const std::vector<std::string> names = features_behind("composer", piece);
  REQUIRE(names.size() == 14);
  CHECK(names[1] == "bass line");
  CHECK(names.back() == "likeness to other composers");
  CHECK(run_command({"explain", "composer", piece}).out.find(" value ") == std::string::npos);

  const std::string labels = folder.write("l.csv", "file,label\nhymn.mid,Bach\nwaltz.mid,Chopin\n");
  const auto lines =
      run_command({"explain", "composer", folder / "", "--labels", labels, "--json"}).lines();
  CHECK(lines.at(0)["base"]["Chopin"].number() == 0.25);
  CHECK(lines.at(2)["permutation"].floats().size() == 14);
}

TEST_CASE("explain gives the genre models' reasons by groups of features") {
  const TemporaryFolder folder;
  const std::string music =
      genre::write_synthetic_tracks(folder / "music", genre::Style::jungle, 2, 3);
  const std::string model = folder / "m.safetensors";
  const std::string track =
      run_command({"inspect", music, "--json"}).lines().at(0)["file"].string();
  const std::vector<std::string> groups = features_behind("genre", track);
  REQUIRE(groups.size() == 22);
  CHECK(groups.back() == "tonality: progressions");
  for (const std::string recipe : {"genre-mlp", "genre-elman"}) {
    REQUIRE(run_command({"train", recipe, music, "--epochs", "1", "--test-share", "0", "-o", model})
                .status == 0);
    const std::vector<std::string> ranges = features_behind(model, track);
    CHECK(ranges.size() == (recipe == "genre-mlp" ? 8 : 10));
    CHECK(ranges.back().ends_with(" Hz"));
  }
}
