// The part of an `Experiment` that chooses settings. It is given a training part, and sees no more.
#include <neuma/base/error.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tasks/score_tables.h>
#include <neuma/tasks/uncertainty.h>
#include <neuma/train/fit.h>
#include <neuma/train/resampling.h>

#include <algorithm>

namespace neuma {
namespace {

constexpr std::size_t most_inner_folds = 5;

/// The trials' notes and learning curves are not those of any model that the user gets.
class TrialMonitor final : public train::Monitor {
 public:
  TrialMonitor(Monitor& outer, std::size_t trials) : outer_(outer), trials_(trials) {
    checkpoint = outer.checkpoint;
  }

  void begin_trial(const Json& values) {
    detail_ = settings_text(values);
    outer_.progress("searching", begun_++, trials_, detail_);
    if (should_stop()) throw train::Interrupted("the search was interrupted");
  }
  void end() { outer_.progress("searching", trials_, trials_, ""); }

  void progress(std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*total*/,
                std::string_view /*detail*/) override {
    outer_.progress("searching", begun_ - 1, trials_, detail_);
  }
  void fit_began() override { outer_.fit_began(); }
  void fit_ended(const train::History* /*history*/) override { outer_.fit_ended(nullptr); }
  bool should_stop() override { return outer_.should_stop(); }

 private:
  Monitor& outer_;
  std::size_t trials_, begun_ = 0;
  std::string detail_;
};

}  // namespace

void Experiment::search(std::string_view text) {
  grid_ = grid_of(recipe_, run_.settings, text);
  search_text_ = text;
}

/// The other folds of a cross-validation serve as they are, since they may keep together more than
/// the data shows. So does a validation part that came with the data. Else folds are drawn.
train::Folds Experiment::inner_folds(const train::Dataset& training) const {
  std::vector<bool> has_fold(fold_count_), has_group(data_.sources.size());
  const std::vector<std::size_t> groups = data_.groups();
  train::Folds folds(groups.size(), train::always_trained);
  for (const train::Sample& sample : training.samples) {
    has_group[groups[sample.source]] = true;
    if (fold_count_ > 0) has_fold[folds_[sample.source]] = true;
    if (data_.sources[sample.source].part == train::Part::validation) folds[sample.source] = 0;
  }
  if (std::ranges::count(has_fold, true) >= 2) {
    std::vector<int> numbers;
    numbers.reserve(has_fold.size());
    std::size_t next = 0;
    for (const bool has : has_fold)
      numbers.push_back(has ? static_cast<int>(next++ % most_inner_folds) : train::always_trained);
    for (std::size_t source = 0; source < folds.size(); ++source)
      folds[source] = folds_[source] >= 0 ? numbers[folds_[source]] : train::always_trained;
    return folds;
  }
  if (std::ranges::count(folds, 0) > 0) return folds;
  const std::size_t count = std::ranges::count(has_group, true);
  return train::make_folds(with_listed_groups(training),
                           std::clamp<std::size_t>(count, 2, most_inner_folds), run_.seed());
}

nn::ModelFile Experiment::choose_and_learn(const train::Dataset& training, Json& search) const {
  if (grid_.empty()) return learn(training, run_);
  constexpr std::string_view place = "`search` divides the training part again, and there";
  const train::Folds folds = at_place(place, [&] { return inner_folds(training); });
  const int count = std::ranges::max(folds) + 1;
  const train::Dataset validation = train::held_out_in_turn(training, folds, count);
  for (int fold = 0; fold < count; ++fold)
    at_place(place, [&] { require_all_labels(train::split_at(training, folds, fold).training); });

  TrialMonitor monitor(*run_.monitor, grid_.size() * count);
  Json candidates = Json::array();
  std::string figure;
  std::size_t best = 0;
  for (const Json& values : grid_) {
    const Run run{with_values(run_.settings, values), &monitor};
    std::vector<float> scores;
    for (int fold = 0; fold < count; ++fold) {
      monitor.begin_trial(values);
      const train::Split parts = train::split_at(training, folds, fold);
      if (parts.test.size() == 0) continue;
      const nn::Tensor own = score_as_saved(recipe_, learn(parts.training, run), parts.test, run);
      scores.insert(scores.end(), own.begin(), own.end());
    }
    const train::Evaluation result{
        figures_of_part(recipe_, validation,
                        {{validation.size(), scores.size() / validation.size()}, scores}, run)};
    figure = headline_figure(result);
    if (figure.empty()) fail(place, ": nothing can be scored");
    candidates.push(Json::object({{"settings", values}, {"score", result[figure]}}));
    const double lead = result[figure] - candidates.items()[best]["score"].number();
    if (train::is_better_lower(figure) ? lead < 0 : lead > 0) best = candidates.items().size() - 1;
  }
  monitor.end();
  search = Json::object({{"figure", figure}, {"chosen", grid_[best]}, {"candidates", candidates}});
  return learn(training, {with_values(run_.settings, grid_[best]), run_.monitor});
}

}  // namespace neuma
