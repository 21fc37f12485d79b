#include <neuma/base/error.h>
#include <neuma/base/ranking.h>
#include <neuma/base/ratio.h>
#include <neuma/midi/programs.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tasks/melody/training.h>

#include <algorithm>

namespace neuma::melody {
namespace {

constexpr std::size_t rate_folds = 5;

int program_of(const train::Sample& part) { return static_cast<int>(part.x[column::program]); }

/// Each program starts with `prior` imaginary parts of the average rate, so that a rare one says
/// little. Pieces whose number modulo `rate_folds` is `left_out` are not counted.
ProgramRates program_rates(const train::Dataset& data, double prior,
                           std::size_t left_out = rate_folds) {
  std::array<std::size_t, 128> parts{}, melodies{};
  std::size_t all_parts = 0, all_melodies = 0;
  for (const train::Sample& part : data.samples) {
    if (part.augmented || part.source % rate_folds == left_out) continue;
    ++parts[program_of(part)];
    ++all_parts;
    melodies[program_of(part)] += part.label;
    all_melodies += part.label;
  }
  const double average = ratio(all_melodies, all_parts);
  ProgramRates rates;
  for (std::size_t p = 0; p < rates.size(); ++p) {
    const double rate =
        parts[p] == 0 ? average : (melodies[p] + prior * average) / (parts[p] + prior);
    rates[p] = static_cast<float>(100 * rate);
  }
  return rates;
}

/// A model's inputs for the parts of many songs.
struct Rows {
  std::vector<float> values, weights;
  std::vector<int> labels;

  void add(Method method, const Song& song, const ProgramRates& rates) {
    constexpr float weight_by_version[] = {1, 0.2F, 0.3F, 0.05F};
    const nn::Tensor x = inputs_of(method, scale_for(method), song.features, rates);
    values.insert(values.end(), x.begin(), x.end());
    labels.insert(labels.end(), song.labels.begin(), song.labels.end());
    weights.resize(labels.size(), weight_by_version[static_cast<int>(song.version)]);
  }

  nn::Tensor matrix() const {
    if (labels.empty()) fail("there are no songs to train on");
    return {{labels.size(), values.size() / labels.size()}, values};
  }
};

double median_of(std::span<const train::Sample> parts, std::size_t feature) {
  std::vector<double> values;
  for (const train::Sample& part : parts) values.push_back(part.x[feature]);
  return quantile(sorted(std::move(values)), 0.5);
}

std::string text_of(const Json& figures) {
  const auto at = [&](const char* key) { return fixed(figures[key].number(), 3); };
  std::string text =
      cat("Each of ", counted(figures["channels"].count(), "channel"), " by itself:\n");
  text += cat("  accuracy ", at("accuracy"), ", balanced ", at("balanced_accuracy"), '\n');
  text += cat("  melody: precision ", at("precision"), ", recall ", at("recall"), '\n');
  text += cat("  other:  precision ", at("other_precision"), ", recall ", at("other_recall"), '\n');
  text += cat("One answer for each of ", counted(figures["files"].count(), "file"), ":\n");
  text += cat("  top1 ", at("top1"), ", melody missed ", at("miss_rate"), '\n');
  return text + cat("  false positives: ", at("wrong_rate"), " of the files, ",
                    at("false_positive_rate"), " of the other channels\n");
}

}  // namespace

Finder fit_lda(const train::Dataset& data) {
  const ProgramRates rates = program_rates(data, 0);
  Rows rows;
  for (const Song& song : songs_in(data)) rows.add(Method::lda, song, rates);
  const nn::Tensor x = rows.matrix();
  const nn::LdaOptions options{.class_weights = nn::balanced_class_weights(rows.labels, 2)};
  return {Method::lda, std::make_shared<nn::Lda>(nn::Lda::classifier(x, rows.labels, 2, options)),
          rates};
}

Finder fit_trees(const train::Dataset& data, std::size_t rounds, std::uint64_t seed) {
  // Out-of-fold target encoding: a song's own labels stay out of its program rates, or the trees
  // would trust the rates too much.
  constexpr double prior = 10;
  std::array<ProgramRates, rate_folds> rates{};
  for (std::size_t fold = 0; fold < rate_folds; ++fold)
    rates[fold] = program_rates(data, prior, fold);
  Rows rows;
  for (const Song& song : songs_in(data))
    rows.add(Method::trees, song, rates[song.source % rate_folds]);
  const nn::BoostingOptions options{.rounds = rounds,
                                    .rate = 0.05F,
                                    .most_leaves = 16,
                                    .most_depth = 6,
                                    .l2 = 5,
                                    .row_share = 0.7F,
                                    .feature_share = 0.15F,
                                    .row_weights = rows.weights,
                                    .seed = seed};
  const nn::Trees trees = nn::Trees::boosted_classifier(rows.matrix(), rows.labels, 2, options);
  return {Method::trees, std::make_shared<nn::Trees>(trees), program_rates(data, prior)};
}

nn::Tensor score_parts(const Finder& finder, const train::Dataset& data) {
  nn::Tensor result({data.size(), 3});
  std::size_t row = 0;
  for (const Song& song : songs_in(data)) {
    const std::vector<float> scores = finder.scores(song.features);
    if (const auto choice = finder.choose(song.features, scores)) result(row + *choice, 2) = 1;
    for (const float score : scores) {
      result(row, 0) = 1 - score;
      result(row++, 1) = score;
    }
  }
  return result;
}

train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores) {
  std::size_t n[2][2] = {};  // Parts, by [is a melody][is called one].
  std::size_t files = 0, with_melody = 0, found = 0, wrong = 0, rightly_none = 0, row = 0;
  for (const Song& song : songs_in(data)) {
    int chosen_label = train::no_label;
    for (const int label : song.labels) {
      ++n[label][scores(row, 1) >= 0.5F ? 1 : 0];
      if (scores(row++, 2) == 1) chosen_label = label;
    }
    const bool has_melody = std::count(song.labels.begin(), song.labels.end(), 1) > 0;
    ++files;
    with_melody += has_melody;
    found += chosen_label == 1;
    wrong += chosen_label == 0;
    rightly_none += chosen_label == train::no_label && !has_melody;
  }
  const std::size_t others = n[0][0] + n[0][1], melodies = n[1][0] + n[1][1];
  const Json figures = Json::object({
      {"top1", ratio(found + rightly_none, files)},
      {"files", files},
      {"miss_rate", ratio(with_melody - found, with_melody)},
      {"wrong_rate", ratio(wrong, files)},
      {"false_positive_rate", ratio(wrong, others)},
      {"channels", others + melodies},
      {"accuracy", ratio(n[0][0] + n[1][1], others + melodies)},
      {"balanced_accuracy", (ratio(n[0][0], others) + ratio(n[1][1], melodies)) / 2},
      {"precision", ratio(n[1][1], n[0][1] + n[1][1])},
      {"recall", ratio(n[1][1], melodies)},
      {"other_precision", ratio(n[0][0], n[0][0] + n[1][0])},
      {"other_recall", ratio(n[0][0], others)},
  });
  return {.figures = figures, .text = text_of(figures)};
}

Exhibit coefficients_of(const Finder& lda) {
  const auto* model = dynamic_cast<const nn::Lda*>(&lda.predictor());
  if (model == nullptr ||
      model->coefficients().shape() != nn::Shape{2, std::size(lda_feature_names)}) {
    fail("the model is not a discriminant of six features");
  }
  Exhibit exhibit{Json::object(), "Discriminant:\n"};
  const auto add = [&](const char* name, float value) {
    exhibit.json.set(name, value);
    exhibit.text += cat(pad_left(name, 10), pad_left(fixed(value, 5), 10), '\n');
  };
  add("constant", model->intercepts()[1] - model->intercepts()[0]);
  for (std::size_t i = 0; i < std::size(lda_feature_names); ++i) {
    add(lda_feature_names[i], model->coefficients()(1, i) - model->coefficients()(0, i));
  }
  return exhibit;
}

Exhibit medians_by_program(const train::Dataset& data) {
  std::vector<std::array<std::vector<train::Sample>, 2>> parts(128);
  std::array<double, 128> melodies{};
  for (const train::Sample& part : data.samples) {
    if (part.augmented) continue;
    parts[program_of(part)][part.label].push_back(part);
    melodies[program_of(part)] += part.label;
  }
  Exhibit exhibit{Json::array(),
                  "Medians of the programs that play the most melodies:\n"
                  "  melody  parts   rpat  zeros  steps  jumps   pavg  program\n"};
  std::size_t place = 0;
  for (const int program : largest_first(melodies)) {
    const bool shown = place++ < 10 && melodies[program] > 0;
    for (const int label : {1, 0}) {
      const std::vector<train::Sample>& alike = parts[program][label];
      if (alike.empty()) continue;
      Json row =
          Json::object({{"program", program}, {"melody", label == 1}, {"parts", alike.size()}});
      std::string line = pad_left(label == 1 ? "yes" : "no", 8) + pad_left(cat(alike.size()), 7);
      for (std::size_t feature = column::rpat; feature <= column::pavg; ++feature) {
        const double median = median_of(alike, feature);
        row.set(data.columns[feature], median);
        line += pad_left(fixed(median, 0), 7);
      }
      exhibit.json.push(row);
      if (shown) exhibit.text += cat(line, "  ", program, ' ', midi::program_name(program), '\n');
    }
  }
  return exhibit;
}

}  // namespace neuma::melody
