#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/tasks/score_tables.h>
#include <neuma/tasks/uncertainty.h>
#include <neuma/train/resampling.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

/// Numbers far from zero, such as dates, are learned as their distance from an origin.
double origin_of_target(const Json& features, const std::string& target) {
  const Json* found = &features;
  for (const std::string_view key : {"targets_read_as", target.c_str(), "origin"})
    found = found != nullptr ? found->find(key) : nullptr;
  return found != nullptr ? found->number() : 0;
}

/// The sum keeps the six digits that are sure in the float: 2000.1, and not 2000.10000000149.
double from_origin(float value, double origin) {
  if (origin == 0) return value;
  double unit = 1;
  while (unit < 1e9 && std::abs(value) * unit < 1e5) unit *= 10;
  return std::round((origin + value) * unit) / unit;
}

/// These two return each case's source.
std::vector<std::uint32_t> take_classes(const Outcome& outcome, train::Predictions& all) {
  const LazyVector<train::Verdict>& verdicts = outcome.evaluation->verdicts;
  const std::size_t count = verdicts.size() + outcome.test.without_evidence.size();
  std::vector<std::uint32_t> sources;
  sources.reserve(count);
  all.truths.reserve(count);
  all.answers.reserve(count);
  all.outputs = outcome.test.labels;
  for (const train::Verdict& verdict : verdicts) {
    sources.push_back(verdict.source);
    all.truths.push_back(verdict.label);
    all.answers.push_back(verdict.predicted);
  }
  for (const train::Dataset::Blank& blank : outcome.test.without_evidence) {
    all.truths.push_back(blank.label);
    all.answers.push_back(train::no_label);
  }
  all.scores = {count, [verdicts, width = all.outputs.size()](std::size_t i) {
                  return i < verdicts.size() ? verdicts[i].scores : std::vector<float>(width, NAN);
                }};
  return sources;
}

std::vector<std::uint32_t> take_targets(const Outcome& outcome, const Run& run,
                                        train::Predictions& all) {
  const Json& features = outcome.test.features;
  const bool has_tags = train::task_of(features) == train::Task::tags;
  const double threshold = run.settings.is_given("threshold") ? run.settings.real("threshold") : 0;
  all.task = has_tags ? train::Task::tags : train::Task::numbers;
  all.outputs = features["targets"].strings();
  std::vector<double> origins;
  for (const std::string& target : all.outputs)
    origins.push_back(origin_of_target(features, target));
  all.has_doubles = std::ranges::any_of(origins, [](double origin) { return origin != 0; });
  const train::BySource files(outcome.test, outcome.scores);
  std::vector<std::uint32_t> sources;
  for (const train::Sample& sample : files.data.samples) {
    for (std::size_t k = 0; k < origins.size(); ++k) {
      const float score = files.scores(sources.size(), k);
      all.truths.push_back(from_origin(sample.y[k], origins[k]));
      all.answers.push_back(has_tags ? score > (threshold > 0 ? threshold : train::tag_threshold)
                                     : from_origin(score, origins[k]));
    }
    const std::span<const float> scores = files.scores.row(sources.size());
    if (has_tags) all.scores.push_back({scores.begin(), scores.end()});
    sources.push_back(sample.source);
  }
  return sources;
}

/// Null unless `train::evaluate` has judged the files or rows.
std::shared_ptr<const train::Predictions> predictions_of(const Outcome& outcome, const Run& run,
                                                         const SourceNames& names) {
  const train::Dataset& test = outcome.test;
  const bool has_classes = !outcome.evaluation->verdicts.empty();
  const bool has_targets = test.features.type() == Json::Type::object &&
                           test.features.find("targets") != nullptr &&
                           outcome.evaluation->figures.find("tested") != nullptr;
  if (!has_classes && !has_targets) return nullptr;
  auto all = std::make_shared<train::Predictions>();
  std::vector<std::uint32_t> sources =
      has_classes ? take_classes(outcome, *all) : take_targets(outcome, run, *all);

  const std::size_t count = all->truths.size() / all->width();
  std::vector<std::size_t> firsts = test.groups();
  for (std::size_t i = 0; i < sources.size(); ++i) firsts[i] = firsts[sources[i]];  // They rise.
  firsts.resize(sources.size());
  while (firsts.size() < count) firsts.push_back(test.sources.size() + count - firsts.size());
  all->groups = train::renumbered(firsts);
  all->cases = {count, [names, files = test.sources, blanks = test.without_evidence,
                        own = std::move(sources), first = std::move(firsts)](std::size_t i) {
                  if (i >= own.size()) {
                    const std::string& name = blanks[i - own.size()].name;
                    return train::Predictions::Case{name, name, "test"};
                  }
                  const std::string group = names.groups.empty() ? "" : names.groups[first[i]];
                  return train::Predictions::Case{
                      files[own[i]].name, group.empty() ? files[first[i]].name : group,
                      names.folds.empty() ? "test" : names.folds[own[i]]};
                }};
  return all;
}

/// For any other recipe, by the jackknife: the influence of some groups on the headline figure is
/// what it loses without them.
train::Estimates jackknife(const Outcome& outcome, const Recipe& recipe, const Run& run) {
  constexpr std::size_t most_bundles = 40;
  const train::Dataset& test = outcome.test;
  const std::string figure = headline_figure(*outcome.evaluation);
  if (figure.empty() || outcome.scores.rows() != test.size()) return {};
  const std::vector<std::size_t> firsts = test.groups();
  std::vector<std::size_t> keys;
  for (const train::Sample& sample : test.samples) keys.push_back(firsts[sample.source]);
  const std::vector<std::uint32_t> groups = train::renumbered(keys);
  train::Estimates result{{{figure, (*outcome.evaluation)[figure]}}, std::ranges::max(groups) + 1};
  if (result.groups < train::least_groups_to_resample) return {};

  const std::vector<std::size_t> places = Random(hash("bundles")).permutation(result.groups);
  train::Estimate& estimate = result.figures[0];
  for (std::size_t bundle = 0; bundle < std::min(result.groups, most_bundles); ++bundle) {
    std::vector<std::size_t> others;
    std::vector<float> scores;
    for (std::size_t i = 0; i < test.size(); ++i) {
      if (places[groups[i]] % most_bundles == bundle) continue;
      others.push_back(i);
      scores.insert(scores.end(), outcome.scores.row(i).begin(), outcome.scores.row(i).end());
    }
    const train::Dataset rest = test.subset(others);
    const Json figures =
        figures_of_part(recipe, rest, {{others.size(), outcome.scores.columns()}, scores}, run);
    if (figures.find(figure) == nullptr) return {};
    const double all = test.count_sources(), kept = rest.count_sources();
    estimate.influence.push_back((estimate.value - figures[figure].number()) * kept / all);
    result.sizes.push_back(all - kept);
  }
  return result;
}

void add_intervals(train::Evaluation& evaluation, const train::Estimates& estimates) {
  const auto ends = [](train::Interval range) {
    return Json::array(std::vector{static_cast<float>(range.low), static_cast<float>(range.high)});
  };
  Json intervals = Json::object();
  std::vector<std::string> parts;
  const bool has_enough = estimates.groups >= train::least_groups_to_resample;
  for (const train::Estimate& estimate : estimates.figures) {
    if (!has_enough && estimate.figure != "accuracy") continue;
    intervals.set(estimate.figure,
                  ends(has_enough ? train::interval_of(estimate, estimates.sizes)
                                  : train::wilson_interval(estimate.value, estimates.groups)));
    parts.push_back(cat(estimate.figure, ' ', interval_text(intervals[estimate.figure])));
  }
  const std::string groups = counted(estimates.groups, "group");
  if (has_enough) {
    evaluation.text += cat("95% interval, resampling ", groups, ": ", join(parts, ", "), '\n');
  } else if (const Json* range = intervals.find("accuracy")) {
    evaluation.text += cat("with only ", groups, ", the true accuracy may be anywhere from ",
                           fixed(range->items()[0].number(), 2), " to ",
                           fixed(range->items()[1].number(), 2), '\n');
  } else {
    evaluation.text += cat("no interval: that takes ", train::least_groups_to_resample,
                           " tested groups, and this has ", estimates.groups, '\n');
  }
  intervals.set("groups", estimates.groups);
  evaluation.figures.set("interval", intervals);
}

}  // namespace

std::string headline_figure(const train::Evaluation& evaluation) {
  const std::span<const Json::Member> all = evaluation.figures.members();
  const bool has_one =
      !all.empty() && all[0].value.type() == Json::Type::number && all[0].key != "tested";
  return has_one ? all[0].key : "";
}

Json figures_of_part(const Recipe& recipe, const train::Dataset& part, const nn::Tensor& scores,
                     const Run& run) {
  const train::Evaluation evaluation =
      recipe.evaluate(part, scores, {Settings(run.settings).set("folds", "")});
  Json numbers = Json::object();
  for (const auto& [name, value] : evaluation.figures.members()) {
    if (value.type() == Json::Type::number) numbers.set(name, value);
  }
  return numbers;
}

void add_uncertainty(Outcome& outcome, const Recipe& recipe, const Run& run,
                     const SourceNames& names) {
  constexpr std::size_t most_shown_folds = 20;
  train::Evaluation& evaluation = *outcome.evaluation;
  outcome.predictions = predictions_of(outcome, run, names);
  const train::Estimates estimates = outcome.predictions ? train::estimates_of(*outcome.predictions)
                                                         : jackknife(outcome, recipe, run);
  if (!estimates.figures.empty()) add_intervals(evaluation, estimates);
  const Json* folds = evaluation.figures.find("folds");
  if (folds != nullptr && folds->items().size() <= most_shown_folds)
    evaluation.text += '\n' + aligned(fold_table(evaluation));
}

}  // namespace neuma
