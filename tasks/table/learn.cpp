#include <neuma/nn/classic/lda.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/nn/description.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/precision.h>
#include <neuma/tasks/table/learn.h>
#include <neuma/train/fit.h>
#include <neuma/train/prepare.h>
#include <neuma/train/target_units.h>

#include <algorithm>
#include <cmath>

namespace neuma::table {
namespace {

struct LearnerSetting {
  std::string_view learners;  // Those that it applies to; empty for all.
  Setting setting;
};

constexpr LearnerSetting all_settings[] = {
    {"", Setting::choice("learner", "network|svm|sparse-svm|lda|forest|boosting", "what learns")},
    {"", Setting::choice("balance", "none|weights|smote",
                         "how to make small classes count as much as large ones")},
    {"network",
     Setting::text("layers", "TEXT",
                   "such as \"dense 64, relu, dense 3\"; the default has two hidden layers of 64")},
    {"network",
     Setting::count("epochs", 0, "the most passes over the data; 0 goes by its size", 0)},
    {"network",
     Setting::count("patience", 20,
                    "with 200 rows or more, stop after N epochs without progress; 0 never stops",
                    0)},
    {"network", Setting::count("batch", 32, "rows in a step")},
    {"network", Setting::real("rate", 0.003, "AdamW's learning rate", 1e-9, 10)},
    {"network", precision_setting},
    {"svm", Setting::choice("kernel", "rbf|linear", "the SVM's kernel")},
    {"svm or sparse-svm", Setting::real("cost", 1, "the SVM's C", 1e-9, 1e9)},
    {"svm", Setting::real("gamma", 0, "the RBF kernel's gamma; 0 is 1 / inputs", 0, 1e9)},
    {"forest or boosting", Setting::count("leaf-rows", 0,
                                          "the fewest rows in a leaf; 0 is 20 for boosting, and 1 "
                                          "for a forest unless its file would pass 1.5 GiB",
                                          0)},
    {"forest or boosting",
     Setting::count("trees", 100, "trees of a forest, or rounds of boosting", 1, 1e5)}};

nn::Graph graph_of(const nn::Shape& shape, const nn::Layers& layers) {
  return at_place("`layers`", [&] { return nn::Graph(shape, layers); });
}

std::size_t outputs_of(const nn::Graph& graph) {
  return graph.shape(graph.value_count() - 1).back();
}

/// About 30,000 steps, within 10 to 300 passes; but a tiny table needs more passes for 3,000 steps.
std::size_t usual_epochs(std::size_t rows, std::size_t batch) {
  const std::size_t steps = (rows + batch - 1) / batch;
  return std::max(std::clamp<std::size_t>(30000 / steps, 10, 300), 3000 / steps);
}

train::FitOptions fit_options(const train::Dataset& data, const Run& run) {
  constexpr std::size_t least_rows_to_validate = 200;
  const Settings& settings = run.settings;
  const std::size_t batch = settings.count("batch"), epochs = settings.count("epochs");
  return {.optimizer = nn::AdamW(settings.real("rate")),
          .epochs = epochs > 0 ? epochs : usual_epochs(data.size(), batch),
          .batch = batch,
          .seed = run.seed(),
          .schedule = {.kind = train::Schedule::Kind::cosine},
          .patience = data.size() >= least_rows_to_validate ? settings.count("patience") : 0,
          .smote = settings.text("balance") == "smote",
          .monitor = run.monitor,
          .precision = precision_of(settings)};
}

nn::Model learn_network(train::Dataset data, const Encoding& encoding,
                        const std::vector<float>& class_weights, const Run& run) {
  const bool classifies = !data.labels.empty();
  const std::size_t wanted = classifies ? data.labels.size() : data.samples[0].y.size();
  const std::string text = run.settings.text("layers");
  nn::Layers layers =
      nn::parse_layers(text.empty() ? cat("dense 64, relu, dense 64, relu, dense ", wanted) : text);
  const std::size_t outputs = outputs_of(graph_of(data.shape, layers));
  if (outputs != wanted && !(classifies && wanted == 2 && outputs == 1)) {
    fail("`layers` ends in ", counted(outputs, "output"), ", but the data has ",
         counted(wanted, classifies ? "class" : "target"), "; end it with \"dense ", wanted, '"');
  }
  train::FitOptions options = fit_options(data, run);
  options.class_weights = class_weights;
  const std::string last(layers.back()->kind());
  if (!classifies) {
    options.loss = nn::Mse();
  } else if (last == "sigmoid" || outputs == 1) {
    options.loss = nn::BinaryCrossEntropy();
    if (last != "sigmoid") layers.emplace_back(nn::Sigmoid());
  } else if (last != "softmax") {
    layers.emplace_back(nn::Softmax());
  }

  const bool embeds = layers.front()->kind() == "embedding";
  const bool scales_targets = !classifies && last == "dense";
  std::vector<float> scaled;
  const nn::Scaler targets =
      scales_targets ? train::standardise_targets(data, scaled) : nn::Scaler();
  nn::Model model(data.shape, layers, run.seed());
  if (!encoding.is_plain() && !embeds) model.scaler = encoding.scaler_for(data);
  train::fit(model, data, options);
  return scales_targets ? train::in_target_units(model, targets) : model;
}

/// Keeps zeros zero. Every column's other values get one size, at which a row's length is about 1.
/// A column that is hardly ever zero, as a measurement is, has no sparsity to lose, and is centred.
nn::Scaler sparse_scaler(const train::Dataset& data) {
  const std::size_t width = data.shape.back();
  std::vector<double> squares(width), counts(width);
  double per_row = 0;
  for (const train::Sample& sample : data.samples) {
    for (std::size_t j = 0; j < width; ++j) {
      squares[j] += double{sample.x[j]} * sample.x[j];
      counts[j] += sample.x[j] != 0;
    }
  }
  for (const double count : counts) per_row += count / data.size();
  nn::Scaler scaler = train::fit_scaler(data);
  for (std::size_t j = 0; j < width; ++j) {
    if (counts[j] > 0.9 * data.size()) {
      scaler.deviation[j] *= std::sqrt(per_row);
    } else {
      scaler.mean[j] = 0;
      scaler.deviation[j] = counts[j] > 0 ? std::sqrt(per_row * squares[j] / counts[j]) : 1;
    }
  }
  return scaler;
}

/// A tree draws 63% of the rows, and a leaf takes two nodes of 16 bytes and its values.
std::size_t leaf_rows_to_fit(std::size_t rows, std::size_t classes, std::size_t trees) {
  const double bytes = 0.64 * rows * trees * (32 + 4.0 * std::max<std::size_t>(classes, 1));
  return static_cast<std::size_t>(std::ceil(bytes / (1.5 * (1 << 30))));
}

template <class Learner>
std::shared_ptr<nn::Predictor> shared(Learner learner) {
  return std::make_shared<Learner>(std::move(learner));
}

std::shared_ptr<nn::Predictor> learn_classic(const nn::RowSource& x, const train::Dataset& data,
                                             const Encoding& encoding,
                                             const std::vector<float>& class_weights,
                                             const Run& run) {
  const Settings& settings = run.settings;
  const std::string learner = settings.text("learner");
  const std::size_t classes = data.labels.size(), trees = settings.count("trees");
  const std::vector<int> labels = data.classes();
  std::vector<float> y;
  for (const train::Sample& sample : data.samples)
    y.insert(y.end(), sample.y.begin(), sample.y.end());
  if (y.size() > data.size())
    fail("`learner=", learner, "` predicts one target; a network predicts several");

  if (classes == 0 && (learner == "lda" || learner == "sparse-svm"))
    fail("`learner=", learner, "` needs classes, but the target is a number");
  if (learner == "sparse-svm") {
    return shared(nn::SparseSvm::classifier(nn::sparse_rows(x), x.columns, labels, classes,
                                            {.cost = static_cast<float>(settings.real("cost")),
                                             .class_weights = class_weights,
                                             .seed = run.seed()}));
  }
  if (learner == "lda") {
    // A category may decide the class, and so never vary within one.
    const float shrinkage = encoding.is_plain() ? 0 : 1e-3F;
    return shared(nn::Lda::classifier(x.matrix(), labels, classes,
                                      {.class_weights = class_weights, .shrinkage = shrinkage}));
  }
  if (learner == "svm") {
    const nn::SvmOptions options{
        .kernel = settings.text("kernel") == "rbf" ? nn::SvmKernel::rbf : nn::SvmKernel::linear,
        .cost = static_cast<float>(settings.real("cost")),
        .gamma = static_cast<float>(settings.real("gamma")),
        .class_weights = class_weights,
        .seed = run.seed()};
    return shared(classes > 0 ? nn::Svm::classifier(x.matrix(), labels, classes, options)
                              : nn::Svm::regressor(x.matrix(), y, options));
  }
  const std::size_t leaf_rows = settings.count("leaf-rows");
  if (learner == "forest") {
    const nn::ForestOptions options{
        .trees = trees,
        .least_leaf_rows = leaf_rows > 0 ? leaf_rows : leaf_rows_to_fit(x.rows, classes, trees),
        .class_weights = class_weights,
        .seed = run.seed()};
    return shared(classes > 0 ? nn::Trees::forest_classifier(x, labels, classes, options)
                              : nn::Trees::forest_regressor(x, y, options));
  }
  const nn::BoostingOptions options{
      .rounds = trees,
      .least_leaf_rows = leaf_rows > 0 ? leaf_rows : nn::BoostingOptions().least_leaf_rows,
      .class_weights = class_weights,
      .seed = run.seed()};
  return shared(classes > 0 ? nn::Trees::boosted_classifier(x, labels, classes, options)
                            : nn::Trees::boosted_regressor(x, y, options));
}

}  // namespace

std::vector<Setting> learner_settings() {
  std::vector<Setting> settings;
  for (const LearnerSetting& entry : all_settings) settings.push_back(entry.setting);
  return settings;
}

void check_learner_settings(const Settings& settings) {
  const std::string learner = settings.text("learner");
  for (const auto& [learners, setting] : all_settings) {
    const bool applies = learners.empty() || learners.find(learner) != std::string_view::npos;
    if (applies || settings.value(setting.name) == setting.default_value()) continue;
    fail('`', setting.name, "` is for `learner` ", learners, ", not ", learner);
  }
}

std::size_t outputs_of_layers(const nn::Shape& shape, const Settings& settings) {
  const std::string text = settings.text("layers");
  return text.empty() ? 0 : outputs_of(graph_of(shape, nn::parse_layers(text)));
}

std::shared_ptr<const nn::Predictor> learn(const train::Dataset& training, const Encoding& encoding,
                                           const Run& run) {
  const std::string balance = run.settings.text("balance"), learner = run.settings.text("learner");
  train::Dataset data = training;
  if (data.samples.empty()) fail("there are no rows left to train on");
  if (balance != "none" && data.labels.empty())
    fail("`balance` needs classes, but the target is a number");
  const std::vector<float> weights =
      balance == "weights" ? train::balanced_weights(data) : std::vector<float>();
  const bool oversamples = balance == "smote";
  const bool needs_scaler = oversamples || (learner != "forest" && learner != "boosting");
  std::vector<float> encoded = needs_scaler ? encoding.apply(data) : std::vector<float>();
  if (learner == "network") return shared(learn_network(data, encoding, weights, run));

  nn::Scaler scaler;
  if (needs_scaler)
    scaler = learner == "sparse-svm" ? sparse_scaler(data) : encoding.scaler_for(data);
  // Only new rows must be held in encoded form. The table's own are encoded as they are read.
  data = oversamples ? train::smote(data, scaler, run.seed(), *run.monitor) : training;
  if (!oversamples) encoded = std::vector<float>();
  const bool encodes = !oversamples && encoding.changes(data);
  const std::size_t width = encodes ? encoding.width_for(data) : data.samples[0].x.size();
  const auto write_row = [&](std::size_t row, float* inputs) {
    const std::span<const float> sample = data.samples[row].x;
    encodes ? encoding.apply(sample, inputs) : void(std::ranges::copy(sample, inputs));
    if (needs_scaler) scaler.apply({inputs, width}, inputs);
  };
  const std::shared_ptr<nn::Predictor> model =
      learn_classic({data.size(), width, write_row}, data, encoding, weights, run);
  model->scaler = scaler;
  return model;
}

}  // namespace neuma::table
