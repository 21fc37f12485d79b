// Our own model: ridge classification of a piece's patterns of pitch.
//
// It trains on passages as well as on whole pieces. A short piece has few patterns, and from whole
// pieces alone a model learns that whatever is short is by whoever wrote most short ones.
//
// Given other composers' pieces, a second ridge learns to tell them from all the labels' (see
// train/open_set.h). The first never sees them, so they change no piece's best label.
#include <neuma/base/error.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/tasks/composer/evidence.h>
#include <neuma/tasks/composer/familiarity.h>
#include <neuma/tasks/composer/material.h>
#include <neuma/tasks/composer/patterns.h>
#include <neuma/tasks/composer/piece_recipe.h>
#include <neuma/tasks/composer/recipes.h>
#include <neuma/train/open_set.h>

#include <algorithm>
#include <set>

namespace neuma::composer {
namespace {

constexpr std::size_t passage_events = 200, most_passages = 8;
constexpr int fold_count = 5;
constexpr const char* marked_key = "unfamiliar_shares";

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

/// The rows of the whole pieces, and after them those of their passages.
class TrainingRows {
 public:
  TrainingRows(const train::Dataset& data, const Run& run)
      : rows_(data.size()), classes_(data.classes()), lengths_(data.size()), run_(run) {
    std::vector<std::vector<nn::SparseRow>> passages(data.size());
    parallel_job(data.size(), [&](std::size_t i) {
      const std::vector<Event> events = events_of(data.samples[i].x);
      rows_[i] = patterns_of(events);
      lengths_[i] = events.size();
      passages[i] = passages_of(events);
    });
    for (std::size_t i = 0; i < data.size(); ++i) origins_.push_back({i, 1});
    for (std::size_t i = 0; i < data.size(); ++i) {
      for (nn::SparseRow& passage : passages[i]) {
        rows_.push_back(std::move(passage));
        origins_.push_back({i, static_cast<float>(passages[i].size())});
      }
    }
  }

  std::span<const nn::SparseRow> pieces() const { return {rows_.data(), lengths_.size()}; }
  /// The events of each piece.
  std::span<const std::size_t> lengths() const { return lengths_; }

  /// Learns to give each piece its target, and leaves out those with `no_label`. Every composer
  /// weighs the same, as do the others together, and a piece's passages as much as the piece.
  nn::SparseRidge fit(std::span<const int> targets) {
    std::vector<int> used, labels;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] != train::no_label) used.push_back(classes_[i]);
    }
    const std::vector<float> class_weights =
        nn::balanced_class_weights(used, std::ranges::max(used) + 1);
    nn::SparseRidgeOptions options{.penalty = static_cast<float>(run_.settings.real("penalty")),
                                   .seed = run_.seed()};
    // The rows are most of the memory, so they are lent and not copied.
    std::vector<nn::SparseRow> lent;
    std::vector<std::size_t> places;
    for (std::size_t n = 0; n < rows_.size(); ++n) {
      const auto [piece, sharers] = origins_[n];
      if (targets[piece] == train::no_label) continue;
      places.push_back(n);
      lent.push_back(std::move(rows_[n]));
      labels.push_back(targets[piece]);
      options.row_weights.push_back(class_weights[classes_[piece]] / sharers);
    }
    nn::SparseRidge ridge = nn::SparseRidge::classifier(lent, pattern_columns, labels,
                                                        std::ranges::max(labels) + 1, options);
    for (std::size_t n = 0; n < lent.size(); ++n) rows_[places[n]] = std::move(lent[n]);
    return ridge;
  }

 private:
  struct Origin {
    std::size_t piece;
    float sharers;  // Of the piece's weight.
  };
  std::vector<nn::SparseRow> rows_;
  std::vector<Origin> origins_;
  std::vector<int> classes_;
  std::vector<std::size_t> lengths_;
  const Run& run_;
};

/// Both ridges, from the pieces outside one fold. The others are the data's last class.
nn::ModelFile fit_ridges(TrainingRows& rows, const train::Dataset& data, const train::Folds& folds,
                         int fold) {
  const int others = static_cast<int>(data.labels.size()) - 1;
  std::vector<int> composers, is_other;
  for (const train::Sample& sample : data.samples) {
    const bool is_used = folds[sample.source] != fold;
    composers.push_back(is_used && sample.label != others ? sample.label : train::no_label);
    is_other.push_back(is_used ? int{sample.label == others} : train::no_label);
  }
  nn::ModelFile model;
  model.add("ridge", rows.fit(composers));
  model.add("others", rows.fit(is_other));
  return model;
}

/// One for each composer, and one for the others.
std::vector<float> logits_of(const nn::ModelFile& model, const nn::SparseRow& piece) {
  const nn::Tensor own = model.part_as<nn::SparseRidge>("ridge").decisions({&piece, 1});
  const nn::Tensor other = model.part_as<nn::SparseRidge>("others").decisions({&piece, 1});
  std::vector<float> logits(own.begin(), own.end());
  logits.push_back(other[other.size() - 1]);
  return logits;
}

/// The same from a finished model. A ridge has no weights for patterns that it never saw, so a
/// piece that is made of those is one of the others, whatever the ridge says.
std::vector<float> guarded_logits(const nn::ModelFile& model, const nn::SparseRow& piece) {
  constexpr float certain = 20;
  std::vector<float> logits = logits_of(model, piece);
  if (is_rare(piece, model.extras)) logits.back() = certain;
  return logits;
}

/// Fewer groups than folds could set no limit.
void check_groups(const train::Dataset& data) {
  const std::vector<std::size_t> groups = data.groups();
  std::vector<std::set<std::size_t>> by_class(data.labels.size());
  for (const train::Sample& sample : data.samples)
    by_class[sample.label].insert(groups[sample.source]);
  for (std::size_t k = 0; k < by_class.size(); ++k) {
    if (by_class[k].size() >= fold_count) continue;
    fail("`others` needs ", fold_count, " files or sub-folders of each label to train on, and \"",
         data.labels[k], "\" has ", by_class[k].size(), "; with `group=file`, each file counts");
  }
}

/// Cross-validation gives the logits of pieces, and of whole other composers, that are new to it.
nn::ModelFile learn_with_others(const train::Dataset& training, const Run& run) {
  const train::Dataset data = train::with_others_as_class(training, run.settings.text("others"));
  const std::vector<int> classes = data.classes();
  check_groups(data);
  const train::Folds folds = train::make_folds(data, fold_count, run.seed());
  TrainingRows rows(data, run);
  nn::Tensor logits({data.size(), data.labels.size()});
  for (int fold = 0; fold < fold_count; ++fold) {
    const nn::ModelFile ridges = fit_ridges(rows, data, folds, fold);
    parallel_job(data.size(), [&](std::size_t i) {
      if (folds[data.samples[i].source] == fold)
        std::ranges::copy(logits_of(ridges, rows.pieces()[i]), logits.row(i).begin());
    });
  }
  nn::ModelFile model = fit_ridges(rows, data, folds, fold_count);
  const train::OpenSet open_set(logits, classes);
  open_set.store(model);
  std::vector<nn::SparseRow> own;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (training.samples[i].label != train::no_label) own.push_back(rows.pieces()[i]);
  }
  learn_rarity(own, 0.995, model.extras);

  std::vector<double> marked(data.labels.size());
  for (std::size_t i = 0; i < data.size(); ++i)
    marked[classes[i]] += open_set.is_other(logits.row(i)) ? 1 : 0;
  const std::vector<std::size_t> counts = data.counts();
  Json shares = Json::object();
  for (std::size_t k = 0; k < counts.size(); ++k)
    shares.set(data.labels[k], marked[k] / static_cast<double>(counts[k]));
  model.info.set(marked_key, shares);
  return model;
}

/// Leaves out the others that are copies of a label's piece, or lie in a folder with a label's
/// name.
void drop_false_others(train::Dataset& data, train::Monitor& monitor) {
  const std::vector<std::size_t> originals = data.find_copies(*data.fingerprints);
  std::vector<bool> is_labelled(originals.size());
  for (const train::Sample& sample : data.samples) {
    if (sample.label != train::no_label) is_labelled[originals[sample.source]] = true;
  }
  std::vector<std::string> dropped;
  std::erase_if(data.samples.edit(), [&](const train::Sample& sample) {
    if (sample.label != train::no_label) return false;
    const std::string name = data.sources[sample.source].name;
    bool is_false = is_labelled[originals[sample.source]];
    for (const std::string& folder : split(name, '/'))
      is_false = is_false || train::find_label(data.labels, folder) < data.labels.size();
    if (is_false) dropped.push_back(name);
    return is_false;
  });
  if (dropped.empty()) return;
  monitor.note(cat("left out of the others, as by one of the composers or a copy of their piece: ",
                   counted(dropped.size(), "file"), ", such as ", dropped[0]));
}

class BestRecipe : public PieceRecipe {
 public:
  std::string_view name() const override { return "composer"; }
  std::string_view summary() const override {
    return "our best for composers: patterns of pitch in a MIDI file, and a linear model";
  }
  std::vector<Setting> settings() const override {
    return {Setting::real("penalty", 0.1, "how strongly the weights are drawn to zero", 1e-3, 1e3),
            Setting::text("others", "LABEL",
                          "learn \"none of these\" from this label's files, by other composers")};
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

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    const std::string others = request.model == nullptr ? run.settings.text("others") : "";
    if (others.empty()) return PieceRecipe::load(request, run);
    if (others.find_first_of("/\\") != std::string::npos)
      fail("`others` takes a label, not a path: put ", others, ", or a link to it, in ",
           request.path);
    DataRequest wider = request;
    if (!wider.classes.empty()) wider.classes.push_back(others);
    train::Dataset data = PieceRecipe::load(wider, run);
    at_place(request.path, [&] { train::set_aside_as_others(data, others); });
    drop_false_others(data, *run.monitor);
    return data;
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    if (!run.settings.text("others").empty()) return learn_with_others(training, run);
    TrainingRows rows(training, run);
    nn::ModelFile model;
    model.add("ridge", rows.fit(training.classes()));
    learn_familiarity(rows.pieces(), rows.lengths(), model.extras);
    return model;
  }

  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    std::vector<nn::SparseRow> rows(data.size());
    parallel_job(data.size(),
                 [&](std::size_t i) { rows[i] = patterns_of(events_of(data.samples[i].x)); });
    if (!train::OpenSet::is_in(model)) return model.part_as<nn::SparseRidge>("ridge").predict(rows);
    const train::OpenSet open_set(model);
    nn::Tensor scores({rows.size(), model.info["labels"].items().size()});
    for (std::size_t i = 0; i < rows.size(); ++i)
      open_set.score(guarded_logits(model, rows[i]), scores.row(i));
    return scores;
  }

  Json is_unfamiliar(const nn::ModelFile& model, Samples file) const override {
    const std::vector<Event> events = events_of(file[0]);
    if (material_of(events) < scant_material) return true;
    const nn::SparseRow piece = patterns_of(events);
    return train::OpenSet::is_in(model)
               ? train::OpenSet(model).is_other(guarded_logits(model, piece))
               : composer::is_unfamiliar(piece, events.size(), model.extras);
  }
  std::string describe(const nn::ModelFile& model) const override {
    const Json* shares = model.info.find(marked_key);
    if (shares == nullptr) return "";
    std::vector<std::string> parts;
    for (const auto& [label, share] : shares->members())
      parts.push_back(cat(printable(label), ' ', fixed(100 * share.number(), 0), '%'));
    return cat("unfamiliar in cross-validation: ", join(parts, ", "), '\n');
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
