#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/file_table.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <set>

namespace neuma {
namespace {

std::size_t count_sources(const train::Dataset& data) {
  std::vector<bool> used(data.sources.size());
  for (const train::Sample& sample : data.samples) used[sample.source] = true;
  return std::count(used.begin(), used.end(), true);
}

std::string_view how_held_out(const train::Dataset& test, const Settings& settings) {
  const bool is_given = test.size() > 0 && !settings.is_given("test-share") &&
                        test.sources[test.samples[0].source].part == train::Part::test;
  if (is_given) return "as the data is divided";
  return settings.text("split") == "random" ? "at random" : "by groups";
}

train::Dataset load_to_score(const Recipe& recipe, const nn::ModelFile& model,
                             const std::string& path, const Run& run) {
  train::Dataset data = recipe.load({path, &model, run.settings.list("classes")}, run);
  if (data.samples.empty()) fail(path, ": none of its files could be read");
  return data;
}

void score_test_part(const Recipe& recipe, const nn::ModelFile& model, const Run& run,
                     Outcome& outcome) {
  outcome.scores = recipe.score(model, outcome.test, run);
  outcome.evaluation = recipe.evaluate(outcome.test, outcome.scores, run);
}

/// The model keeps the headline figures.
Json score_record(const Outcome& outcome) {
  Json score = Json::object({{"protocol", outcome.protocol}});
  for (const Json::Member& figure : outcome.evaluation->figures.members()) {
    if (figure.value.type() == Json::Type::number) score.set(figure.key, figure.value);
  }
  return score;
}

}  // namespace

Experiment::Experiment(const Recipe& recipe, const std::string& path, Run run)
    : recipe_(recipe), run_(std::move(run)) {
  const Settings& settings = run_.settings;
  const DataRequest request{.path = path, .classes = settings.list("classes")};
  const std::string folds = settings.text("folds");
  const std::string test = settings.text("test");
  if (!test.empty() && !exists(test))
    fail(test, ": no such file or folder",
         parse_number(test) ? "; to hold out a share, give --test-share" : "");
  if (!test.empty() && same_file(test, path))
    fail(test, ": this is the training data, so it cannot test the model");
  const std::optional<std::int64_t> count = exists(folds) ? std::nullopt : parse_integer(folds);
  if (!folds.empty() && !count) {
    follow_table_of_folds(folds, request);
    return;
  }
  data_ = recipe.load(request, run_);
  if (settings.text("split") == "random") data_.ungroup();
  if (count) {
    draw_folds(std::max<std::int64_t>(*count, 0));
  } else if (test.empty()) {
    choose_split();
  } else {
    folds_.assign(data_.sources.size(), train::always_trained);
    read_separate_test(test);
  }
}

void Experiment::draw_folds(std::size_t count) {
  folds_ = train::make_folds(data_, count, run_.seed());
  fold_count_ = static_cast<int>(count);
  is_scarce_ = false;
}

/// Of very little data, a held-out part would tell nothing, and the model could not spare it.
void Experiment::choose_split() {
  const std::size_t count =
      run_.settings.is_given("test-share") ? 0 : train::folds_for_scarce_data(data_);
  if (count > 0) {
    draw_folds(count);
    is_scarce_ = true;
    // Groups with several labels can leave all of one label in one fold.
    for (int fold = 0; fold < fold_count_; ++fold) {
      const std::vector<std::size_t> counts =
          train::split_at(data_, folds_, fold).training.counts();
      is_scarce_ = is_scarce_ && std::count(counts.begin(), counts.end(), 0) == 0;
    }
    if (is_scarce_) return;
  }
  fold_count_ = 0;
  folds_ = recipe_.test_part(data_, run_);
}

/// Before training, so that a fault in it costs no work.
void Experiment::read_separate_test(const std::string& path) {
  nn::ModelFile to_come;
  train::record_data(to_come.info, data_, run_.seed());
  separate_test_ = load_to_score(recipe_, to_come, path, run_);

  std::set<std::uint64_t> trained;
  for (const train::Sample& sample : data_.samples) trained.insert(hash(bytes_of(sample.x)));
  const std::vector<bool> copies = recipe_.copies_in(separate_test_, data_);
  std::size_t seen = 0;
  for (const train::Sample& sample : separate_test_.samples)
    seen += copies[sample.source] || trained.contains(hash(bytes_of(sample.x)));
  if (seen == 0) return;
  run_.monitor->note(cat(path, ": the training data also has ", seen, " of its ",
                         counted(separate_test_.size(), "sample"), ", which flatters the score"));
}

void Experiment::follow_table_of_folds(const std::string& path, DataRequest request) {
  const FileTable table(path, "fold");
  const std::vector<std::string> listed = table.folds();
  request.names = &table.names();
  data_ = recipe_.load(request, run_);

  // Folds are numbered in the order of their names; one that has none of these files is left out.
  std::vector<std::string> fold_of;
  std::vector<bool> found(table.names().size());
  for (const train::Source& source : data_.sources) {
    const std::optional<std::size_t> row = table.find(source.name);
    if (!row) fail(path, ": ", source.name, " has no fold");
    fold_of.push_back(listed[*row]);
    found[*row] = true;
  }
  std::vector<std::string> names = fold_of;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (const std::string& name : fold_of)
    folds_.push_back(
        static_cast<int>(std::lower_bound(names.begin(), names.end(), name) - names.begin()));
  fold_count_ = static_cast<int>(names.size());
  if (fold_count_ < 2)
    fail(path, ": cross-validation needs two folds, and these files have ", fold_count_);

  // A file of a label that --classes left out need not be there.
  for (std::size_t n = 0; n < found.size() && is_folder(request.path); ++n) {
    const std::string& name = table.names()[n];
    const bool picked =
        request.classes.empty() ||
        train::find_label(request.classes, name.substr(0, name.find('/'))) < request.classes.size();
    const std::string file = table.path(n, request.path);
    if (!found[n] && picked && !exists(file))
      run_.monitor->failed(file, cat(file, ": listed in ", path, ", but not there"));
  }
}

Json Experiment::record() const {
  const Settings& settings = run_.settings;
  Json split =
      Json::object({{"folds", fold_count_}, {"hash", hexadecimal(hash(bytes_of(folds_)))}});
  for (const std::string_view name : {"classes", "test-share", "split", "group"})
    split.set(name, settings.value(name));
  if (settings.is_given("test")) split.set("test-share", 0);
  return Json::object({{"recipe", recipe_.name()},
                       {"settings", settings.values_of(recipe_.settings())},
                       {"seed", run_.seed()},
                       {"split", split},
                       {"data", Json::object({{"files", count_sources(data_)},
                                              {"samples", data_.size()},
                                              {"hash", hexadecimal(data_.hash())}})}});
}

nn::ModelFile Experiment::learn(const train::Dataset& training) const {
  const std::vector<std::size_t> counts = training.counts();
  for (std::size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] == 0)
      fail("all files with the label \"", training.labels[label],
           "\" are in one fold, so none is left to train on");
  }
  nn::ModelFile model = recipe_.learn(training, run_);
  train::record_data(model.info, training, run_.seed());
  return model;
}

void Experiment::cross_validate(Outcome& outcome) const {
  outcome.protocol = counted(fold_count_, "fold");
  outcome.test = data_.subset({});
  std::vector<float> scores;
  for (int fold = 0; fold < fold_count_; ++fold) {
    const train::Split parts = train::split_at(data_, folds_, fold);
    const nn::Tensor held_out = recipe_.score(learn(parts.training), parts.test, run_);
    outcome.test.samples.insert(outcome.test.samples.end(), parts.test.samples.begin(),
                                parts.test.samples.end());
    scores.insert(scores.end(), held_out.begin(), held_out.end());
  }
  outcome.scores = nn::Tensor({outcome.test.size(), scores.size() / outcome.test.size()}, scores);
  outcome.evaluation = recipe_.evaluate(outcome.test, outcome.scores, run_);
}

std::optional<Outcome::SameRecordings> Experiment::test_on_same_recordings() const {
  constexpr std::size_t least_blocks = 3;
  if (data_.labels.size() != data_.sources.size()) return std::nullopt;
  std::vector<std::vector<double>> starts(data_.sources.size());
  for (const train::Sample& sample : data_.samples) {
    if (!sample.augmented) starts[sample.source].push_back(sample.start);
  }
  std::vector<std::size_t> early, late;
  for (std::size_t i = 0; i < data_.size(); ++i) {
    const train::Sample& sample = data_.samples[i];
    const std::vector<double>& blocks = starts[sample.source];
    if (blocks.size() < least_blocks || blocks.back() == 0) return std::nullopt;
    // The last fifth is tested, and the block before it is left out.
    const std::size_t first_late = blocks.size() - (blocks.size() + 4) / 5;
    if (sample.start < blocks[first_late - 1]) early.push_back(i);
    if (sample.start >= blocks[first_late] && !sample.augmented) late.push_back(i);
  }
  const train::Dataset test = data_.subset(late);
  const train::Evaluation result =
      recipe_.evaluate(test, recipe_.score(learn(data_.subset(early)), test, run_), run_);
  return {{result[result.figures.find("block_accuracy") != nullptr ? "block_accuracy" : "accuracy"],
           test.size()}};
}

void Experiment::note_untested_labels(const Outcome& outcome) const {
  const std::vector<std::size_t> counts = outcome.test.counts();
  std::vector<std::string> untested;
  for (std::size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] == 0) untested.push_back(data_.labels[label]);
  }
  if (untested.empty()) return;
  run_.monitor->note(cat("nothing is held out for ", join(untested, ", "),
                         ": that takes two files that are not copies, nor in one sub-folder unless "
                         "--group file is given"));
}

Outcome Experiment::train(bool with_model) const {
  Outcome outcome;
  const Settings& settings = run_.settings;
  with_workers([&] {
    if (fold_count_ > 0) {
      if (is_scarce_)
        run_.monitor->note(
            "too few files or groups to hold out a fifth, so each is tested in turn, and the model "
            "learns from all");
      cross_validate(outcome);
      outcome.training = data_;
      if (with_model) outcome.model = learn(data_);
      return;
    }
    train::Split parts = train::split_at(data_, folds_, 0);
    const bool wants_part = !settings.is_given("test") && settings.real("test-share") > 0;
    if (wants_part && parts.test.size() == 0) outcome.same_recordings = test_on_same_recordings();
    nn::ModelFile model = learn(parts.training);
    if (settings.is_given("test")) {
      outcome.test = separate_test_;
      outcome.protocol = separate_test_protocol;
    } else {
      outcome.test = std::move(parts.test);
      outcome.protocol = cat(count_sources(outcome.test), " of ", count_sources(data_),
                             " held out, ", how_held_out(outcome.test, settings));
      if (wants_part) note_untested_labels(outcome);
    }
    if (outcome.test.size() > 0) score_test_part(recipe_, model, run_, outcome);
    outcome.training = std::move(parts.training);
    outcome.model = std::move(model);
  });
  if (outcome.model) {
    const Json facts = record();
    for (const Json::Member& fact : facts.members()) outcome.model->info.set(fact.key, fact.value);
    if (outcome.evaluation) outcome.model->info.set("score", score_record(outcome));
  }
  return outcome;
}

nn::ModelFile Experiment::learn_from_all() const {
  nn::ModelFile model;
  with_workers([&] { model = learn(data_); });
  return model;
}

Outcome evaluate_on(const Recipe& recipe, const nn::ModelFile& model, const std::string& path,
                    const Run& run) {
  Outcome outcome{.protocol = separate_test_protocol};
  with_workers([&] {
    outcome.test = load_to_score(recipe, model, path, run);
    score_test_part(recipe, model, run, outcome);
  });
  return outcome;
}

}  // namespace neuma
