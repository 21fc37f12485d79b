#include <neuma/base/error.h>
#include <neuma/midi/order.h>
#include <neuma/midi/programs.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/tasks/melody/training.h>

#include <algorithm>

namespace neuma::melody {
namespace {

constexpr std::size_t groups = 5;

double share(std::size_t part, std::size_t whole) { return whole > 0 ? 1.0 * part / whole : 0; }

/// Each program starts with `prior` imaginary parts of the average rate, so that a rare one says
/// little. Examples whose index modulo `groups` is `left_out` are not counted.
ProgramRates program_rates(Examples examples, double prior, std::size_t left_out = groups) {
  std::array<std::size_t, 128> parts{}, melodies{};
  std::size_t all_parts = 0, all_melodies = 0;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Song& song = examples[i]->whole;
    for (std::size_t k = 0; k < song.is_melody.size() && i % groups != left_out; ++k) {
      const int program = song.measures.channels[k].program;
      ++parts[program];
      ++all_parts;
      melodies[program] += song.is_melody[k];
      all_melodies += song.is_melody[k];
    }
  }
  const double average = share(all_melodies, all_parts);
  ProgramRates rates;
  for (std::size_t p = 0; p < rates.size(); ++p) {
    const double rate =
        parts[p] == 0 ? average : (melodies[p] + prior * average) / (parts[p] + prior);
    rates[p] = static_cast<float>(100 * rate);
  }
  return rates;
}

/// The parts of many songs, one row each.
struct Rows {
  std::vector<float> values, weights;
  std::vector<int> labels;

  void add(Method method, const Song& song, const ProgramRates& rates, float weight) {
    const nn::Tensor x = inputs_of(method, song.measures, rates);
    values.insert(values.end(), x.begin(), x.end());
    labels.insert(labels.end(), song.is_melody.begin(), song.is_melody.end());
    weights.resize(labels.size(), weight);
  }

  nn::Tensor matrix() const {
    const auto melodies = std::count(labels.begin(), labels.end(), 1);
    if (melodies == 0 || melodies == std::ssize(labels)) {
      fail("training needs both melodies and other channels, found ", melodies, " and ",
           labels.size() - melodies);
    }
    return {{labels.size(), values.size() / labels.size()}, values};
  }
};

std::string padded(std::string text, std::size_t width) {
  return text.insert(0, width - std::min(width, text.size()), ' ');
}

template <class Value>
double median_of(std::vector<Channel> parts, Value Channel::*field) {
  midi::sort_by(parts,
                [&](const Channel& part) { return static_cast<std::int64_t>(part.*field * 1e6); });
  return (parts[(parts.size() - 1) / 2].*field + parts[parts.size() / 2].*field) / 2.0;
}

}  // namespace

Finder fit_lda(Examples examples) {
  const ProgramRates rates = program_rates(examples, 0);
  Rows rows;
  for (const Example* example : examples) rows.add(Method::lda, example->whole, rates, 1);
  const nn::Tensor x = rows.matrix();
  const nn::LdaOptions options{.class_weights = nn::balanced_class_weights(rows.labels, 2)};
  return {Method::lda, std::make_shared<nn::Lda>(nn::Lda::classifier(x, rows.labels, 2, options)),
          rates};
}

Finder fit_trees(Examples examples, std::size_t rounds, std::uint64_t seed) {
  // A song's own labels stay out of its program rates, or the trees would trust the rates too much.
  constexpr double prior = 10;
  Rows rows;
  for (std::size_t group = 0; group < groups; ++group) {
    const ProgramRates rates = program_rates(examples, prior, group);
    for (std::size_t i = group; i < examples.size(); i += groups) {
      rows.add(Method::trees, examples[i]->whole, rates, 1);
      rows.add(Method::trees, examples[i]->thinned, rates, 0.3F);
      rows.add(Method::trees, examples[i]->backing, rates, 0.6F);
    }
  }
  const nn::BoostingOptions options{.rounds = rounds,
                                    .rate = 0.05F,
                                    .most_leaves = 12,
                                    .most_depth = 6,
                                    .l2 = 5,
                                    .row_share = 0.7F,
                                    .feature_share = 0.15F,
                                    .row_weights = rows.weights,
                                    .seed = seed};
  auto trees = std::make_shared<nn::Trees>(
      nn::Trees::boosted_classifier(rows.matrix(), rows.labels, 2, options));
  return {Method::trees, std::move(trees), program_rates(examples, prior)};
}

void Results::add(const Finder& finder, Examples examples) {
  for (const Example* example : examples) {
    const Song& song = example->whole;
    const Ranking ranking = finder.rank(song.measures);
    const bool found = ranking.chosen && song.has_melody_in(*ranking.melody());
    ++files_;
    right_ += found || (!ranking.chosen && !song.has_melody());
    with_melody_ += song.has_melody();
    missed_ += song.has_melody() && !found;
    false_picks_ += ranking.chosen && !found;
    for (const Candidate& candidate : ranking.candidates) {
      ++channels_[song.has_melody_in(candidate) ? 1 : 0][candidate.score > 0.5F ? 1 : 0];
    }
    if (example->backing.is_melody.empty()) continue;
    ++backings_;
    backings_known_ += !finder.rank(example->backing.measures).chosen;
  }
}

double Results::top1() const { return share(right_, files_); }

Json Results::summary() const {
  const auto& n = channels_;
  const std::size_t others = n[0][0] + n[0][1], melodies = n[1][0] + n[1][1];
  return Json::object({
      {"top1", top1()},
      {"files", files_},
      {"miss_rate", share(missed_, with_melody_)},
      {"wrong_rate", share(false_picks_, files_)},
      {"false_positive_rate", share(false_picks_, others)},
      {"none_for_backing", share(backings_known_, backings_)},
      {"channels", others + melodies},
      {"accuracy", share(n[0][0] + n[1][1], others + melodies)},
      {"balanced_accuracy", (share(n[0][0], others) + share(n[1][1], melodies)) / 2},
      {"precision", share(n[1][1], n[0][1] + n[1][1])},
      {"recall", share(n[1][1], melodies)},
      {"other_precision", share(n[0][0], n[0][0] + n[1][0])},
      {"other_recall", share(n[0][0], others)},
  });
}

std::string Results::text() const {
  const Json all = summary();
  const auto at = [&](const char* key) { return fixed(all[key].number(), 3); };
  return cat("Each of ", counted(all["channels"].count(), "channel"), " by itself:\n",
             "  accuracy ", at("accuracy"), ", balanced ", at("balanced_accuracy"), "\n",
             "  melody: precision ", at("precision"), ", recall ", at("recall"), "\n",
             "  other:  precision ", at("other_precision"), ", recall ", at("other_recall"), "\n",
             "One answer for each of ", counted(files_, "file"), ":\n", "  top1 ", at("top1"),
             ", melody missed ", at("miss_rate"), "\n", "  false positives: ", at("wrong_rate"),
             " of the files, ", at("false_positive_rate"), " of the other channels\n",
             "  \"none\" once the melody is taken out: ", at("none_for_backing"), "\n");
}

Json coefficients_of(const Finder& lda) {
  const auto* model = dynamic_cast<const nn::Lda*>(&lda.predictor());
  if (model == nullptr) fail("only a discriminant has coefficients");
  Json result = Json::object({{"constant", model->intercepts()[1] - model->intercepts()[0]}});
  for (std::size_t i = 0; i < std::size(lda_feature_names); ++i) {
    result.set(lda_feature_names[i], model->coefficients()(1, i) - model->coefficients()(0, i));
  }
  return result;
}

Json medians_by_program(Examples examples) {
  std::vector<std::array<std::vector<Channel>, 2>> parts(128);
  for (const Example* example : examples) {
    for (const Channel& part : example->whole.measures.channels) {
      parts[part.program][example->whole.has_melody_in(part) ? 1 : 0].push_back(part);
    }
  }
  Json rows = Json::array();
  for (int program = 0; program < 128; ++program) {
    for (const int melody : {1, 0}) {
      const std::vector<Channel>& alike = parts[program][melody];
      if (alike.empty()) continue;
      rows.push(Json::object({{"program", program},
                              {"melody", melody == 1},
                              {"parts", alike.size()},
                              {"pavg", median_of(alike, &Channel::pavg)},
                              {"rpat", median_of(alike, &Channel::rpat)},
                              {"zeros", median_of(alike, &Channel::zeros)},
                              {"steps", median_of(alike, &Channel::steps)},
                              {"jumps", median_of(alike, &Channel::jumps)}}));
    }
  }
  return rows;
}

std::string describe_lda(const Finder& lda, Examples examples, std::size_t programs) {
  std::string text = "Discriminant:\n";
  const Json coefficients = coefficients_of(lda);
  for (const auto& [name, value] : coefficients.members()) {
    text += cat(padded(name, 10), padded(fixed(value.number(), 5), 10), '\n');
  }

  const Json medians = medians_by_program(examples);
  std::array<std::int64_t, 128> minus_melodies{};
  for (const Json& row : medians.items()) {
    if (row["melody"].boolean()) minus_melodies[row["program"].count()] -= row["parts"].count();
  }
  constexpr const char* columns[] = {"parts", "pavg", "rpat", "zeros", "steps", "jumps"};
  text += "Medians of the programs that play the most melodies:\n  melody";
  for (const char* column : columns) text += padded(column, 7);
  text += "  program\n";
  for (const std::uint32_t program : midi::rising_order(minus_melodies)) {
    if (programs-- == 0 || minus_melodies[program] == 0) break;
    for (const Json& row : medians.items()) {
      if (row["program"].count() != program) continue;
      text += padded(row["melody"].boolean() ? "yes" : "no", 8);
      for (const char* column : columns) text += padded(fixed(row[column].number(), 0), 7);
      text += cat("  ", program, ' ', midi::program_name(program), '\n');
    }
  }
  return text;
}

}  // namespace neuma::melody
