#include <neuma/base/text.h>
#include <neuma/tasks/embed/tally.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/recording_copies.h>
#include <neuma/train/doubt.h>
#include <neuma/train/familiarity.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace neuma::genre {
namespace {

/// Whether sounds that are not music are the data's subject, and not strays in it.
bool is_about_other_sounds(const train::Dataset& data, const std::vector<bool>& is_music) {
  std::vector<int> surplus(data.labels.size() +
                           1);  // Of such sounds over music: for no label, and each.
  std::size_t others = 0, all = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (data.samples[i].augmented) continue;
    surplus.at(data.samples[i].label + 1) += is_music[i] ? -1 : 1;
    others += is_music[i] ? 0 : 1;
    ++all;
  }
  return std::ranges::max(surplus) > 0 || (others >= 8 && 20 * others >= all);
}

}  // namespace

Json AudioRecipe::features(const Settings& /*settings*/) const {
  return Json::object({{"recipe", name()},
                       {"kind", kind_},
                       {"rate", audio::beat::rate},
                       {"seconds", audio::beat::seconds},
                       {"hears", "music"}});
}

Listening AudioRecipe::listening(Json features) const {
  features.set("kind", kind_);
  return listening_for(&features).value();
}

AudioRecipe::Heard AudioRecipe::hear(const Content& input, const Listening& how, bool augment,
                                     bool fingerprints) const {
  Heard heard;
  const auto take = [&](std::span<const float> row, const audio::Block& block) {
    bool augmented = false;
    for (std::vector<float>& x : samples_of(row, how, augment)) {
      heard.clips.push_back(
          {std::move(x), block.start_seconds(), std::exchange(augmented, true), block.weight()});
      heard.is_music.push_back(block.is_music);
    }
  };
  audio::Reader reader = reader_of(input);
  audio::FrontEnd front_end = how.front_end();
  std::optional<audio::Fingerprinter> fingerprinter;
  if (fingerprints) fingerprinter.emplace();
  audio::stream_mono(reader, audio::beat::rate, audio::highest_band,
                     [&](std::span<const float> mono) {
                       if (fingerprinter) fingerprinter->push(mono);
                       front_end.push(mono, take);
                     });
  front_end.finish(take);
  if (fingerprinter) heard.fingerprint = fingerprinter->finish();
  return heard;
}

train::Dataset AudioRecipe::load(const DataRequest& request, const Run& run) const {
  const bool to_train = request.model == nullptr;
  if (!to_train && !run.settings.is_given("test")) return Recipe::load(request, run);

  std::mutex mutex;
  std::map<std::string, Heard> by_path;
  train::Dataset data = load_with(request, run, [&](const std::string& path, const Json& features) {
    Listening how = listening(features);
    if (to_train) how.gate.needs_music = false;
    Heard heard = hear(path, how, to_train, true);
    const std::lock_guard lock(mutex);
    return std::move((by_path[path] = std::move(heard)).clips);
  });
  std::vector<audio::Fingerprint> all;
  std::vector<bool> is_music;
  for (const train::Source& source : data.sources) {
    Heard& heard = by_path[source.path];
    all.push_back(std::move(heard.fingerprint));
    is_music.insert(is_music.end(), heard.is_music.begin(), heard.is_music.end());
  }
  give_fingerprints(data, std::move(all));
  if (!to_train) return data;
  group_recordings(data, *run.monitor);
  if (is_about_other_sounds(data, is_music)) {
    data.features.set("hears", "any sound");
  } else {
    train::keep_samples(data, is_music, *run.monitor);
  }
  return data;
}

nn::Tensor AudioRecipe::score(const nn::ModelFile& model, const train::Dataset& data,
                              const Run& run) const {
  nn::Tensor scores = outputs(model, data, run);
  if (data.labels.empty() || !listening(data.features).gate.needs_music) return scores;
  for (std::size_t i = 0; i < data.size(); ++i)
    embed::temper(scores.row(i), data.samples[i].weight);
  return scores;
}

train::Evaluation AudioRecipe::evaluate(const train::Dataset& data, const nn::Tensor& scores,
                                        const Run& run) const {
  return train::evaluate(data, scores, run.settings.real("threshold"));
}

LazyVector<Prediction> AudioRecipe::predict(const nn::ModelFile& model, const Content& input,
                                            const Run& run) const {
  Heard heard = hear(input, listening(model.info["features"]), false);
  return {predict_clips(model, input.name, std::move(heard.clips), run)};
}

Json AudioRecipe::is_unfamiliar(const nn::ModelFile& model, Samples file) const {
  if (!train::Familiarity::is_in(model)) return {};
  train::Familiarity familiarity(model, file[0].size());
  std::optional<train::Doubt> doubt;
  if (train::Doubt::is_in(model)) doubt.emplace(model);
  std::size_t strange = 0;
  for (const std::span<const float> x : file) {
    const nn::Tensor row({1, x.size()}, x);
    strange += familiarity.is_strange(x) ||
               (doubt && doubt->is_doubtful(row, model.parts()[0].predictor->predict(row)));
  }
  return 2 * strange > file.size();
}

}  // namespace neuma::genre
