#include <neuma/base/ranking.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/data_page.h>
#include <neuma/tasks/excerpt.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tasks/outcome_page.h>
#include <neuma/tasks/score_tables.h>
#include <neuma/tasks/uncertainty.h>
#include <neuma/train/report/charts.h>
#include <neuma/train/report/players.h>
#include <neuma/train/task.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

using namespace train;

constexpr std::size_t most_mistakes = 15;

std::string headline(const Outcome& outcome) {
  std::vector<std::string> figures;
  for (const auto& [name, value] : outcome.evaluation->figures.members()) {
    if (value.type() == Json::Type::number)
      figures.push_back(cat(name, ' ', short_number(value.number())));
  }
  if (outcome.training.samples.empty()) return join(figures, ", ") + '.';
  return cat(join(figures, ", "), " (", outcome.protocol, ").");
}

Figure confusion_chart(const Confusion& confusion) {
  const std::vector<std::string>& labels = confusion.labels();
  std::vector<std::string> answers = labels;
  for (std::size_t label = 0; label < labels.size() && answers.size() == labels.size(); ++label) {
    if (confusion.undecided(label) > 0) answers.emplace_back("no answer");
  }
  std::vector<double> counts;
  for (std::size_t label = 0; label < labels.size(); ++label) {
    for (std::size_t answer = 0; answer < answers.size(); ++answer) {
      counts.push_back(confusion.count(label, answer));
    }
  }
  return matrix_chart({"Confusion matrix", {"predicted"}, {"true"}, labels.size() > 10}, labels,
                      answers, counts, "share of its row", true);
}

Figure classification_report(const Confusion& confusion) {
  TextRows rows;
  for (std::size_t i = 0; i < confusion.labels().size(); ++i) {
    rows.push_back({confusion.labels()[i], fixed(confusion.precision(i), 3),
                    fixed(confusion.recall(i), 3), fixed(confusion.f1(i), 3),
                    cat(confusion.support(i))});
  }
  return table_figure("Classification report", {"label", "precision", "recall", "F1", "tested"},
                      rows);
}

/// The places of the largest of the values that are above zero, largest first.
std::vector<std::size_t> worst(const std::vector<double>& badness) {
  std::vector<std::size_t> places = largest_first(badness, most_mistakes);
  std::erase_if(places, [&](std::size_t i) { return badness[i] <= 0; });
  return places;
}

/// A table of files that can be heard.
class Mistakes {
 public:
  explicit Mistakes(const Outcome& outcome) : test_(outcome.test), scores_(outcome.scores) {}

  /// The excerpt comes from the sample whose score in `column`, times `sign`, is highest.
  void add(std::size_t source, std::size_t column, double sign, std::vector<std::string> cells) {
    double start = 0, highest = -INFINITY;
    for (std::size_t i = 0; i < test_.size() && column < scores_.columns(); ++i) {
      if (test_.samples[i].source != source || sign * scores_(i, column) <= highest) continue;
      highest = sign * scores_(i, column);
      start = test_.samples[i].start;
    }
    cells.insert(cells.begin(), test_.sources[source].name);
    rows_.push_back(std::move(cells));
    places_.emplace_back(test_.sources[source].path, start);
  }
  std::size_t size() const { return rows_.size(); }

  Figure figure(std::string title, const std::vector<std::string>& header) const {
    std::vector<std::string> players(size());
    parallel_job(size(), [&](std::size_t n) {
      players[n] = excerpt_player(places_[n].first, places_[n].second);
    });
    return table_with_players(std::move(title), header, rows_, players);
  }

 private:
  const Dataset& test_;
  const nn::Tensor& scores_;
  TextRows rows_;
  std::vector<std::pair<std::string, double>> places_;
};

void add_mistakes(Page& page, const Outcome& outcome, const LazyVector<Verdict>& verdicts) {
  const std::vector<std::string>& labels = outcome.test.labels;
  std::vector<double> badness;
  std::size_t wrong = 0;
  for (const Verdict& v : verdicts) {
    const bool is_wrong = v.predicted != v.label && v.predicted != no_label;
    badness.push_back(is_wrong ? 1 + v.scores[v.predicted] - v.scores[v.label] : 0);
    wrong += is_wrong;
  }
  Mistakes mistakes(outcome);
  for (const std::size_t i : worst(badness)) {
    const Verdict& v = verdicts[i];
    mistakes.add(v.source, v.predicted, 1,
                 {labels[v.label], labels[v.predicted], fixed(v.scores[v.label], 3),
                  fixed(v.scores[v.predicted], 3)});
  }
  if (mistakes.size() == 0) return;
  page.add(mistakes.figure("Worst mistakes",
                           {"file", "true", "predicted", "true's score", "predicted's score"}),
           cat(mistakes.size(), " of ", wrong,
               ", by how far the wrong label's score leads the true one's."));
}

void add_tags(Page& page, const Outcome& outcome, const Json& figures) {
  TextRows rows;
  for (const auto& [tag, own] : figures.members()) {
    rows.push_back({tag});
    for (const char* name : {"precision", "recall", "f1", "auc"})
      rows.back().push_back(fixed(own[name].number(), 3));
    rows.back().push_back(cat(own["support"].number()));
  }
  page.add(table_figure("Tags", {"tag", "precision", "recall", "F1", "AUC", "files"}, rows));

  const BySource files(outcome.test, outcome.scores);
  const std::vector<std::string> tags = output_names(outcome.test);
  std::vector<double> errors, badness;
  for (std::size_t i = 0; i < files.scores.size(); ++i) {
    errors.push_back(files.scores[i] - files.data.samples[i / tags.size()].y[i % tags.size()]);
    badness.push_back(std::abs(errors[i]) - tag_threshold);
  }
  Mistakes mistakes(outcome);
  for (const std::size_t i : worst(badness)) {
    mistakes.add(files.data.samples[i / tags.size()].source, i % tags.size(), errors[i],
                 {tags[i % tags.size()], errors[i] < 0 ? "missed" : "wrongly given",
                  fixed(files.scores[i], 3)});
  }
  if (mistakes.size() > 0)
    page.add(mistakes.figure("Worst mistakes", {"file", "tag", "mistake", "score"}));
}

/// `test` and `scores` are the outcome's, or those of its files.
void add_regression(Page& page, const Outcome& outcome, const Dataset& test,
                    const nn::Tensor& scores, std::size_t target) {
  const Json* names = test.features.is_null() ? nullptr : test.features.find("targets");
  const std::string name =
      names != nullptr ? names->strings().at(target) : cat("target ", target + 1);
  Series points;
  std::vector<double> errors, sizes;
  for (std::size_t i = 0; i < test.size(); ++i) {
    points.x.push_back(test.samples[i].y[target]);
    points.y.push_back(scores(i, target));
    errors.push_back(points.y[i] - points.x[i]);
    sizes.push_back(std::abs(errors[i]));
    if (test.size() <= 5000) points.hover.push_back(test.sources[test.samples[i].source].name);
  }
  Mistakes mistakes(outcome);
  for (const std::size_t i : worst(sizes)) {
    mistakes.add(test.samples[i].source, target, errors[i],
                 {short_number(points.x[i]), short_number(points.y[i]), short_number(errors[i])});
  }
  page.add(scatter_chart({"Predicted against true: " + name, {"true"}, {"predicted"}}, {points}));
  page.add(histogram({"Errors: " + name, {"predicted less true"}, {"samples"}}, {{"", errors}}));
  page.add(mistakes.figure("Worst mistakes: " + name, {"file", "true", "predicted", "error"}));
}

Figure table_of(std::string title, TextTable rows) {
  const std::vector<std::string> header = rows[0];
  rows.erase(rows.begin());
  return table_figure(std::move(title), header, rows);
}

void add_interval(Page& page, const Json& intervals) {
  std::vector<std::string> parts;
  for (const auto& [name, ends] : intervals.members()) {
    if (name != "groups") parts.push_back(cat(name, ' ', interval_text(ends)));
  }
  const std::string groups = counted(intervals["groups"].count(), "tested group");
  page.paragraph(parts.empty() ? cat("With ", groups, ", there is no interval.")
                               : cat("95% interval, from ", groups, ": ", join(parts, ", "), '.'));
}

void add_folds(Page& page, const Evaluation& evaluation) {
  const std::string figure = headline_figure(evaluation);
  if (evaluation.figures.find("folds") == nullptr || figure.empty()) return;
  std::vector<std::string> names;
  Group scores;
  for (const Json& fold : evaluation.figures["folds"].items()) {
    names.push_back(fold["fold"].string());
    scores.values.push_back(fold.find(figure) != nullptr ? fold[figure].number() : NAN);
  }
  page.heading("Folds");
  page.add(bar_chart({"Score of each fold", {"fold"}, {figure}}, names, {scores}));
  page.add(table_of("Each fold, by a model of the others", fold_table(evaluation)));
}

/// What it takes to train the model again.
void add_settings(Page& page, const Outcome& outcome) {
  const Json& record = outcome.record;
  if (record.is_null() || record.find("split") == nullptr) return;
  TextTable rows = {{"setting", "value"}, {"recipe", as_typed(record["recipe"])}};
  // Where only the folds were trained, no values were chosen for the whole.
  const Json* folds = outcome.evaluation ? outcome.evaluation->figures.find("folds") : nullptr;
  const Json* varied =
      folds != nullptr && outcome.search.is_null() ? folds->items()[0].find("chosen") : nullptr;
  for (const auto& [name, value] : record["settings"].members()) {
    if (value != Json("") && (varied == nullptr || varied->find(name) == nullptr))
      rows.push_back({name, as_typed(value)});
  }
  for (const char* name : {"search", "seed"}) {
    if (const Json* value = record.find(name)) rows.push_back({name, as_typed(*value)});
  }
  const bool has_folds = record["split"]["folds"].count() > 0;
  for (const auto& [name, value] : record["split"].members()) {
    if (value != Json("") && name != (has_folds ? "test-share" : "folds"))
      rows.push_back({name == "hash" ? "hash of the split" : name, as_typed(value)});
  }
  rows.push_back({"hash of the data", as_typed(record["data"]["hash"])});
  page.heading("Settings");
  page.add(table_of("Of the training", rows));
  if (outcome.search.is_null()) return;
  page.add(table_of("Search", search_table(outcome.search)),
           "Scored within the model's training data. The best of these is a flattering estimate.");
}

void add_scores(Page& page, const Outcome& outcome) {
  constexpr std::size_t most_targets = 4;
  const Evaluation& evaluation = *outcome.evaluation;
  page.heading("Scores");
  page.paragraph(headline(outcome));
  if (const Json* intervals = evaluation.figures.find("interval")) add_interval(page, *intervals);
  if (!outcome.leakage.empty()) page.paragraph(cat("Warning: ", outcome.leakage, '.'));
  if (evaluation.confusion.total() > 0) {
    page.add(confusion_chart(evaluation.confusion));
    page.add(classification_report(evaluation.confusion));
    add_mistakes(page, outcome, evaluation.verdicts);
  } else if (const Json* tags = evaluation.figures.find("tags")) {
    add_tags(page, outcome, *tags);
  } else if (evaluation.figures.find("rmse") != nullptr) {
    std::optional<BySource> files;
    if (task_of(outcome.test.features) == Task::numbers)
      files.emplace(outcome.test, outcome.scores);
    for (std::size_t target = 0; target < std::min(outcome.scores.columns(), most_targets);
         ++target) {
      add_regression(page, outcome, files ? files->data : outcome.test,
                     files ? files->scores : outcome.scores, target);
    }
  }
}

/// Nothing, if the field was never measured.
void add_curve(std::vector<Series>& curves, std::string name, const History& history,
               double Epoch::*field) {
  Series curve{std::move(name)};
  for (const Epoch& epoch : history.epochs) {
    if (std::isnan(epoch.*field)) continue;
    curve.x.push_back(&epoch - history.epochs.data() + 1);
    curve.y.push_back(epoch.*field);
  }
  if (!curve.x.empty()) curves.push_back(std::move(curve));
}

void add_curves(Page& page, std::span<const History> histories) {
  const History& last = histories.back();
  std::vector<Series> losses, accuracies, rates, all;
  add_curve(losses, "training", last, &Epoch::loss);
  add_curve(losses, "validation", last, &Epoch::validation_loss);
  add_curve(accuracies, "training", last, &Epoch::accuracy);
  add_curve(accuracies, "validation", last, &Epoch::validation_accuracy);
  add_curve(rates, "", last, &Epoch::learning_rate);
  for (std::size_t i = 0; i < histories.size(); ++i)
    add_curve(all, cat("fit ", i + 1), histories[i], &Epoch::loss);

  page.heading("Learning");
  page.add(line_chart({"Loss", {"epoch"}, {"loss"}}, losses),
           cat(histories.size() > 1 ? cat("The last of ", histories.size(), " fits. ") : "",
               "The weights of epoch ", last.best_epoch, " are kept."));
  if (!accuracies.empty()) page.add(line_chart({"Accuracy", {"epoch"}, {"accuracy"}}, accuracies));
  if (last.epochs.back().learning_rate < 0.9 * last.epochs.front().learning_rate) {
    page.add(line_chart({"Learning rate", {"epoch"}, {"rate"}}, rates));
  }
  if (all.size() > 1) page.add(line_chart({"Training loss of each fit", {"epoch"}, {"loss"}}, all));
}

}  // namespace

std::string without_score(const Outcome& outcome) {
  std::string text = "nothing was held out, so there is no score";
  if (!outcome.same_recordings) return text;
  return cat(text, "\nas a check, a model of each recording's start labels ",
             fixed(outcome.same_recordings->accuracy, 3), " of their last ",
             outcome.same_recordings->blocks,
             " blocks rightly;\nit may know only these recordings, so expect less on other music");
}

void add_outcome(Page& page, const Outcome& outcome, std::span<const History> histories,
                 const std::optional<Oversampling>& smote) {
  if (outcome.evaluation) {
    add_scores(page, outcome);
    add_folds(page, *outcome.evaluation);
  } else {
    for (const std::string& line : split(without_score(outcome), '\n')) page.paragraph(line);
  }
  add_settings(page, outcome);
  if (!histories.empty() && !histories.back().epochs.empty()) add_curves(page, histories);
  add_data(page, outcome, smote);
}

void add_unfamiliar(Page& page, const Recipe& recipe, const Outcome& outcome) {
  constexpr std::size_t most_rows = 100;
  TextRows rows;
  for (const Dataset* part : {&outcome.training, &outcome.test}) {
    for (const Dataset::Blank& blank : part->without_evidence) {
      rows.push_back({blank.name, part == &outcome.test ? "too little evidence: counted as wrong"
                                                        : "too little evidence: left out"});
    }
  }
  // After cross-validation, the model has learned from every file.
  if (outcome.model && !outcome.protocol.ends_with(" folds")) {
    const std::vector<Json> unfamiliar =
        explainer_of(recipe).unfamiliar_sources(*outcome.model, outcome.test);
    for (std::size_t source = 0; source < unfamiliar.size(); ++source) {
      if (unfamiliar[source] == Json(true))
        rows.push_back({outcome.test.sources[source].name, "unlike the training data"});
    }
  }
  if (rows.empty()) return;
  const std::string count =
      rows.size() > most_rows ? cat("The first ", most_rows, " of ", rows.size(), '.') : "";
  rows.resize(std::min(rows.size(), most_rows));
  page.heading("Unfamiliar files");
  page.add(table_figure("What the model could not judge, or judged with doubt", {"file", "why"},
                        rows, true),
           count);
}

}  // namespace neuma
