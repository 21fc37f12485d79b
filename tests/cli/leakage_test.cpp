// Scores that would flatter: shared artists, training data as a test, and labels that are no
// classes.
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/targets.h>
#include <neuma/tests/support/command.h>

#include <set>

using namespace neuma;

namespace {

using test::run_command;
using Words = std::vector<std::string>;

/// Ten artists' folders of four synthetic pieces, and a table that labels them by artist.
struct Library : test::TemporaryFolder {
  std::string data = *this / "data", model = *this / "model.safetensors", rows = "file,label\n";

  Library() {
    for (std::size_t n = 0; n < 40; ++n) add("data", n / 4, n, n);
  }
  void add(std::string_view folder, std::size_t artist, std::size_t number, std::uint64_t seed,
           int transposition = 0) {
    midi::Score score = composer::synthetic_piece(composer::Style::invention, seed);
    for (midi::Note& note : score.notes) note.pitch += transposition;
    const std::string name = cat("artist ", artist, '/', number, ".mid");
    midi::write(write(cat(folder, '/', name), ""), score);
    rows += cat(name, artist % 2 == 0 ? ",even\n" : ",odd\n");
  }
  test::CommandResult run(Words words) const {
    words.insert(words.end(), {"--labels", write("labels.csv", rows)});
    return run_command(words);
  }
  test::CommandResult train(Words flags = {}) const {
    flags.insert(flags.begin(), {"train", "composer-svm", data, "-o", model, "--json"});
    return run(flags);
  }
};

TEST_CASE("with labels from a table, whole artists are held out") {
  const Library library;
  const Recipe& recipe = recipe_named("composer-svm");
  const Run run{settings_for(recipe).set("labels", library.write("labels.csv", library.rows))};
  const Outcome outcome = Experiment(recipe, library.data, run).train();
  std::set<std::size_t> artists;
  for (const train::Sample& sample : outcome.test.samples) artists.insert(sample.source / 4);
  CHECK(outcome.test.size() == 8);
  CHECK(artists.size() == 2);
}

TEST_CASE("a column of artists beside the labels groups the files of one folder") {
  const test::TemporaryFolder folder;
  std::string rows = "file,composer,Artist name,album,label\n";
  for (int n = 0; n < 40; ++n) {
    const std::string name = cat(n, ".mid");
    midi::write(folder.write("data/" + name, ""),
                composer::synthetic_piece(composer::Style::invention, n));
    rows += cat(name, ",c", n % 2, ",a", n % 10, ",b", n % 20, ",l", n % 2, '\n');
  }
  const std::string labels = folder.write("labels.csv", rows), table = folder / "data.csv";
  run_command({"features", "composer", folder / "data", "-o", table});
  for (const auto& [name, data] : {std::pair("composer-svm", folder / "data"), {"table", table}}) {
    const Recipe& recipe = recipe_named(name);
    Run run{settings_for(recipe).set("labels", labels)};
    const auto count_groups = [&, path = data] {
      const std::vector<std::size_t> groups = recipe.load({path}, run).groups();
      return std::set(groups.begin(), groups.end()).size();
    };
    CHECK(count_groups() == 10);
    run.settings.set("group", "file");
    CHECK(count_groups() == 40);
  }
}

TEST_CASE("folders still group after a table of features, and eval knows its rows") {
  Library library;
  library.add("other", 3, 100, 100);
  const std::string table = library / "data.csv", other = library / "other.csv";
  run_command({"features", "composer", library.data, "-o", table});
  run_command({"features", "composer", library / "other", "-o", other});
  CHECK(library
            .run({"train", "table", table, "--learner", "forest", "--test", other, "-o",
                  library.model})
            .says("shares 1 group"));
  CHECK(library.run({"eval", library.model, table, "--json"}).says("40 of these 40"));
}

TEST_CASE("--test counts the artists and the transposed copies that it shares with training") {
  Library library;
  library.add("other", 3, 100, 100);
  library.add("other", 20, 101, 7, 2);
  library.add("other", 21, 102, 102);
  const test::CommandResult result = library.train({"--test", library / "other"});
  CHECK(result.status == 0);
  CHECK(result.says("also has 1 of its 3 samples, and shares 1 group with 1 of its 3 samples"));
  CHECK(result.lines().back()["shared"] == Json::object({{"samples", 1}, {"groups", 1}}));
}

TEST_CASE("eval tells the training data, also in part, moved and renamed") {
  Library library;
  library.train({"--test-share", "0"});
  const std::string report = library / "report.html";
  CHECK(library.run({"eval", library.model, library.data, "--report", report})
            .out.find("this is the training data: the model learned from 40 of these 40") !=
        std::string::npos);
  CHECK(read_file(report, 1 << 24).find("this is the training data") != std::string::npos);

  const auto eval = [&](const std::string& folder) {
    return library.run({"eval", library.model, library / folder, "--json"}).lines().back();
  };
  nn::ModelFile released = nn::ModelFile::load(library.model);
  released.info.set(sketch_key, "");
  const std::string with_hash_alone = library / "released.safetensors";
  released.save(with_hash_alone);
  CHECK(library.run({"eval", with_hash_alone, library.data, "--json"}).says("the training data"));

  library.rows = "file,label\n";
  library.add("moved", 50, 0, 100);
  library.add("moved", 51, 1, 101);
  CHECK(eval("moved")["training_data"] == Json(false));
  for (std::size_t n = 2; n < 5; ++n) library.add("moved", 51, n, 9 * n);
  CHECK(eval("moved")["training_data"] == Json(true));
  CHECK(eval("moved")["shared"]["sources"].count() == 3);
  CHECK_FALSE(library.run({"eval", with_hash_alone, library / "moved", "--json"}).says("training"));
}

TEST_CASE("a table of folds that divides an artist is followed, with a note") {
  const Library library;
  std::string folds = "file,fold\n";
  for (int n = 0; n < 40; ++n) folds += cat("artist ", n / 4, '/', n, ".mid,", n < 18, '\n');
  CHECK(library.train({"--folds", library.write("folds.csv", folds)}).says("divide 1 group"));
}

struct Notes : train::Monitor {
  std::string all;
  void note(std::string_view text) override { all += text; }
};

/// The labels that are read from a table with these cells, each for so many files.
Words labels_of(const Words& cells, std::size_t each = 1, const Words& classes = {},
                train::Monitor& monitor = train::Monitor::silent()) {
  const test::TemporaryFolder folder;
  std::string rows = "file\tlabel\n";
  for (std::size_t n = 0; n < cells.size() * each; ++n)
    rows += cat(n, ".wav\t", cells[n % cells.size()], '\n');
  const DataRequest request{.path = folder.path(), .classes = classes};
  return FileTargets(folder.write("labels.tsv", rows), request, {}).files(request, monitor).labels;
}

Words numbers(int first, int count, int step = 1) {
  Words all;
  for (int n = 0; n < count; ++n) all.push_back(cat(first + n * step));
  return all;
}

TEST_CASE("quantities and tags are refused as labels, unless --classes names them") {
  for (const Words& cells : {Words{"0.25", "0.5", "0.75"}, numbers(96, 5, 7), numbers(0, 40)}) {
    CHECK(test::fails_with("train table", [&] { labels_of(cells); }));
    CHECK(labels_of(cells, 1, cells).size() == cells.size());
  }
  CHECK(test::fails_with("train table", [&] { labels_of(numbers(1960, 30), 3); }));
  for (const Words& cells : {Words{"blues;vocal", "rock"},
                             {"blues|vocal", "rock"},
                             {"blues, vocal", "blues", "rock"},
                             {"blues/vocal", "rock/vocal", "blues"},
                             {"['blues', 'vocal']", "['rock']"}}) {
    CHECK(test::fails_with("several tags", [&] { labels_of(cells); }));
    CHECK(labels_of(cells, 1, cells).size() == cells.size());
  }
}

TEST_CASE("class codes and names with punctuation are labels") {
  CHECK(labels_of(numbers(0, 10)).size() == 10);
  CHECK(labels_of(numbers(0, 50), 4).size() == 50);
  CHECK(labels_of({"303", "808", "909"}, 2).size() == 3);
  CHECK(labels_of({"drum & bass", "drum", "bass", "R&B/Soul", "Soul", "Bach, J. S.",
                   "Bach, C. P. E.", "Folk, World, & Country", "2.5"})
            .size() == 9);
}

TEST_CASE("files without a label are counted, and invisible spaces split no label") {
  Notes notes;
  CHECK(labels_of(
            {"hip hop", "hip\u00A0hop", "hip  hop\u200B", "\u00A0rock", "rock", "NA", "", "n/a"}, 1,
            {}, notes) == Words{"hip hop", "rock"});
  CHECK(notes.all.ends_with("left out 3 files without a label"));
  CHECK(labels_of({"EU", "NA"}, 1, {"EU", "NA"}).size() == 2);
}

}  // namespace
