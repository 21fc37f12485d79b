#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/text.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/targets.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;

namespace {

using Words = std::vector<std::string>;
using Values = std::vector<std::vector<float>>;
using train::Task;

/// The data set that a table gives, with one sample for each of its files.
train::Dataset read(std::string_view table, std::string_view task = "auto",
                    std::string_view target = "", const nn::ModelFile* model = nullptr) {
  const test::TemporaryFolder folder;
  const Setting settings[] = {task_setting, target_setting};
  Run run{Settings(settings).set("task", task)};
  if (!target.empty()) run.settings.set("target", target);
  const DataRequest request{folder.path(), model};
  const FileTargets targets(folder.write("labels.csv", table), request, run);
  const train::FileList list = targets.files(request, *run.monitor);
  train::Dataset data;
  data.labels = list.labels;
  data.features = Json::object();
  for (const train::LabelledFile& file : list.files)
    data.samples.push_back({.label = file.label, .source = data.add_source(file.path, file.name)});
  targets.apply(data, model == nullptr);
  targets.group_by_folder(data);
  return data;
}

Values values_of(const train::Dataset& data) {
  Values all;
  for (const train::Sample& sample : data.samples)
    all.emplace_back(sample.y.begin(), sample.y.end());
  return all;
}

TEST_CASE("tags read alike however a table lists them") {
  const train::Dataset tables[] = {
      read("file,label\na,blues;vocal\nb,vocal\nc,none\nd,\n"),
      read("file,label\na,blues | vocal\nb,vocal;\nc,None\n"),
      read("file,tags\na,\"vocal, blues\"\nb,vocal\nc,none\n"),
      read("file,label\na,\"['blues', 'vocal']\"\nb,['vocal']\nc,[]\n"),
      read("file,label\na,blues\nb,vocal\na,vocal\nc,none\n", "tags"),
      read("file,artist,blues,vocal\na,p,1,1\nb,q,0,1\nc,r,0,0\nd,s,NA,0\n", "tags", "blues,vocal"),
      read("file,artist,blues,vocal\na,p,x,TRUE\nb,q,,TRUE\nc,r,,FALSE\n")};
  for (const train::Dataset& data : tables) {
    CHECK(train::task_of(data.features) == Task::tags);
    CHECK(train::output_names(data) == Words{"blues", "vocal"});
    CHECK(values_of(data) == Values{{1, 1}, {0, 1}, {0, 0}});
  }
  CHECK(train::output_names(read("file,label\na,R&B/Soul;vocal\nb,\"Folk, World\"\n")) ==
        Words{"Folk, World", "R&B/Soul", "vocal"});
}

TEST_CASE("numbers are learned as numbers, unless they are class codes") {
  CHECK(values_of(read("file,label\na,0.5\nb,NA\nc,-2\n")) == Values{{0.5F}, {-2}});
  const train::Dataset tempos = read("file;bpm\na;120,5\nb;90\n");
  CHECK(train::output_names(tempos) == Words{"bpm"});
  CHECK(values_of(tempos) == Values{{120.5F}, {90}});
  CHECK(values_of(read("file,v,a,n\na,1,2,x\nb,3,4,y\n", "auto", "a,v")) == Values{{2, 1}, {4, 3}});
  const std::string_view ratings = "file,label\na,1\nb,2\nc,3\n";
  CHECK(read(ratings).labels == Words{"1", "2", "3"});
  CHECK(values_of(read(ratings, "regress")) == Values{{1}, {2}, {3}});
  CHECK(read("file,label\na,0.5\nb,1.5\n", "classify").labels == Words{"0.5", "1.5"});
  CHECK(read("file,mood,bpm\na,sad,60\nb,glad,99\n", "auto", "mood").labels.size() == 2);
}

TEST_CASE("a table that could mean two things is refused with the cause") {
  const auto refuses = [](std::string_view words, std::string_view table, const char* task) {
    return test::fails_with(words, [&] { read(table, task); });
  };
  CHECK(refuses("`task=tags`", "file,label\na,blues\na,vocal\n", "auto"));
  CHECK(refuses("`target`: mood, bpm", "file,mood,bpm\na,sad,60\n", "auto"));
  CHECK(refuses("differ only in case", "file,label\na,Blues;vocal\nb,blues\n", "auto"));
  CHECK(refuses("row 3", "file,label\na,1.5\nb,fast\n", "regress"));
  CHECK(refuses("another value", "file,label\na,1.5\na,2\n", "regress"));
  CHECK(refuses("nothing to learn", "file,label\na,1.5\nb,1.5\n", "auto"));
}

TEST_CASE("a test table is read in the model's order of tags") {
  nn::ModelFile model;
  model.info.set("features", read("file,tags\na,R&B/Soul;vocal\nb,blues\n").features);
  CHECK(values_of(read("file,tags\na,Vocal;loud\nb,R&B/Soul\n", "auto", "", &model)) ==
        Values{{0, 0, 1}, {1, 0, 0}});
}

TEST_CASE("with tags, an artist's folder is a group and a tag's folder is none") {
  const train::Dataset data = read(
      "file,tags\nblues/p/1,blues\nblues/p/2,blues;vocal\nblues/q/3,blues\nblues/4,blues\n"
      "rock/5,rock;vocal\nrock/6,rock\n");
  CHECK(data.groups() == std::vector<std::size_t>{0, 1, 1, 3, 4, 5});
  CHECK(data.samples[0].label == train::no_label);
}

TEST_CASE("the scores of tags are those worked out by hand, with ties") {
  const train::Dataset data = read("file,tags\na,x\nb,none\nc,x\nd,none\ne,x\n");
  const std::vector<float> scores = {0.9F, 0.7F, 0.7F, 0.4F, 0.1F};
  const train::Evaluation result = train::evaluate(data, nn::Tensor({5, 1}, scores));
  CHECK(result["auc"] == doctest::Approx(3.5 / 6));
  CHECK(result["average_precision"] == doctest::Approx((1 + 2.0 / 3 + 3.0 / 5) / 3));
  CHECK(result["macro_f1"] == doctest::Approx(2.0 / 3));
}

TEST_CASE("audio recipes learn tags and numbers, and give none for silence") {
  const test::TemporaryFolder folder;
  std::string table = "file,tags,bpm\n";
  for (int n = 0; n < 12; ++n) {
    const bool is_house = n % 2 == 0;
    audio::write_wav(folder / cat(n, ".wav"),
                     genre::synthesize(is_house ? genre::Style::house : genre::Style::ballad, 3, n),
                     {.rate = genre::synthetic_rate});
    table += cat(n, ".wav,", is_house ? "dance;drums," : "calm,", (is_house ? 125 : 65) + n, '\n');
  }
  const std::string labels = folder.write("labels.csv", table), model = folder / "m.safetensors";
  const std::string silence = folder / "silence.wav", house = folder / "0.wav";
  audio::write_wav(silence, std::vector<float>(8000), {.rate = 8000});
  for (const std::string recipe : {"genre", "sound"}) {
    CAPTURE(recipe);
    const auto learn = [&](const char* target) {
      return test::run_command({"train", recipe, folder.path(), "--labels", labels, "--target",
                                target, "--test-share", "0.4", "-o", model, "--json"})
          .lines()
          .at(0);
    };
    const auto predict = [&] {
      return test::run_command({"predict", model, house, silence, "--json"}).lines();
    };
    CHECK(learn("tags")["auc"].number() == 1);
    std::vector<Json> answers = predict();
    CHECK(answers.at(0)["tags"].strings() == Words{"dance", "drums"});
    CHECK(answers.at(1)["tags"].items().empty());
    CHECK(answers.at(1)["unfamiliar"].boolean());
    CHECK(test::run_command({"eval", model, folder.path()}).says("--labels"));
    const auto scored = test::run_command({"eval", model, folder.path(), "--labels", labels});
    CHECK(scored.status == 0);

    CHECK(learn("bpm")["r2"].number() > 0.5);
    answers = predict();
    CHECK(std::abs(answers.at(0)["scores"]["bpm"].number() - 125) < 20);
    CHECK(answers.at(1)["scores"]["bpm"].is_null());
  }
}

}  // namespace
