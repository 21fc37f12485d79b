#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/halves.h>
#include <neuma/train/fit.h>

#include <algorithm>

namespace neuma {
namespace {

std::string_view how_held_out(const train::Dataset& test, const Settings& settings) {
  const bool is_given = test.size() > 0 && !settings.is_given("test-share") &&
                        test.sources[test.samples[0].source].part == train::Part::test;
  if (is_given) return "as the data is divided";
  return settings.text("split") == "random" ? "at random" : "by groups";
}

std::string describe(const train::Overlap& overlap, const train::Dataset& test) {
  const std::string of_all = cat(" of its ", counted(test.size(), "sample"));
  std::vector<std::string> facts;
  if (overlap.samples > 0) facts.push_back(cat("also has ", overlap.samples, of_all));
  if (overlap.groups > 0) {
    facts.push_back(cat("shares ", counted(overlap.groups, "group"), " with ",
                        overlap.grouped_samples, of_all, ", such as ", overlap.example));
  }
  if (facts.empty()) return "";
  return cat("the training data ", join(facts, ", and "), ", which flatters the score");
}

/// For each source of `test`, whether `training` has a near copy of it.
std::vector<bool> copies_in(const train::Dataset& test, const train::Dataset& training) {
  std::vector<bool> copies(test.sources.size());
  if (!test.fingerprints || !training.fingerprints) return copies;
  auto all = *training.fingerprints;
  all.insert(all.end(), test.fingerprints->begin(), test.fingerprints->end());
  const std::vector<std::size_t> originals = training.find_copies(all);
  for (std::size_t n = 0; n < copies.size(); ++n)
    copies[n] = originals[training.sources.size() + n] < training.sources.size();
  return copies;
}

/// Scores the model as it will be saved.
nn::Tensor score_as_saved(const Recipe& recipe, const nn::ModelFile& model,
                          const train::Dataset& test, const Run& run) {
  if (run.settings.find("half") == nullptr || !run.settings.flag("half"))
    return recipe.score(model, test, run);
  return recipe.score(in_half_precision(model), test, run);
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
         parse_number(test) ? "; to hold out a share, give `test-share`" : path_suggestion(test));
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
  folds_ =
      data_.given_folds.empty() ? train::make_folds(data_, count, run_.seed()) : data_.given_folds;
  fold_count_ = static_cast<int>(count);
}

/// Of very little data, a held-out part would tell nothing, and the model could not spare it.
void Experiment::choose_split() {
  const std::size_t count =
      run_.settings.is_given("test-share") ? 0 : train::folds_for_scarce_data(data_);
  if (count > 0) draw_folds(count);
  // Groups with several labels can leave all of one label in one fold.
  bool each_in_turn = count > 0;
  for (int fold = 0; fold < fold_count_ && each_in_turn; ++fold) {
    const std::vector<std::size_t> counts = train::split_at(data_, folds_, fold).training.counts();
    each_in_turn = std::count(counts.begin(), counts.end(), 0) == 0;
  }
  if (each_in_turn) {
    return run_.monitor->note(
        "too few files or groups to hold out a fifth, so each is tested in turn, and the model "
        "learns from all");
  }
  fold_count_ = 0;
  folds_ = recipe_.test_part(data_, run_);
}

/// Before training, so that a fault in it costs no work.
void Experiment::read_separate_test(const std::string& path) {
  nn::ModelFile to_come;
  train::record_data(to_come.info, data_, run_.seed());
  separate_test_ = load_to_score(recipe_, to_come, path, run_);
  overlap_ = train::find_overlap(separate_test_, data_, copies_in(separate_test_, data_));
  if (const std::string text = describe(overlap_, separate_test_); !text.empty())
    run_.monitor->note(cat(path, ": ", text));
}

void Experiment::follow_table_of_folds(const std::string& path, DataRequest request) {
  const bool is_one_file = exists(request.path) && !is_folder(request.path);
  if (is_one_file) {
    // Only the recipe knows how the parts of a single file are named.
    data_ = recipe_.load(request, run_);
    folds_ = data_.given_folds;
    if (!folds_.empty()) {
      fold_count_ = *std::max_element(folds_.begin(), folds_.end()) + 1;
      return;
    }
  }
  const FileTable table(path, "fold");
  const std::vector<std::string> listed = table.folds();
  request.names = &table.names();
  if (!is_one_file) data_ = recipe_.load(request, run_);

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
  if (const std::size_t divided = train::count_divided_groups(data_, folds_); divided > 0) {
    run_.monitor->note(cat(path, ": these folds divide ", counted(divided, "group"),
                           " (copies, or the files of a folder), which may flatter the score"));
  }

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
                       {"data", Json::object({{"files", data_.count_sources()},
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
  Json facts;
  train::record_data(facts, training, run_.seed());
  for (const auto& [key, value] : facts.members()) {
    // A recipe that records its features itself may have left out what its model does not use.
    if (key != "features" || model.info.find(key) == nullptr) model.info.set(key, value);
  }
  return model;
}

void Experiment::cross_validate(Outcome& outcome) const {
  outcome.protocol = counted(fold_count_, "fold");
  std::vector<float> scores;
  for (int fold = 0; fold < fold_count_; ++fold) {
    const train::Split parts = train::split_at(data_, folds_, fold);
    const nn::Tensor held_out = score_as_saved(recipe_, learn(parts.training), parts.test, run_);
    scores.reserve(data_.size() * held_out.columns());
    scores.insert(scores.end(), held_out.begin(), held_out.end());
  }
  outcome.test = train::held_out_in_turn(data_, folds_, fold_count_);
  outcome.scores = nn::Tensor({outcome.test.size(), scores.size() / outcome.test.size()}, scores);
  scores = std::vector<float>();
  outcome.evaluation = recipe_.evaluate(outcome.test, outcome.scores, run_);
}

std::optional<Outcome::SameRecordings> Experiment::test_on_same_recordings() const {
  if (data_.labels.size() != data_.sources.size()) return std::nullopt;
  const auto [early, late] = train::split_in_time(data_);
  if (late.samples.empty()) return std::nullopt;
  const train::Evaluation result =
      recipe_.evaluate(late, recipe_.score(learn(early), late, run_), run_);
  return {{result[result.figures.find("block_accuracy") != nullptr ? "block_accuracy" : "accuracy"],
           late.size()}};
}

void Experiment::note_untested_labels(const Outcome& outcome) const {
  const std::vector<std::size_t> counts = outcome.test.counts();
  std::vector<std::string> untested;
  for (std::size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] == 0) untested.push_back(data_.labels[label]);
  }
  if (untested.empty()) return;
  run_.monitor->note(
      cat("nothing is held out for ", join(untested, ", "),
          ": that takes two files that are not copies, nor grouped by their folder unless "
          "`group=file` is given"));
}

Outcome Experiment::train(bool with_model) const {
  Outcome outcome;
  const Settings& settings = run_.settings;
  with_workers([&] {
    if (fold_count_ > 0) {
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
      outcome.protocol = cat(outcome.test.count_sources(), " of ", data_.count_sources(),
                             " held out, ", how_held_out(outcome.test, settings));
      if (wants_part) note_untested_labels(outcome);
    }
    if (outcome.test.size() > 0) score_test_part(recipe_, model, run_, outcome);
    if (settings.is_given("test")) {
      outcome.leakage = describe(overlap_, separate_test_);
      outcome.evaluation->figures.set(
          "shared", Json::object({{"samples", overlap_.samples}, {"groups", overlap_.groups}}));
    }
    outcome.training = std::move(parts.training);
    outcome.model = std::move(model);
  });
  if (outcome.model) {
    const Json facts = record();
    for (const Json::Member& fact : facts.members()) outcome.model->info.set(fact.key, fact.value);
    outcome.model->info.set(sketch_key, train::sketch_of(outcome.training));
    if (outcome.evaluation) outcome.model->info.set("score", score_record(outcome));
  }
  return outcome;
}

nn::ModelFile Experiment::learn_from_all() const {
  nn::ModelFile model;
  with_workers([&] { model = learn(data_); });
  return model;
}

train::Dataset load_to_score(const Recipe& recipe, const nn::ModelFile& model,
                             const std::string& path, const Run& run) {
  train::Dataset data = recipe.load({path, &model, run.settings.list("classes")}, run);
  if (data.samples.empty()) fail(path, ": none of its files could be read");
  return data;
}

void score_test_part(const Recipe& recipe, const nn::ModelFile& model, const Run& run,
                     Outcome& outcome) {
  outcome.scores = score_as_saved(recipe, model, outcome.test, run);
  outcome.evaluation = recipe.evaluate(outcome.test, outcome.scores, run);
}

}  // namespace neuma
