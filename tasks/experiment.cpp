#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tasks/halves.h>
#include <neuma/tasks/test_list.h>
#include <neuma/tasks/uncertainty.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <map>

namespace neuma {
namespace {

std::string_view how_held_out(const train::Dataset& test, const Settings& settings) {
  const bool is_given = test.size() > 0 && !settings.is_given("test-share") &&
                        test.sources[test.samples[0].source].part == train::Part::test;
  if (is_given) return "as the data is divided";
  return settings.text("split") == "random" ? "at random" : "by groups";
}

/// Empty unless the sources are parts of one recording.
std::string_view unit_of_sources(const train::Dataset& data) {
  const bool is_cut = data.count_sources() > 1 && data.samples.back().start > 0 &&
                      data.sources[0].path == data.sources[data.samples.back().source].path;
  return is_cut ? " stretches of the recording" : "";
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

/// From a table of folds with the columns `file` and `group`, whose names may lack the first
/// folders of the rows' own.
std::vector<std::string> groups_of_rows(const std::string& path, const train::Dataset& data) {
  const Table table = Table::read(path);
  const auto file = table.find("file"), group = table.find("group");
  if (!file || !group) return {};
  std::map<std::string_view, std::string_view> listed;
  for (std::size_t row = 0; row < table.rows(); ++row)
    listed.emplace(table.cell(row, *file), table.cell(row, *group));
  std::vector<std::string> groups;
  for (const train::Source& source : data.sources) {
    std::string_view name = source.name;
    while (!listed.contains(name) && name.find('/') != std::string_view::npos)
      name.remove_prefix(name.find('/') + 1);
    const auto found = listed.find(name);
    if (found == listed.end()) return {};
    groups.emplace_back(found->second);
  }
  return groups;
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
  if (settings.is_given("search")) {
    search(settings.text("search"));
    for (const Json::Member& own : grid_[0].members()) {
      if (settings.is_given(own.key)) fail('`', own.key, "` is given, and `search` names it too");
    }
    run_.settings = with_values(settings, grid_[0]);  // The data may be laid out for them.
  }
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
  if (TestList::is_asked_for(recipe, path, settings)) {
    follow_list(TestList(recipe, path, run_), request);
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
  fold_names_.clear();
  while (fold_names_.size() < count) fold_names_.push_back(cat(fold_names_.size() + 1));
}

/// Folds are numbered in the order of their names; one that has none of these files is left out.
void Experiment::number_folds(const LazyVector<std::string>& of_sources) {
  std::map<std::string, int> numbers;
  for (const std::string& name : of_sources) numbers.try_emplace(name);
  for (auto& [name, number] : numbers) {
    number = fold_count_++;
    fold_names_.push_back(name);
  }
  folds_.reserve(of_sources.size());
  for (const std::string& name : of_sources) folds_.push_back(numbers[name]);
}

void Experiment::follow_list(const TestList& list, const DataRequest& request) {
  const std::string path = run_.settings.text("test");
  data_ = recipe_.load(request, list.run());
  if (run_.settings.text("split") == "random") data_.ungroup();
  follows_list_ = true;
  folds_ = list.folds(data_);
  train::Split parts = train::split_at(data_, folds_, 0);
  if (parts.training.size() == 0)
    fail(path, ": it lists all the data, so none is left to train on");
  const std::vector<std::size_t> counts = parts.training.counts();
  if (const auto none = std::ranges::find(counts, 0); none != counts.end())
    fail(path, ": it lists every file of \"", data_.labels[none - counts.begin()],
         "\", so none is left to train on");
  separate_test_ = std::move(parts.test);
  separate_test_.without_evidence = list.blanks(data_);
  overlap_ = train::find_overlap_within(data_, folds_);
  if (const std::string text = describe(overlap_, separate_test_); !text.empty())
    run_.monitor->note(cat(path, ": ", text));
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
    const std::vector<int>& given = data_.given_folds;
    if (!given.empty()) {
      if (exists(path) && is_table_path(path)) listed_groups_ = groups_of_rows(path, data_);
      return number_folds({given.size(), [&](std::size_t source) { return cat(given[source]); }});
    }
  }
  const FileTable table(path, "fold");
  const std::vector<std::string> listed = table.folds();
  request.names = &table.names();
  if (!is_one_file) data_ = recipe_.load(request, run_);

  const std::optional<std::size_t> groups = table.table().find("group");
  std::vector<std::string> fold_of;
  std::vector<bool> found(table.names().size());
  for (const train::Source& source : data_.sources) {
    const std::optional<std::size_t> row = table.find(source.name);
    if (!row) fail(path, ": ", source.name, " has no fold");
    fold_of.push_back(listed[*row]);
    found[*row] = true;
    if (groups) listed_groups_.emplace_back(table.table().cell(table.row(*row), *groups));
  }
  number_folds(std::move(fold_of));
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
  Json facts = Json::object({{"recipe", recipe_.name()},
                             {"settings", settings.values_of(recipe_.settings())},
                             {"seed", run_.seed()},
                             {"split", split},
                             {"data", Json::object({{"files", data_.count_sources()},
                                                    {"samples", data_.size()},
                                                    {"hash", hexadecimal(data_.hash())}})}});
  if (!grid_.empty()) facts.set("search", search_text_);
  return facts;
}

/// A table's groups say what is resampled. A recipe's own validation part keeps to the data's.
train::Dataset Experiment::with_listed_groups(train::Dataset data) const {
  if (listed_groups_.empty()) return data;
  std::vector<std::uint64_t> keys;
  keys.reserve(listed_groups_.size());
  for (const std::string& name : listed_groups_) keys.push_back(name.empty() ? 0 : hash(name));
  data.ungroup();
  data.group_by(std::move(keys));
  return data;
}

void Experiment::require_all_labels(const train::Dataset& training) {
  const std::vector<std::size_t> counts = training.counts();
  for (std::size_t label = 0; label < counts.size(); ++label) {
    if (counts[label] == 0)
      fail("all files with the label \"", training.labels[label],
           "\" are in one fold, so none is left to train on");
  }
}

nn::ModelFile Experiment::learn(const train::Dataset& training, const Run& run) const {
  require_all_labels(training);
  nn::ModelFile model = recipe_.learn(training, run);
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
  std::map<std::pair<std::int64_t, int>, Json> by_fold;  // Fold 2 comes before fold 10.
  for (int fold = 0; fold < fold_count_; ++fold) {
    const train::Split parts = train::split_at(data_, folds_, fold);
    if (parts.test.size() == 0) continue;
    Json search;
    const nn::Tensor held_out =
        score_as_saved(recipe_, choose_and_learn(parts.training, search), parts.test, run_);
    scores.reserve(data_.size() * held_out.columns());
    scores.insert(scores.end(), held_out.begin(), held_out.end());
    Json& own = by_fold[{parse_integer(fold_names_[fold]).value_or(0), fold}];
    own = figures_of_part(recipe_, parts.test, held_out, run_);
    own.set("fold", fold_names_[fold]);
    own.set("tested", parts.test.count_sources());
    if (!search.is_null()) own.set("chosen", search["chosen"]);
  }
  outcome.test = train::held_out_in_turn(data_, folds_, fold_count_);
  outcome.scores = nn::Tensor({outcome.test.size(), scores.size() / outcome.test.size()}, scores);
  scores = std::vector<float>();
  outcome.evaluation = recipe_.evaluate(outcome.test, outcome.scores, run_);
  Json folds = Json::array();
  for (auto& entry : by_fold) folds.push(std::move(entry.second));
  outcome.evaluation->figures.set("folds", std::move(folds));

  outcome.test = with_listed_groups(std::move(outcome.test));
  const auto fold_of = [names = fold_names_, all = folds_](std::size_t n) { return names[all[n]]; };
  add_uncertainty(outcome, recipe_, run_, {{folds_.size(), fold_of}, listed_groups_});
}

std::optional<Outcome::SameRecordings> Experiment::test_on_same_recordings() const {
  if (data_.labels.size() != data_.sources.size()) return std::nullopt;
  const auto [early, late] = train::split_in_time(data_);
  if (late.samples.empty()) return std::nullopt;
  const train::Evaluation result =
      recipe_.evaluate(late, recipe_.score(learn(early, run_), late, run_), run_);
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

void Experiment::test_once(Outcome& outcome) const {
  const Settings& settings = run_.settings;
  const bool is_given = settings.is_given("test");
  train::Split parts = train::split_at(data_, folds_, 0);
  const bool wants_part = !is_given && settings.real("test-share") > 0;
  if (wants_part && parts.test.size() == 0 && grid_.empty())
    outcome.same_recordings = test_on_same_recordings();
  nn::ModelFile model = choose_and_learn(parts.training, outcome.search);
  outcome.test = is_given ? separate_test_ : std::move(parts.test);
  const std::string_view unit = unit_of_sources(data_);
  const std::string_view how = follows_list_ ? "as listed" : how_held_out(outcome.test, settings);
  outcome.protocol =
      is_given && !follows_list_
          ? separate_test_protocol
          : cat(outcome.test.count_sources(), " of ", data_.count_sources(), unit, " held out",
                unit.empty() || how != "by groups" ? cat(", ", how) : "");
  if (wants_part) note_untested_labels(outcome);
  if (outcome.test.size() > 0) score_test_part(recipe_, model, run_, outcome);
  if (is_given) {
    outcome.leakage = describe(overlap_, separate_test_);
    outcome.evaluation->figures.set(
        "shared", Json::object({{"samples", overlap_.samples}, {"groups", overlap_.groups}}));
  }
  outcome.training = std::move(parts.training);
  outcome.model = std::move(model);
}

Outcome Experiment::train(bool with_model) const {
  Outcome outcome;
  with_workers([&] {
    if (fold_count_ == 0) return test_once(outcome);
    cross_validate(outcome);
    outcome.training = data_;
    if (with_model) outcome.model = choose_and_learn(data_, outcome.search);
  });
  outcome.record = record();
  if (!outcome.search.is_null()) {
    outcome.record.set(
        "settings",
        with_values(run_.settings, outcome.search["chosen"]).values_of(recipe_.settings()));
  }
  if (outcome.model) {
    for (const Json::Member& fact : outcome.record.members())
      outcome.model->info.set(fact.key, fact.value);
    outcome.model->info.set(sketch_key, train::sketch_of(outcome.training));
    if (outcome.evaluation) outcome.model->info.set("score", score_record(outcome));
  }
  return outcome;
}

nn::ModelFile Experiment::learn_from_all() const {
  nn::ModelFile model;
  Json search;
  with_workers([&] { model = choose_and_learn(data_, search); });
  return model;
}

train::Dataset load_to_score(const Recipe& recipe, const nn::ModelFile& model,
                             const std::string& path, const Run& run) {
  train::Dataset data = recipe.load({path, &model, run.settings.list("classes")}, run);
  if (data.samples.empty()) fail(path, ": none of its files could be read");
  return data;
}

nn::Tensor score_as_saved(const Recipe& recipe, const nn::ModelFile& model,
                          const train::Dataset& test, const Run& run) {
  if (run.settings.find("half") == nullptr || !run.settings.flag("half"))
    return recipe.score(model, test, run);
  return recipe.score(in_half_precision(model), test, run);
}

void score_test_part(const Recipe& recipe, const nn::ModelFile& model, const Run& run,
                     Outcome& outcome) {
  outcome.scores = score_as_saved(recipe, model, outcome.test, run);
  outcome.evaluation = recipe.evaluate(outcome.test, outcome.scores, run);
  add_uncertainty(outcome, recipe, run);
}

}  // namespace neuma
