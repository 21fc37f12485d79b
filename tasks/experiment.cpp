#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/grid_search.h>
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

/// The model keeps the headline figures.
Json score_record(const Outcome& outcome) {
  Json score = Json::object({{"protocol", outcome.protocol}});
  for (const Json::Member& figure : outcome.evaluation->figures.members()) {
    if (figure.value.type() == Json::Type::number) score.set(figure.key, figure.value);
  }
  return score;
}

}  // namespace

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
    outcome.leakage = describe_overlap();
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

}  // namespace neuma
