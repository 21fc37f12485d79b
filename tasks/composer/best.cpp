// Our own model: ridge classification of a piece's patterns of pitch.
//
// It trains on passages as well as on whole pieces. A short piece has few patterns, and from whole
// pieces alone a model learns that whatever is short is by whoever wrote most short ones.
#include <neuma/base/threads.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/tasks/composer/evidence.h>
#include <neuma/tasks/composer/familiarity.h>
#include <neuma/tasks/composer/material.h>
#include <neuma/tasks/composer/patterns.h>
#include <neuma/tasks/composer/piece_recipe.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/train/prepare.h>

#include <algorithm>

namespace neuma::composer {
namespace {

constexpr std::size_t passage_events = 200, most_passages = 8;

/// Evenly spread, and overlapping by at most about half. None for a piece no longer than one.
std::vector<nn::SparseRow> passages_of(std::span<const Event> events) {
  std::vector<nn::SparseRow> rows;
  if (events.size() <= passage_events) return rows;
  const std::size_t count = std::min(most_passages, (2 * events.size() - 1) / passage_events + 1);
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t first = (events.size() - passage_events) * n / (count - 1);
    rows.push_back(patterns_of(events.subspan(first, passage_events)));
  }
  return rows;
}

/// The whole pieces come first. Every composer weighs the same, and a piece's passages together as
/// much as the piece.
struct TrainingRows {
  std::vector<nn::SparseRow> rows;
  std::vector<int> labels;
  std::vector<float> weights;
  std::vector<std::size_t> lengths;  // The events of each whole piece.

  explicit TrainingRows(const train::Dataset& data)
      : rows(data.size()), labels(data.classes()), lengths(data.size()) {
    std::vector<std::vector<nn::SparseRow>> passages(data.size());
    parallel_job(data.size(), [&](std::size_t i) {
      const std::vector<Event> events = events_of(data.samples[i].x);
      rows[i] = patterns_of(events);
      lengths[i] = events.size();
      passages[i] = passages_of(events);
    });
    const std::vector<float> class_weights = train::balanced_weights(data);
    for (const int label : labels) weights.push_back(class_weights[label]);
    for (std::size_t i = 0; i < data.size(); ++i) {
      for (nn::SparseRow& passage : passages[i]) {
        rows.push_back(std::move(passage));
        labels.push_back(data.samples[i].label);
        weights.push_back(weights[i] / static_cast<float>(passages[i].size()));
      }
    }
  }
};

class BestRecipe : public PieceRecipe {
 public:
  std::string_view name() const override { return "composer"; }
  std::string_view summary() const override {
    return "our best for composers: patterns of pitch in a MIDI file, and a linear model";
  }
  std::vector<Setting> settings() const override {
    return {Setting::real("penalty", 0.1, "how strongly the weights are drawn to zero", 1e-3, 1e3)};
  }
  Json features(const Settings& settings) const override {
    Json all = PieceRecipe::features(settings);
    all.set("relative", true);
    return all;
  }
  nn::Shape shape(const Json& /*features*/) const override {
    return {nn::any_length, note_columns};
  }
  std::vector<float> describe_piece(const midi::Score& score, const Json& features) const override {
    const Json* relative = features.find("relative");
    return note_table(
        score, relative != nullptr && relative->boolean() ? Reading::relative : Reading::absolute);
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const TrainingRows all(training);
    nn::ModelFile model;
    model.add("ridge", nn::SparseRidge::classifier(
                           all.rows, pattern_columns, all.labels, training.labels.size(),
                           {.penalty = static_cast<float>(run.settings.real("penalty")),
                            .row_weights = all.weights,
                            .seed = run.seed()}));
    learn_familiarity(std::span(all.rows).first(training.size()), all.lengths, model.extras);
    return model;
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    std::vector<nn::SparseRow> rows(data.size());
    parallel_job(data.size(),
                 [&](std::size_t i) { rows[i] = patterns_of(events_of(data.samples[i].x)); });
    return model.part_as<nn::SparseRidge>("ridge").predict(rows);
  }

  Json is_unfamiliar(const nn::ModelFile& model, Samples file) const override {
    const std::vector<Event> events = events_of(file[0]);
    return material_of(events) < scant_material ||
           composer::is_unfamiliar(patterns_of(events), events.size(), model.extras);
  }
  Subject subject() const override { return Subject::evidence; }
  void name_features(const nn::ModelFile& model, train::Dataset& data) const override {
    to_evidence(model, data);
  }
};

}  // namespace

const Recipe& best_recipe() {
  static const BestRecipe recipe;
  return recipe;
}

}  // namespace neuma::composer
