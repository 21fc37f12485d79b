#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/explain/explanation.h>
#include <neuma/train/importance.h>
#include <neuma/train/prepare.h>
#include <neuma/train/task.h>

#include <algorithm>
#include <cmath>

namespace neuma::explain {
namespace {

constexpr std::size_t most_background = 32;
constexpr std::size_t most_samples = 10'000'000;  // A float holds their numbers exactly.

bool sums_evidence(const nn::ModelFile& model) {
  return subject_of(model) == Explainer::Subject::evidence;
}

nn::Tensor scores_from_evidence(const nn::Tensor& terms, std::size_t labels) {
  nn::Tensor scores({terms.rows(), labels});
  for (std::size_t i = 0; i < terms.rows(); ++i) {
    for (std::size_t k = 0; k < terms.columns(); ++k) scores(i, k % labels) += terms(i, k);
    nn::to_probabilities(scores.row(i));
  }
  return scores;
}

/// Scores samples that are pieced together from others. A row of picks holds, for each feature, the
/// number of the donor that supplies it. Shuffling or hiding one pick then moves a whole feature,
/// however many values it has.
class Mixer {
 public:
  Mixer(const nn::ModelFile& model, const train::Dataset& data, const Run& run)
      : model_(model), run_{run.settings} {
    blank_.shape = data.shape;
    blank_.labels = data.labels;
    blank_.features = data.features;
    blank_.add_source("", "");
    for (const train::Sample& sample : data.samples) weight_ = std::max(weight_, sample.weight);
    for (const std::string& column : data.columns) {
      if (names.empty() || names.back() != column) names.push_back(column);
      feature_of.push_back(names.size() - 1);
    }
    if (feature_of.size() != data.shape.back()) {
      fail("the model names ", counted(feature_of.size(), "channel"), " but has ",
           data.shape.back());
    }
  }

  /// Makes the samples donors, and returns the picks that stand for them.
  nn::Tensor enlist(const LazyVector<train::Sample>& samples) {
    nn::Tensor picks({samples.size(), names.size()});
    for (std::size_t i = 0; i < samples.size(); ++i) {
      std::fill_n(picks.row(i).data(), names.size(), donors_.size());
      donors_.push_back(samples[i].x.data());
    }
    return picks;
  }

  nn::Tensor score(const nn::Tensor& picks) const {
    train::Dataset mixed = blank_;
    nn::Tensor values(blank_.shape.batched(picks.rows()));
    for (std::size_t i = 0; i < picks.rows(); ++i) {
      for (std::size_t step = 0; step < values.columns(); step += feature_of.size()) {
        for (std::size_t c = 0; c < feature_of.size(); ++c) {
          values(i, step + c) =
              donors_[static_cast<std::size_t>(picks(i, feature_of[c]))][step + c];
        }
      }
      mixed.samples.push_back({.x = values.row(i), .weight = weight_});
    }
    if (mixed.features.is_null()) return train::score(*model_.parts().at(0).predictor, mixed);
    if (sums_evidence(model_)) return scores_from_evidence(values, mixed.labels.size());
    return recipe_of(model_).score(model_, mixed, run_);
  }

  /// [rows, features] from rows of channels: the sum of each feature's values, or their mean.
  nn::Tensor pool(std::span<const float> values, std::size_t rows, bool mean) const {
    const std::size_t each = values.size() / rows;
    std::vector<float> counts(names.size());
    for (std::size_t k = 0; k < each; ++k) ++counts[feature_of[k % feature_of.size()]];
    nn::Tensor pooled({rows, names.size()});
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t feature = feature_of[i % feature_of.size()];
      pooled(i / each, feature) += values[i] / (mean ? counts[feature] : 1);
    }
    return pooled;
  }

  std::vector<std::string> names;
  std::vector<std::size_t> feature_of;  // For each channel.

 private:
  const nn::ModelFile& model_;
  Run run_;
  train::Dataset blank_;
  float weight_ = 0;  // Of every mixed sample: a recipe may be less sure of a short one.
  std::vector<const float*> donors_;
};

/// Null unless the model is just trees on the data's own rows.
const nn::Trees* trees_of(const nn::ModelFile& model, const train::Dataset& data) {
  if (model.parts().size() != 1) return nullptr;
  const auto* trees = dynamic_cast<const nn::Trees*>(model.parts()[0].predictor.get());
  return trees != nullptr && trees->input_shape() == data.shape ? trees : nullptr;
}

/// Each row's negative, and then the row: the log odds of both classes from those of the second.
nn::Tensor both_ways(std::span<const float> values, std::size_t width) {
  nn::Tensor both({values.size() / width, 2 * width});
  for (std::size_t i = 0; i < values.size(); ++i) {
    both(i / width, i % width) = 0 - values[i];
    both(i / width, width + i % width) = values[i];
  }
  return both;
}

void explain_trees(const nn::Trees& trees, const train::Dataset& data, const Mixer& mixer,
                   Explanation& result) {
  const nn::Tensor x = train::scaled_inputs(data, trees.scaler);
  result.exact = true;
  result.method = "exact for trees";
  result.scores = trees.sums(x);
  result.shap = train::tree_shap(trees, x);
  result.shap.values = mixer.pool(result.shap.values, result.scores.size(), false);
  const nn::Tensor gini = mixer.pool(trees.importance(), 1, false);
  result.gini.assign(gini.begin(), gini.end());
  if (trees.link() != nn::Trees::Link::identity) result.unit = "log odds";
  if (trees.link() != nn::Trees::Link::logistic) return;
  result.scores = both_ways(result.scores, 1);
  result.shap = {both_ways(result.shap.values, mixer.names.size()),
                 {-result.shap.base[0], result.shap.base[0]}};
}

/// What hidden features are drawn from, with a word on it in `method`.
train::Dataset background_for(const nn::ModelFile& model, const train::Dataset& data,
                              const Options& options, std::uint64_t seed, std::string& method) {
  const std::vector<float> zeros(data.shape.back());
  const std::vector<float>& mean =
      sums_evidence(model) ? zeros : model.parts().at(0).predictor->scaler.mean;
  if (options.background == nullptr && mean.size() == data.shape.back()) {
    std::vector<float> values(data.shape.elements());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = mean[i % mean.size()];
    train::Dataset average;
    average.samples.push_back({.x = average.keep(std::move(values))});
    method = cat("sampled against ", sums_evidence(model) ? "even chances"
                                     : mean == zeros      ? "a row of zeros"
                                                          : "the mean of the training data");
    return average;
  }
  if (options.background == nullptr && data.sources.size() < 2) {
    fail(
        "the model does not record its training data's mean: give `background`, with files to "
        "compare this one with");
  }
  const train::Dataset& all = options.background != nullptr ? *options.background : data;
  if (all.size() == 0) fail("no file of the background could be read");
  std::vector<std::size_t> chosen = Random(seed).permutation(all.size());
  chosen.resize(std::min(all.size(), most_background));
  method = cat("sampled against ", counted(chosen.size(), "sample"), " of the ",
               options.background != nullptr ? "background" : "inputs");
  return all.subset(chosen);
}

/// About how many samples to score in all: fewer where each is large.
std::size_t budget_for(const train::Dataset& data) {
  return std::min<std::size_t>(100'000, 100'000'000 / data.shape.elements());
}

/// Nothing unless the data holds answers that differ.
std::vector<float> shuffle_features(const Mixer& mixer, const nn::Tensor& picks,
                                    const train::Dataset& data, bool regression,
                                    std::uint64_t seed) {
  std::vector<std::size_t> known;
  bool differ = false;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const train::Sample& sample = data.samples[i];
    if (regression ? sample.y.empty() : sample.label == train::no_label) continue;
    known.push_back(i);
    const train::Sample& first = data.samples[known[0]];
    differ = differ || (regression ? sample.y[0] != first.y[0] : sample.label != first.label);
  }
  if (!differ) return {};
  const train::Dataset answered = data.subset(known);
  const auto quality = [&](const nn::Tensor& shuffled) {
    const char* figure = !regression                                          ? "accuracy"
                         : train::task_of(data.features) == train::Task::tags ? "auc"
                                                                              : "r2";
    return train::evaluate(answered, mixer.score(shuffled))[figure];
  };
  const std::size_t repeats = std::clamp<std::size_t>(budget_for(data) / 20 / known.size(), 1, 10);
  return train::permutation_importance(quality, picks.select(known), repeats, seed);
}

/// The weighted mean of each file's rows, of which each sample has one.
nn::Tensor by_file(std::span<const float> rows, const std::vector<std::size_t>& file_of,
                   const LazyVector<train::Sample>& samples) {
  nn::Tensor means({file_of.back() + 1, rows.size() / file_of.size()});
  std::vector<float> counts(means.rows());
  for (std::size_t i = 0; i < file_of.size(); ++i) counts[file_of[i]] += samples[i].weight;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t file = file_of[i / means.columns()];
    means(file, i % means.columns()) +=
        rows[i] / (counts[file] / samples[i / means.columns()].weight);
  }
  return means;
}

void gather_files(const train::Dataset& data, std::span<const Json> unfamiliar,
                  Explanation& result) {
  std::vector<std::size_t> file_of;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const std::size_t source = data.samples[i].source;
    if (i == 0 || source != data.samples[i - 1].source) {
      result.files.push_back(data.sources[source].path);
      result.unfamiliar.push_back(unfamiliar[source]);
    }
    file_of.push_back(result.files.size() - 1);
  }
  for (nn::Tensor* rows : {&result.inputs, &result.scores, &result.shap.values})
    *rows = by_file(*rows, file_of, data.samples);
  result.shap.values.reshape({result.files.size(), result.outputs.size(), result.features.size()});
}

/// The samples of the inputs whose names end in `ending`.
train::Dataset named(const train::Dataset& data, std::string_view ending) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (data.sources[data.samples[i].source].path.ends_with(ending)) chosen.push_back(i);
  }
  if (chosen.empty()) {
    fail("no input's name ends in \"", ending, "\"; the first is \"", data.sources[0].path, '"');
  }
  return data.subset(chosen);
}

}  // namespace

Explanation explain(const nn::ModelFile& model, const train::Dataset& all, const Run& run,
                    const Options& options) {
  Explanation result;
  for (const train::Dataset::Blank& blank : all.without_evidence) {
    if (blank.path.ends_with(options.only)) result.without_evidence.push_back(blank.path);
  }
  const auto is_named = [&](auto& source) { return source.path.ends_with(options.only); };
  if (!result.without_evidence.empty() && std::ranges::none_of(all.sources, is_named)) {
    result.outputs = all.labels;
    return result;
  }
  if (all.size() == 0 || all.size() > most_samples) {
    fail("expected from 1 to ", most_samples, " samples to explain, found ", all.size());
  }
  const train::Dataset data = named(all, options.only);
  Mixer mixer(model, data, run);
  result.features = mixer.names;
  result.grouped = mixer.names.size() < data.columns.size();
  result.regression = data.labels.empty();
  result.outputs = result.regression ? model.info["targets"].strings() : data.labels;
  const bool has_tags = train::task_of(data.features) == train::Task::tags;
  result.unit = result.regression && !has_tags ? "value" : "probability";
  result.inputs = mixer.pool(data.inputs(), data.size(), true);

  const nn::Tensor picks = mixer.enlist(data.samples);
  const nn::Trees* trees = trees_of(model, data);
  if (trees != nullptr && options.background == nullptr) {
    explain_trees(*trees, data, mixer, result);
  } else {
    const train::Dataset background =
        background_for(model, all, options, run.seed(), result.method);
    const std::size_t orders =
        options.orders > 0 ? options.orders
                           : std::clamp<std::size_t>(budget_for(data) / picks.size(), 4, 128);
    const auto score = [&](const nn::Tensor& rows) { return mixer.score(rows); };
    result.scores = score(picks);
    result.shap =
        train::sampled_shap(score, picks, mixer.enlist(background.samples), orders, run.seed());
  }
  result.permutation = shuffle_features(mixer, picks, data, result.regression, run.seed());
  const Explainer& explainer = explainer_of(recipe_of(model));
  gather_files(data,
               sums_evidence(model) ? std::vector<Json>(data.sources.size())
                                    : explainer.unfamiliar_sources(model, data),
               result);
  explainer.amend(model, run, result);
  return result;
}

std::vector<float> Explanation::mean_sizes(std::size_t output) const {
  std::vector<float> sizes(features.size());
  for (std::size_t file = 0; file < files.size(); ++file) {
    for (std::size_t j = 0; j < sizes.size(); ++j)
      sizes[j] += std::abs(shap_of(file, output)[j]) / files.size();
  }
  return sizes;
}

std::vector<float> Explanation::mean_sizes() const {
  std::vector<float> sizes(features.size());
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const std::vector<float> own = mean_sizes(output);
    for (std::size_t j = 0; j < sizes.size(); ++j) sizes[j] += own[j] / outputs.size();
  }
  return sizes;
}

}  // namespace neuma::explain
