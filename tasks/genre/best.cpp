#include <neuma/audio/descriptors.h>
#include <neuma/base/error.h>
#include <neuma/nn/classic/kernel_ridge.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/genre/classifier.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/genre/variations.h>
#include <neuma/tasks/targets.h>
#include <neuma/train/broad_labels.h>
#include <neuma/train/doubt.h>
#include <neuma/train/familiarity.h>
#include <neuma/train/prepare.h>

#include <algorithm>
#include <cmath>

namespace neuma::genre {
namespace {

/// For each descriptor, what its deviation is multiplied by so that each group counts alike,
/// however many numbers it has, and the variances add up to 1.
std::vector<float> crowding() {
  const std::vector<std::size_t> ends = audio::descriptors_of({}).group_ends;
  std::vector<float> factors;
  for (const std::size_t end : ends)
    factors.resize(end, std::sqrt(static_cast<float>((end - factors.size()) * ends.size())));
  return factors;
}

nn::Scaler group_scaler(const train::Dataset& training, std::size_t blocks) {
  // Deviations measured on under eight blocks are often far too small, so there none may fall far
  // below the mean of its group's.
  const float shrinkage = 1 - std::min(static_cast<float>(blocks) / 8, 1.0F);
  nn::Scaler scaler = train::fit_scaler(training);
  const std::vector<std::size_t> ends = audio::descriptors_of({}).group_ends;
  const std::vector<float> factors = crowding();
  for (std::size_t group = 0, first = 0; group < ends.size(); first = ends[group++]) {
    const auto deviations = std::span(scaler.deviation).subspan(first, ends[group] - first);
    // A descriptor that barely varies in training must not decide everything afterwards.
    const float least = std::max(shrinkage * audio::mean(deviations), 1e-3F);
    for (float& deviation : deviations) deviation = factors[first] * std::max(deviation, least);
  }
  return scaler;
}

nn::Projection learn_projection(const train::Dataset& training, const nn::Scaler& scaler,
                                bool has_variations, std::uint64_t seed) {
  nn::ProjectionOptions options{.limits = crowding(), .seed = seed};
  for (float& limit : options.limits) limit = 2 / limit;  // Two standard deviations.
  if (has_variations) options.variations = variations;
  std::vector<std::span<const float>> rows;
  for (const train::Sample& sample : training.samples) rows.push_back(sample.x);
  return {rows, scaler, options};
}

Classifier fit_ridge(const nn::Tensor& x, const train::Dataset& data,
                     const nn::KernelRidgeOptions& options) {
  const train::Task task = train::task_of(data.features);
  if (task == train::Task::classes) return fit_classifier(x, data, options);
  const auto fit = task == train::Task::tags ? nn::KernelRidge::tagger : nn::KernelRidge::regressor;
  return {fit(x, train::targets_of(data), options)};
}

std::vector<std::size_t> scored_samples(const train::Dataset& data) {
  std::vector<std::size_t> scored;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (!data.samples[i].augmented) scored.push_back(i);
  }
  return scored;
}

class BestRecipe final : public AudioRecipe {
 public:
  BestRecipe() : AudioRecipe("descriptors") {}
  std::string_view name() const override { return "genre"; }
  std::string_view summary() const override {
    return "our best for genre: kernel ridge on timbre, rhythm and tonality";
  }
  std::vector<Setting> settings() const override {
    return {Setting::count("centres", 3072, "the most training samples that the model keeps", 1,
                           nn::KernelRidge::most_centres),
            Setting::real("penalty", 0.1, "larger makes the model smoother", 1e-6, 1e6),
            Setting::text("broad", "LABEL=A,B",
                          "this label's files are of A or of B; it is no label of the model"),
            Setting::text("others", "LABEL", "learn \"none of these\" from this label's files"),
            task_setting,
            target_setting,
            threshold_setting};
  }
  void name_features(const nn::ModelFile& model, train::Dataset& data) const override {
    const audio::Descriptors layout =
        audio::descriptors_of({}, {listening(model.info["features"]).version});
    data.columns.clear();
    for (std::size_t group = 0; group < layout.group_ends.size(); ++group)
      data.columns.resize(layout.group_ends[group], layout.group_names[group]);
  }

  Json features(const Settings& settings) const override {
    Json all = AudioRecipe::features(settings);
    all.set("version", audio::descriptor_version);
    return all;
  }

  std::vector<std::vector<float>> samples_of(std::span<const float> block, const Listening& how,
                                             bool augment) const override {
    std::vector<std::vector<float>> all;
    if (augment) all = describe_variations(block);
    all.insert(all.begin(), audio::descriptors_of(block, {how.version}).values);
    return all;
  }

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    if (request.model != nullptr) return AudioRecipe::load(request, run);
    auto broad = train::parse_broad_labels(run.settings.text("broad"));
    if (const std::string others = run.settings.text("others"); !others.empty())
      broad.push_back({others});
    DataRequest wider = request;
    for (const train::BroadLabel& label : broad) {
      if (!wider.classes.empty() && std::ranges::count(wider.classes, label.name) == 0)
        wider.classes.push_back(label.name);
    }
    train::Dataset data = AudioRecipe::load(wider, run);
    at_place(request.path, [&] { train::set_aside_broad_labels(data, broad); });
    return data;
  }

  nn::ModelFile learn(const train::Dataset& training, const Run& run) const override {
    const bool has_variations = training.samples.back().augmented;
    std::vector<std::size_t> originals;
    for (std::size_t i = 0; i < training.size();
         i += has_variations ? 1 + std::size(variations) : 1)
      originals.push_back(i);
    const train::Dataset blocks = training.subset(originals);
    const nn::Scaler scaler = group_scaler(training, blocks.size());
    // The more centres there are, the narrower the kernel can be.
    const std::size_t centres = std::min(blocks.size(), run.settings.count("centres"));
    const nn::KernelRidgeOptions options{
        .gamma = std::clamp(std::sqrt(static_cast<float>(centres) / 2000), 0.2F, 1.2F),
        .penalty = static_cast<float>(run.settings.real("penalty")),
        .centres = centres,
        .seed = run.seed(),
        .projection = learn_projection(training, scaler, has_variations, run.seed())};
    auto [ridge, scores, closeness] =
        fit_ridge(train::scaled_inputs(blocks, scaler), blocks, options);
    ridge.scaler = scaler;
    nn::ModelFile model;
    model.add("ridge", std::make_shared<nn::KernelRidge>(std::move(ridge)));
    if (scores.size() > 0) {
      const std::vector<std::size_t> scored = scored_samples(blocks);
      train::Doubt::learn(model, scores.select(scored), closeness.select(scored),
                          !run.settings.text("others").empty());
    }
    // Together, the two limits should flag under 5% of what is familiar.
    train::learn_familiarity(model, blocks, run.seed(), train::Doubt::is_in(model) ? 0.99 : 0.98);
    return model;
  }
};

}  // namespace

const Recipe& best_recipe() {
  static const BestRecipe recipe;
  return recipe;
}

}  // namespace neuma::genre
