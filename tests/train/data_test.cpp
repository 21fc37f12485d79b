#include <neuma/tests/support/support.h>
#include <neuma/train/folder.h>
#include <neuma/train/metrics.h>
#include <neuma/train/prepare.h>
#include <neuma/train/schedule.h>
#include <neuma/train/split.h>

#include <algorithm>
#include <set>

using namespace neuma;
using namespace neuma::train;

namespace {

/// 90 samples of class 0 and 30 of class 1, in groups of three.
Dataset grouped_data() {
  std::vector<int> classes(120);
  std::fill(classes.begin() + 90, classes.end(), 1);
  Dataset data = Dataset::of_classes(nn::Tensor({120, 2}, test::random_floats(240, 1)), classes);
  for (std::size_t i = 0; i < 120; ++i) data.join(i, i / 3 * 3);
  return data;
}

std::set<std::size_t> groups_in(const Dataset& part) {
  std::set<std::size_t> groups;
  for (const Sample& sample : part.samples) groups.insert(sample.source / 3);
  return groups;
}

struct Log : Monitor {
  std::vector<std::string> notes, failures;
  void note(std::string_view text) override { notes.emplace_back(text); }
  void failed(const std::string& /*path*/, std::string_view message) override {
    failures.emplace_back(message);
  }
};

constexpr std::string_view endings[] = {".x"};

}  // namespace

TEST_CASE("a split keeps groups whole and gives each class its share") {
  const Dataset data = grouped_data();
  const auto [training, held_out] = split(data, {.test = 0.2, .seed = 3});
  CHECK(held_out.counts() == std::vector<std::size_t>{18, 6});
  CHECK(groups_in(training).size() + groups_in(held_out).size() == 40);
  CHECK(groups_in(split(data, {.seed = 4}).test) != groups_in(held_out));

  const Folds folds = make_folds(data, 5, 1);
  for (int fold = 0; fold < 5; ++fold) {
    const Split parts = split_at(data, folds, fold);
    CHECK(parts.test.counts() == std::vector<std::size_t>{18, 6});
    CHECK(groups_in(parts.test).size() == 8);
  }
}

TEST_CASE("a class keeps its last group, and augmented samples are never held out") {
  const int classes[] = {0, 0, 0, 1, 1};
  Dataset data = Dataset::of_classes(nn::Tensor({5, 1}), classes);
  data.join(3, 4);
  for (std::size_t i = 0; i < 5; ++i)
    data.samples.push_back({data.samples[i].x, {}, classes[i], i, 0, true});
  const auto [training, held_out] = split(data);
  CHECK(held_out.counts() == std::vector<std::size_t>{1, 0});
  CHECK(training.counts() == std::vector<std::size_t>{4, 4});
  CHECK(test::fails_with("the label \"1\" has one file or group", [&] { make_folds(data, 2, 1); }));
}

TEST_CASE("the scaler has each channel's mean and deviation, and only shifts a constant") {
  const nn::Scaler scaler =
      fit_scaler(Dataset::of_targets(nn::Tensor({2, 2}, {1, 0.1F, 5, 0.1F}), nn::Tensor({2, 1})));
  CHECK(scaler.mean == std::vector<float>{3, 0.1F});
  CHECK(scaler.deviation == std::vector<float>{2, 1});
}

TEST_CASE("SMOTE fills the smaller class with points between near neighbours") {
  const int classes[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1};
  const nn::Tensor x({14, 1}, {5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 0, 1, 10, 11});
  const Dataset data = Dataset::of_classes(x, classes);
  const Dataset filled = smote(data, {}, 1, Monitor::silent(), 1);
  REQUIRE(filled.counts() == std::vector<std::size_t>{10, 10});
  for (std::size_t i = 14; i < 20; ++i) {
    const float value = filled.samples[i].x[0];
    CHECK(((value > 0 && value < 1) || (value > 10 && value < 11)));
  }
  CHECK(balanced_weights(data) == std::vector<float>{0.7F, 1.75F});
  CHECK(smote(data.subset(std::vector<std::size_t>{0, 1, 11}), {}, 1).samples.back().x[0] == 1);
}

TEST_CASE("precision, recall and F1 match a worked example, and a file counts once") {
  const int classes[] = {0, 0, 0, 1, 1, 1};
  Dataset data = Dataset::of_classes(nn::Tensor({6, 1}), classes, {"a", "b", "c"});
  data.samples.edit()[5].source = 4;
  const nn::Tensor scores({6, 3},
                          {.9, .1, 0, .4, .3, .3, .2, .8, 0, 0, 1, 0, .6, .4, 0, .1, .9, 0});
  const Evaluation result = evaluate(data, scores);
  CHECK(result["accuracy"] == doctest::Approx(0.8));
  CHECK(result["block_accuracy"] == doctest::Approx(4 / 6.0));
  CHECK(result.confusion.precision(1) == doctest::Approx(2 / 3.0));
  CHECK(result.confusion.recall(0) == doctest::Approx(2 / 3.0));
  CHECK(result["macro_f1"] == doctest::Approx(0.8));
  CHECK(evaluate(data, scores, 0.5).confusion.undecided(0) == 1);

  const Evaluation fit =
      evaluate(Dataset::of_targets(nn::Tensor({2, 1}), nn::Tensor({2, 1}, {0, 4})),
               nn::Tensor({2, 1}, {1, 3}));
  CHECK(fit["rmse"] == 1);
  CHECK(fit["r2"] == 0.75);
}

TEST_CASE("schedules warm up, fall and stop at their floor") {
  const Schedule cosine{.kind = Schedule::Kind::cosine, .warm_up = 4, .floor = 0.2};
  CHECK(cosine.rate_scale(0, 104, 0) == 0.25);
  CHECK(cosine.rate_scale(4, 104, 0) == 1);
  CHECK(cosine.rate_scale(54, 104, 0) == doctest::Approx(0.6));
  const Schedule plateau{.kind = Schedule::Kind::plateau, .floor = 0.2};
  CHECK(plateau.rate_scale(9, 104, 2) == doctest::Approx(0.25));
  CHECK(plateau.rate_scale(9, 104, 3) == 0.2);
}

TEST_CASE("label folders are read past strays and bad files, with copies and artists grouped") {
  const test::TemporaryFolder folder;
  for (const char* name : {"pop/ann/1/a.x", "pop/ann/2/b.X", "pop/c.x", "rock/bad.x", "rock/c.x",
                           "rock/notes.txt", "stray.x", ".git/d.x", "jazz/e.x"})
    folder.write(name, "");
  Log log;
  const std::string classes[] = {"Rock", "pop"};
  const FileList list = list_label_folders(folder.path(), endings, classes, log);
  const auto read = [](const std::string& path) {
    if (path.ends_with("bad.x")) fail("not music");
    return std::vector<Clip>{{{static_cast<float>(path[path.size() - 3])}}};
  };
  Dataset data = read_files(list, read, log);
  group_by_folder(data);
  CHECK(data.labels == std::vector<std::string>{"pop", "rock"});
  CHECK(data.groups() == std::vector<std::size_t>{0, 0, 2, 2});
  CHECK(log.failures == std::vector{folder / "rock/bad.x: not music"});
  CHECK(data.unread == 1);
  REQUIRE(log.notes.size() == 1);
  CHECK(log.notes[0].starts_with("skipped 3 files"));

  folder.write("Artwork/cover.jpg", "");
  CHECK(list_label_folders(folder.path(), endings, {}, log).labels ==
        std::vector<std::string>{"jazz", "pop", "rock"});
  CHECK(log.notes.at(1) == "skipped 1 folder with no file of the kind to read: Artwork");
  const std::string named[] = {"pop", "Artwork"};
  CHECK(test::fails_with("Artwork: this label has no files",
                         [&] { list_label_folders(folder.path(), endings, named, log); }));
}
