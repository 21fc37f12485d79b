#include <neuma/base/math.h>
#include <neuma/base/text.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/tasks/composer/material.h>
#include <neuma/tasks/composer/piece_recipe.h>
#include <neuma/tasks/explain/explanation.h>
#include <neuma/tasks/piece_copies.h>
#include <neuma/train/open_set.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace neuma::composer {
namespace {

std::vector<train::Clip> clips_of(const PieceRecipe& recipe, const midi::Score& score,
                                  const Json& features) {
  if (material_of(score, 1) == 0) return {};
  return {{recipe.describe_piece(score, features)}};
}

void temper(std::vector<float>& scores, double certainty) {
  if (certainty == 1) return;
  // Without a floor, a unanimous forest or a saturated network would stay sure.
  constexpr float floor = 1e-4F;
  float sum = 0;
  for (float& score : scores) {
    score = static_cast<float>(math::exp(certainty * math::log(std::max(score, floor))));
    sum += score;
  }
  for (float& score : scores) score /= sum;
}

const char* treatment_of_copies(const Settings& settings) {
  const bool folds_from_table =
      settings.is_given("folds") && !parse_integer(settings.text("folds"));
  if (folds_from_table || settings.is_given("test") || settings.real("test-share") == 0) return "";
  return settings.text("split") == "random" ? "; `split=random` does not keep them together"
                                            : "; each stays on its piece's side of the split";
}

/// `fingerprints` has one for each source.
void group_copies(train::Dataset& data, std::span<const midi::Fingerprint* const> fingerprints,
                  const Run& run) {
  const midi::Copies copies = group_piece_copies(data, fingerprints);
  std::size_t exact = 0, near = 0;
  for (std::size_t source = 0; source < fingerprints.size(); ++source) {
    if (copies.near[source] != source) ++(copies.exact[source] != source ? exact : near);
  }
  if (exact + near == 0) return;
  run.monitor->note(cat("copies among ", counted(fingerprints.size(), "file"), ": ", exact,
                        " exact and ", near, " near", treatment_of_copies(run.settings)));
}

}  // namespace

Json PieceRecipe::features(const Settings& /*settings*/) const {
  return Json::object({{"recipe", name()}, {"ample_material", ample_material}});
}

std::span<const std::string_view> PieceRecipe::endings() const { return midi::file_endings; }

std::vector<train::Clip> PieceRecipe::read(const std::string& path, const Json& features,
                                           bool /*augment*/) const {
  return clips_of(*this, midi::read(path), features);
}

LazyVector<Prediction> PieceRecipe::predict(const nn::ModelFile& model, const Content& input,
                                            const Run& run) const {
  const midi::Score piece = notes_of(input);
  const std::size_t material = material_of(piece);
  std::vector<train::Clip> clips;
  if (material > 0) clips.push_back({describe_piece(piece, model.info["features"])});
  Prediction prediction = predict_clips(model, input.name, std::move(clips), run);
  if (material == 0) return {prediction};
  temper(prediction.scores, certainty_of(material, model.info["features"]));
  prediction.timeline[0].scores = prediction.scores;
  if (material < scant_material) prediction.more.set("unfamiliar", true);
  return {prediction};
}

train::Dataset PieceRecipe::load(const DataRequest& request, const Run& run) const {
  if (request.model != nullptr && !run.settings.is_given("test")) return Recipe::load(request, run);

  std::mutex mutex;
  std::map<std::string, midi::Fingerprint> by_path;
  train::Dataset data = load_with(request, run, [&](const std::string& path, const Json& features) {
    const midi::Score score = midi::read(path);
    midi::Fingerprint fingerprint = midi::fingerprint_of(score);
    std::vector<train::Clip> clips = clips_of(*this, score, features);
    const std::lock_guard lock(mutex);
    by_path[path] = std::move(fingerprint);
    return clips;
  });
  std::vector<const midi::Fingerprint*> fingerprints;
  for (const train::Source& source : data.sources) fingerprints.push_back(&by_path[source.path]);
  group_copies(data, fingerprints, run);
  return data;
}

void PieceRecipe::amend(const nn::ModelFile& model, const Run& run,
                        explain::Explanation& result) const {
  const std::size_t files = result.files.size(), outputs = result.outputs.size();
  const std::size_t last = result.features.size();
  nn::Tensor inputs({files, last + 1}), values({files, outputs, last + 1});
  // Terms of evidence have been scaled for the amount of music, which leaves only the others.
  const bool is_evidence = subject() == Subject::evidence;
  std::vector<char> is_drawn(files);
  parallel_job(files, [&](std::size_t file) {
    const midi::Score piece = midi::read(result.files[file]);
    const Prediction prediction = predict(model, piece, run)[0];
    if (const Json* unfamiliar = prediction.more.find("unfamiliar"))
      result.unfamiliar[file] = *unfamiliar;
    if (is_evidence && !train::OpenSet::is_in(model)) return;
    const std::size_t material = material_of(piece);
    is_drawn[file] = is_evidence || certainty_of(material, model.info["features"]) < 1 ? 1 : 0;
    *std::ranges::copy(result.inputs.row(file), &inputs(file, 0)).out =
        static_cast<float>(is_evidence ? std::size_t{prediction.is_unfamiliar()} : material);
    for (std::size_t k = 0; k < outputs; ++k) {
      float& score = result.scores(file, k);
      const float own = score;
      if (is_drawn[file] != 0) score = prediction.scores[k];
      float* row = &values[(file * outputs + k) * (last + 1)];
      *std::ranges::copy(result.shap_of(file, k), row).out = score - own;
    }
  });
  if (std::ranges::count(is_drawn, 1) == 0) return;
  result.features.emplace_back(is_evidence ? "likeness to other composers" : "amount_of_music");
  result.inputs = std::move(inputs);
  result.shap.values = std::move(values);
  for (std::vector<float>* importance : {&result.gini, &result.permutation}) {
    if (!importance->empty()) importance->push_back(0);
  }
}

}  // namespace neuma::composer
