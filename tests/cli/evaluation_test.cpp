#include <neuma/api/command.h>
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tests/support/command.h>
#include <neuma/train/predictions.h>

using namespace neuma;
using namespace neuma::test;

namespace {

/// A synthetic table whose label follows its first column as strongly as `signal` says.
std::string noisy_table(std::size_t rows, double signal, std::uint64_t seed) {
  Random random(seed);
  std::string text = "a,b,c,d,label\n";
  for (std::size_t row = 0; row < rows; ++row) {
    for (int column = 0; column < 4; ++column)
      text += fixed(random.normal() + (column == 0 && row % 2 == 0 ? signal : 0), 4) + ',';
    text += row % 2 == 0 ? "=yes\n" : "no\n";
  }
  return text;
}

Json summary_of(std::vector<std::string> words) {
  words.emplace_back("--json");
  const CommandResult result = run_command(words);
  REQUIRE_MESSAGE(result.status == 0, result.err);
  return result.lines().back();
}

std::string text_in(const std::string& path) { return read_file(path, 1 << 24); }

/// Its model answers by the setting `answer`. It keeps what each training and scoring was given.
class Spy final : public Recipe {
 public:
  mutable std::vector<std::vector<std::size_t>> seen;
  mutable int loads = 0;

  std::string_view name() const override { return "spy"; }
  std::string_view summary() const override { return ""; }
  std::vector<Setting> settings() const override { return {Setting::count("answer", 0, "", 0)}; }
  std::span<const std::string_view> endings() const override { return {}; }
  nn::Shape shape(const Json&) const override { return {1}; }
  std::vector<train::Clip> read(const std::string&, const Json&, bool) const override { return {}; }

  train::Dataset load(const DataRequest&, const Run&) const override {
    ++loads;
    std::vector<int> classes(24);
    for (std::size_t i = 0; i < classes.size(); ++i) classes[i] = i % 3 == 0 ? 0 : 1;
    return train::Dataset::of_classes(nn::Tensor({classes.size(), 1}), classes);
  }
  nn::ModelFile learn(const train::Dataset& training, const Run&) const override {
    note(training);
    return {};
  }
  nn::Tensor score(const nn::ModelFile&, const train::Dataset& data,
                   const Run& run) const override {
    note(data);
    nn::Tensor scores({data.size(), 2});
    for (std::size_t i = 0; i < data.size(); ++i) scores(i, run.settings.count("answer")) = 1;
    return scores;
  }

 private:
  void note(const train::Dataset& data) const {
    std::vector<std::size_t>& sources = seen.emplace_back();
    for (const train::Sample& sample : data.samples) sources.push_back(sample.source);
  }
};

TEST_CASE("a search reads the data once, and never sees the part that then tests its choice") {
  const Spy spy;
  Run run{settings_for(spy)};
  run.settings.set("folds", "4").set("search", "answer=0,1");
  const Outcome outcome = Experiment(spy, "", run).train(false);
  CHECK(spy.loads == 1);
  constexpr std::size_t calls = 2 * (2 * 3 + 1);  // To learn and to score, for each outer fold.
  REQUIRE(spy.seen.size() == 4 * calls);
  for (std::size_t call = 0; call < spy.seen.size(); ++call) {
    const std::size_t last = call / calls * calls + calls - 1;
    for (const std::size_t tested : spy.seen[last])
      CHECK(std::ranges::count(spy.seen[call], tested) == (call == last ? 1 : 0));
  }
  for (const Json& fold : outcome.evaluation->figures["folds"].items())
    CHECK(fold["chosen"]["answer"].count() == 1);
}

TEST_CASE("on random labels a search scores at chance, where its best trial does not") {
  const TemporaryFolder folder;
  constexpr int tables = 16;
  double nested = 0, best_trial = 0;
  for (int seed = 0; seed < tables; ++seed) {
    const Json summary =
        api::run("train", {"table", folder.write("noise.csv", noisy_table(48, 0, seed))},
                 Json::object(
                     {{"learner", "svm"}, {"folds", 3}, {"search", "cost=1,100 gamma=0.03,0.3,3"}}))
            .records.back();
    nested += summary["accuracy"].number() / tables;
    for (const Json& candidate : summary["search"]["candidates"].items()) {
      if (candidate["settings"] == summary["search"]["chosen"])
        best_trial += candidate["score"].number() / tables;
    }
  }
  CHECK_MESSAGE(std::abs(nested - 0.5) < 0.045, nested);  // Two standard errors.
  CHECK_MESSAGE(best_trial > nested + 0.04, best_trial);
}

TEST_CASE("a searched model is the one that its settings give, and reproduces") {
  const TemporaryFolder folder;
  const std::string data = folder.write("data.csv", noisy_table(60, 2, 1)),
                    model = folder / "m.safetensors", page = folder / "page.html";
  const Json summary = summary_of({"train", "table", data, "--learner", "svm", "--folds", "3",
                                   "--search", "gamma=1000,0.1", "-o", model, "--report", page});
  CHECK(summary["search"]["chosen"]["gamma"].number() == 0.1);
  CHECK(nn::ModelFile::load(model).info["settings"]["gamma"].number() == 0.1);
  CHECK(summary_of({"reproduce", model, data})["measured"]["accuracy"] == summary["accuracy"]);
  const std::string plain = folder / "plain.safetensors";
  summary_of(
      {"train", "table", data, "--learner", "svm", "--folds", "3", "--gamma", "0.1", "-o", plain});
  CHECK(run_command({"predict", plain, data}).out == run_command({"predict", model, data}).out);
  for (const char* words : {"Score of each fold", "gamma=1000", "95% interval", "hash of the data"})
    CHECK(text_in(page).find(words) != std::string::npos);
}

TEST_CASE("a search is read as people type it, and a wrong one is explained") {
  const Recipe& recipe = recipe_named("table");
  const auto grid = [&](std::string_view text, std::string_view learner = "svm") {
    return Json::array(grid_of(recipe, settings_for(recipe).set("learner", learner), text));
  };
  const Json usual = grid("cost=1,10;gamma=0.1,1");
  CHECK(usual.items().size() == 4);
  for (const char* text : {"cost=1,10 gamma=0.1,1", "cost = 1, 10, gamma = 0.1, 1;",
                           "Cost=1|10|10; gamma=1e-1,1", R"({"cost": [1, 10], "gamma": [0.1, 1]})"})
    CHECK(grid(text) == usual);
  CHECK(grid("layers=dense 2 | dense 8, relu, dense 2 epochs=3", "network").items()[1] ==
        Json::object({{"layers", "dense 8, relu, dense 2"}, {"epochs", 3}}));
  CHECK(grid("learner=svm,forest;cost=1,10").items().size() == 3);
  CHECK(fails_with("is for `learner` svm", [&] { grid("cost=1,10", "forest"); }));
  CHECK(fails_with("cannot vary \"costs\"", [&] { grid("costs=1,10"); }));
  CHECK(fails_with("needs two values", [&] { grid("cost=1"); }));
  CHECK(fails_with("takes a number", [&] { grid("cost=1,x"); }));
  CHECK(fails_with("twice", [&] { grid("cost=1,2;cost=3"); }));
  CHECK(fails_with("features once", [&] { grid("ignore=a|b"); }));
}

TEST_CASE("predictions are the rows behind the score, on disk and in memory") {
  const TemporaryFolder folder;
  const std::string data = folder.write("data.csv", noisy_table(60, 1, 1)), path = folder / "p.csv";
  const api::Result result =
      api::run("train", {"table", data},
               Json::object({{"learner", "lda"}, {"folds", 3}, {"predictions", path}}));
  const Json &summary = result.records.back(), columns = result.predictions->columns();
  const Table table = Table::read(path);
  CHECK(join(table.columns(), " ") == "file group fold truth prediction score_=yes score_no");
  CHECK(text_in(path).find(",=yes") == std::string::npos);
  REQUIRE(table.rows() == 60);
  double right[3] = {};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    CHECK(table.cell(row, 3) == (row % 2 == 0 ? "=yes" : "no"));
    CHECK(table.cell(row, 4) == columns["prediction"].items()[row].string());
    CHECK(table.number(row, 6) == columns["score_no"].items()[row].number());
    right[table.integer(row, 2) - 1] += table.cell(row, 3) == table.cell(row, 4);
  }
  for (std::size_t fold = 0; fold < 3; ++fold)
    CHECK(summary["folds"].items()[fold]["accuracy"].number() == doctest::Approx(right[fold] / 20));
  const Json same = summary_of({"compare", path, path});
  CHECK(same["a"].number() == doctest::Approx(summary["accuracy"].number()));
  CHECK(same["p"].number() == 1);
  CHECK(run_command({"train", "table", data, "--predictions", data}).says("is an input"));
}

TEST_CASE("predictions keep a table's own fold numbers, and every digit of a large target") {
  const TemporaryFolder folder;
  std::string text = "a,part,time\n";
  Random random(1);
  for (int row = 0; row < 40; ++row) {
    const double a = row == 0 ? 1.25 : random.normal();
    text += cat(fixed(a, 2), ',', row % 2 == 0 ? 10 : 2, ',', fixed(1.7e9 + 10 * a, 1), '\n');
  }
  const Json summary =
      summary_of({"train", "table", folder.write("data.csv", text), "--target", "time", "--learner",
                  "forest", "--folds", "part", "--predictions", folder / "p.tsv"});
  CHECK(summary["folds"].items()[0]["fold"].string() == "2");
  CHECK(text_in(folder / "p.tsv").find("\t10\t1700000012.5\t17000000") != std::string::npos);
  CHECK(summary_of({"compare", folder / "p.tsv", folder / "p.tsv"})["a"].number() ==
        doctest::Approx(summary["rmse"].number()).epsilon(1e-4));
}

TEST_CASE("compare pairs rows by name, and says how two tables do not match") {
  const TemporaryFolder folder;
  const auto compare = [&](std::string_view a, std::string_view b, const char* flag = "--json") {
    return run_command({"compare", folder.write("a.csv", a), folder.write("b.csv", b), flag});
  };
  const std::string head = "file,group,truth,prediction\n",
                    usual = head + "x,g,1,1\ny,g,2,1\nz,h,2,\n";
  const Json result =
      compare(usual, "Name;Truth;Prediction\r\nz;2;2,0\r\ny;2;2,0\r\n./x;1;1,0\r\n").lines().back();
  CHECK(result["difference"].number() == doctest::Approx(2.0 / 3));
  CHECK(result["groups"].count() == 2);
  CHECK(result["better"].is_null());
  CHECK(compare(usual, head + "x,g,1,1\ny,g,2,1\n").says("a.csv has 1 row, such as z"));
  CHECK(compare(usual, head + "x,g,1,1\ny,g,2,1\n", "--common").status == 0);
  CHECK(compare(usual, head + "q,g,1,1\n", "--common").says("no file in common"));
  CHECK(compare(usual, head + "x,g,1,1\ny,g,1,1\nz,h,2,2\n").says("the truth of y is 2 in"));
  CHECK(compare(usual, head + "x,g,1,1.5\ny,g,2,1.5\nz,h,2,2\n").says("predicts one number"));
  CHECK(compare(usual, "file,label\nx,1\n").says("no column is called truth"));
  CHECK(compare(usual, head).says("no rows"));

  const std::string scored = "file,truth,prediction,score_true,score_07,score_A,score_a\n";
  const Json saved =
      compare(scored + "x,true,true\ny,07,07\nz,a,A\n", scored + "x,TRUE,True\ny,7,7\nz,a,A\n")
          .lines()
          .back();
  CHECK(saved["a"].number() == doctest::Approx(2.0 / 3));
  CHECK(saved["difference"].number() == 0);

  const std::string tags = "file,truth_a,prediction_a,score_a\n";
  const Json tagged =
      compare(tags + "x,1,1,0.9\ny,0,1,0.6\n", tags + "x,1,0,0.1\ny,0,1,0.6\n").lines().back();
  CHECK(tagged["figure"].string() == "auc");
  CHECK(tagged["difference"].number() == -1);
}

TEST_CASE("a table that is only learned from gets no word of what is held out") {
  const TemporaryFolder folder;
  std::string text = "a,b,label\n";
  Random random(1);
  double a = 0, b = 0;
  for (int row = 0; row < 300; ++row) {
    a += random.normal();
    b += random.normal();
    text += cat(fixed(a, 3), ',', fixed(b, 3), ',', "xyz"[row / 100], '\n');
  }
  std::vector<std::string> words = {"train", "table", folder.write("data.csv", text), "--learner",
                                    "lda",   "-o",    folder / "m.safetensors"};
  CHECK(run_command(words).says("held out"));
  words.insert(words.end(), {"--test-share", "0"});
  CHECK(run_command(words).err.empty());
}

TEST_CASE("published lists and tables of folds name the files to test on, and their groups") {
  const TemporaryFolder folder;
  const std::string data = folder / "data", model = folder / "m.safetensors",
                    path = folder / "p.csv";
  std::string folds = "file,group,fold\n";
  for (std::size_t n = 0; n < 12; ++n) {
    const std::string name = cat("ab"[n % 2], "/piece.", n, ".mid");
    folder.write("data/" + name,
                 midi::encode(composer::synthetic_piece(
                     n % 2 == 0 ? composer::Style::hymn : composer::Style::waltz, n)));
    folds += cat(name, ",work ", n / 2, ',', n / 4, '\n');
  }
  const auto tested_by = [&](std::string_view name, std::string_view list) {
    summary_of({"train", "composer-svm", data, "--test", folder.write(name, list), "-o", model,
                "--predictions", path});
    return text_in(path);
  };
  const std::string usual = tested_by("test.txt", "a/piece.0.mid\nb/piece.1.mid\n");
  CHECK(Table::read(path).rows() == 2);
  CHECK(tested_by("test.lst",
                  "\xEF\xBB\xBF"
                  "all\\b\\piece.1.MIDI\tb\r\n\r\npiece.0\r\n") == usual);
  CHECK(tested_by("test.csv", "label,filename\na,piece.0.mid\nb,./b/piece.1.mid\n") == usual);
  CHECK(tested_by("test.csv", "a/piece.0.mid\nb/piece.1.mid\n") == usual);
  const std::string list = folder / "test.txt";
  CHECK(summary_of({"reproduce", model, data, "--test", list})["identical"].boolean());
  const Json scored = summary_of({"eval", model, data, "--test", list, "--predictions", path});
  CHECK_FALSE(scored["training_data"].boolean());
  CHECK(text_in(path) == usual);

  const auto with_list = [&](std::string_view text) {
    return run_command(
        {"train", "composer-svm", data, "--test", folder.write("l.txt", text), "-o", model});
  };
  CHECK(with_list("piece.0.mid\ngone.mid\n").says("lacks 1 of its 2 names, such as gone.mid"));
  CHECK(with_list("gone.mid\n").says("none of its names"));
  CHECK(with_list("piece.0\npiece.2\npiece.4\npiece.6\npiece.8\npiece.10")
            .says("every file of \"a\""));

  const Json folded = summary_of({"train", "composer-svm", data, "--folds",
                                  folder.write("folds.csv", folds), "--predictions", path});
  CHECK(folded["interval"]["groups"].count() == 6);
  CHECK(text_in(path).find("b/piece.11.mid,work 5,2,b,") != std::string::npos);

  summary_of({"features", "composer", data, "-o", folder / "rows.csv"});
  CHECK(summary_of({"train", "table", folder / "rows.csv", "--learner", "forest", "--folds",
                    path})["interval"]["groups"]
            .count() == 6);

  folder.write("data/b/piece.0.mid", text_in(data + "/a/piece.0.mid"));
  CHECK(with_list("piece.0.mid\n").says("could be a/piece.0.mid or b/piece.0.mid"));
  CHECK(with_list("a/piece.0.mid\n").says("shares 1 group"));
}

}  // namespace
