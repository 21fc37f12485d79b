#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/tests/support/command.h>

using namespace neuma;

namespace {

using Words = std::vector<std::string>;

/// Synthetic: `label` is the sign of a, and `price` is 5000 + 1000 a - 300 b.
struct Fixture {
  static constexpr std::size_t rows = 120;
  test::TemporaryFolder folder;
  std::vector<float> x = test::random_floats(2 * rows, 1);
  std::string model = folder / "m.safetensors";

  float a(std::size_t row) const { return x[2 * row] + (x[2 * row] > 0 ? 0.3F : -0.3F); }
  float b(std::size_t row) const { return x[2 * row + 1]; }
  float price(std::size_t row) const { return 5000 + 1000 * a(row) - 300 * b(row); }

  std::string text(char s = ',', const char* end = "\n") const {
    std::string all = cat("file", s, "a", s, "b", s, "price", s, "label", end);
    for (std::size_t i = 0; i < rows; ++i) {
      all +=
          cat("music/", i, ".mid", s, a(i), s, b(i), s, price(i), s, a(i) > 0 ? "up" : "down", end);
    }
    return all;
  }

  test::CommandResult train(const std::string& path, const Words& more = {}) const {
    Words words = {"train", "table", path, "-o", model, "--json"};
    words.insert(words.end(), more.begin(), more.end());
    return test::run_command(words);
  }
  double figure(const char* name, const std::string& path, const Words& more) const {
    const test::CommandResult result = train(path, more);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return result.lines().back()[name].number();
  }
};

}  // namespace

TEST_CASE_FIXTURE(Fixture, "each learner finds classes and numbers in a table") {
  const std::string path = folder.write("t.csv", text());
  for (const std::string learner : {"network", "svm", "lda", "forest", "boosting"}) {
    CAPTURE(learner);
    CHECK(figure("accuracy", path, {"--learner", learner}) == 1);
    if (learner == "lda") continue;
    CHECK(figure("r2", path, {"--learner", learner, "--target", "Price", "--ignore", "label"}) >
          0.95);
  }
  CHECK(figure("accuracy", path, {"--layers", "dense 8, tanh, dense 1"}) == 1);
}

TEST_CASE_FIXTURE(Fixture, "predict matches columns by name and answers in the target's units") {
  REQUIRE(train(folder.write("t.csv", text()), {"--target", "price", "--columns", "a,b"}).status ==
          0);
  const std::string asked = folder.write("new.csv", "note;B;A\nhello;0,5;-0,75\n");
  const Json answer = test::run_command({"predict", model, asked, "--json"}).lines().at(0);
  CHECK(answer["scores"]["price"].number() == doctest::Approx(4100).epsilon(0.02));
  CHECK(
      test::run_command({"predict", model, folder.write("x.csv", "a\n1\n")}).says("no column 'b'"));
}

TEST_CASE_FIXTURE(Fixture, "a table saved in another way gives the same model") {
  REQUIRE(train(folder.write("clean.csv", text()), {"--epochs", "3"}).status == 0);
  const auto answers = [&] {
    return test::run_command({"predict", model, folder / "clean.csv", "--json"}).out;
  };
  const std::string clean = answers();
  REQUIRE(!clean.empty());
  std::string german = text(';', "\r\n\r\n");
  for (std::size_t i = 0; i + 1 < german.size(); ++i) {
    if (german[i] == '.' && german[i + 1] != 'm') german[i] = ',';
  }
  REQUIRE(
      train(folder.write("de.csv", "\xEF\xBB\xBFMeine Lieder;;;;\r\n" + german), {"--epochs", "3"})
          .status == 0);
  CHECK((answers() == clean));
}

TEST_CASE_FIXTURE(Fixture, "arrays, with their labels in another") {
  std::vector<float> inputs, labels;
  for (std::size_t i = 0; i < rows; ++i) {
    inputs.insert(inputs.end(), {b(i), a(i)});
    labels.push_back(a(i) > 0 ? 10 : 2);
  }
  write_npy(folder / "x.npy", std::vector<std::size_t>{rows, 2}, inputs);
  write_npy(folder / "steps.npy", std::vector<std::size_t>{rows, 2, 1}, inputs);
  write_npy(folder / "y.npy", std::vector{rows}, labels);
  CHECK(figure("accuracy", folder / "steps.npy",
               {"--labels", folder / "y.npy", "--layers", "gru 4 last, dense 2"}) == 1);
  CHECK(figure("accuracy", folder / "x.npy", {"--labels", folder / "y.npy", "--learner", "lda"}) ==
        1);
  const Json first =
      test::run_command({"predict", model, folder / "x.npy", "--json"}).lines().at(0);
  CHECK(first["label"].string() == cat(labels[0]));
  std::vector<float> one_hot;
  for (const float label : labels)
    one_hot.insert(one_hot.end(), {1.0F * (label == 2), 1.0F * (label != 2)});
  write_npy(folder / "hot.npy", std::vector<std::size_t>{rows, 2}, one_hot);
  CHECK(figure("accuracy", folder / "x.npy",
               {"--labels", folder / "hot.npy", "--learner", "lda"}) == 1);
  CHECK(train(folder / "x.npy").says("--labels Y.npy"));
}

TEST_CASE_FIXTURE(Fixture, "tables of folds and labels match by the end of a path") {
  std::string listed = "file\tfold\tside\n";
  for (std::size_t i = 0; i < 90; ++i)
    listed += cat(i, ".mid\t", i % 3, b(i) > 0 ? "\tleft\n" : "\tright\n");
  const std::string table = folder.write("folds.tsv", listed), path = folder.write("t.csv", text());
  CHECK(train(path, {"--folds", folder.write("odd.tsv", listed + "90.mid\tn/a\tleft\n")})
            .says("row 92, column 'fold': expected a number"));
  CHECK(train(path, {"--folds", folder.write("real.tsv", listed + "90.mid\t1.0\tleft\n"),
                     "--learner", "lda"})
            .lines()
            .at(0)["protocol"]
            .string() == "3 folds");
  CHECK(figure("tested", path, {"--folds", table, "--learner", "lda"}) == 90);
  CHECK(figure("accuracy", path,
               {"--labels", table, "--target", "side", "--columns", "b", "--learner", "forest"}) >
        0.9);
}

TEST_CASE_FIXTURE(Fixture, "row numbers and copies do not leak into the score") {
  const std::vector<float> noise = test::random_floats(200, 2);
  std::string sorted = "id,x,label\n";
  for (std::size_t i = 0; i < 600; ++i)
    sorted += cat(i, ',', noise[i / 3], i < 300 ? ",a\n" : ",b\n");
  const std::string path = folder.write("t.csv", sorted);
  CHECK(figure("accuracy", path, {"--learner", "forest", "--folds", "5"}) < 0.65);
  CHECK(figure("accuracy", path, {"--learner", "forest", "--folds", "5", "--split", "random"}) >
        0.9);
}

TEST_CASE_FIXTURE(Fixture, "a doubtful table gets a message with the place and the cause") {
  const auto says = [&](const char* last_row, const char* words, const Words& more = {}) {
    const test::CommandResult result = train(folder.write("t.csv", text() + last_row), more);
    CHECK(result.status == 1);
    CHECK_MESSAGE(result.says(words), result.err);
    CHECK_FALSE(exists(model));
  };
  says("x,1,high,1,up\n", "row 122, column 'b': expected a number, found 'high'");
  says("x,1,1e99,1,up\n", "row 122, column 'b': expected a finite number");
  says("x,1,1,1,Up\n", "'Up' differs from an earlier 'up'");
  says("x,1,1,dear,up\n", "row 122, column 'price': expected a number",
       {"--target", "price", "--ignore", "label"});
  says("Total,1,1,1,\n", "a row of totals");
  says("", "the data has 2 classes", {"--layers", "dense 3"});
  says("", "\"rleu\"", {"--layers", "dense 3, rleu"});
  says("", "--cost is for --learner svm", {"--cost", "2"});
}

TEST_CASE_FIXTURE(Fixture, "the sparse SVM learns from counts, whatever each column's unit") {
  std::string counts = "label";
  for (int column = 0; column < 41; ++column) counts += cat(",n", column);
  for (int row = 0; row < 200; ++row) {
    counts += row % 2 == 0 ? "\neven" : "\nodd";
    for (int column = 0; column < 41; ++column)
      counts += cat(',', column == row % 20 ? 1 + 100 * column : column == 20 + row % 7 ? 3 : 0);
  }
  const std::string path = folder.write("counts.csv", counts);
  CHECK(figure("accuracy", path, {"--learner", "sparse-svm", "--cost", "10"}) == 1);
  CHECK(test::run_command({"predict", model, path}).out.starts_with("row 1: even"));
  CHECK(train(folder.write("t.csv", text()),
              {"--learner", "sparse-svm", "--target", "price", "--columns", "a,b"})
            .says("needs classes"));
}
