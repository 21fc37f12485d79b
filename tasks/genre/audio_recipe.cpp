#include <neuma/audio/reader.h>
#include <neuma/base/text.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/genre/confidence.h>
#include <neuma/tasks/genre/copies.h>
#include <neuma/tasks/genre/familiarity.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace neuma::genre {
namespace {

using Fingerprints = std::vector<audio::Fingerprint>;

void group_copies(train::Dataset& data, train::Monitor& monitor) {
  const std::vector<std::size_t> originals = find_copies(*data.fingerprints);
  std::vector<int> labels(data.sources.size());
  for (const train::Sample& sample : data.samples) labels[sample.source] = sample.label;

  std::vector<std::string> pairs, conflicts;
  for (std::size_t source = 0; source < originals.size(); ++source) {
    const std::size_t original = originals[source];
    if (original == source) continue;
    data.join(source, original);
    pairs.push_back(cat(data.sources[source].name, " of ", data.sources[original].name));
    if (labels[source] != labels[original]) conflicts.push_back(pairs.back());
  }
  if (pairs.empty()) return;
  monitor.note(
      cat("copies among ", counted(originals.size(), "recording"), ": ", pairs.size(),
          conflicts.empty() ? "" : cat(", of which ", conflicts.size(), " under another label"),
          ", such as ", conflicts.empty() ? pairs[0] : conflicts[0]));
}

train::Clip clip_of(const audio::Block& block, std::vector<float> x, bool augmented) {
  return {.x = std::move(x),
          .start = block.start_seconds(),
          .augmented = augmented,
          .weight = block.weight()};
}

/// What loading learns of a file beside its clips.
struct Heard {
  audio::Fingerprint fingerprint;
  std::vector<bool> is_music;  // Of each clip.
};

/// Whether sounds that are not music are the data's subject, and not strays in it.
bool is_about_other_sounds(const train::Dataset& data, const std::vector<bool>& is_music) {
  std::vector<int> surplus(data.labels.size());  // Of such sounds over music, in each label.
  std::size_t others = 0, all = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (data.samples[i].augmented) continue;
    surplus.at(data.samples[i].label) += is_music[i] ? -1 : 1;
    others += is_music[i] ? 0 : 1;
    ++all;
  }
  return std::ranges::max(surplus) > 0 || (others >= 8 && 20 * others >= all);
}

void keep_only_music(train::Dataset& data, const std::vector<bool>& is_music,
                     train::Monitor& monitor) {
  std::vector<train::Sample> music;
  std::map<std::size_t, int> without;  // Sources, and their labels.
  for (std::size_t i = 0; i < data.size(); ++i) {
    const train::Sample& sample = data.samples[i];
    if (is_music[i]) {
      music.push_back(sample);
    } else {
      without.emplace(sample.source, sample.label);
    }
  }
  for (const train::Sample& sample : music) without.erase(sample.source);
  for (const auto& [number, label] : without) {
    const train::Source& source = data.sources[number];
    monitor.note(cat(source.path, ": too little evidence to learn from or to label"));
    data.without_evidence.push_back({source.path, source.name, label});
  }
  data.samples = std::move(music);
}

}  // namespace

std::span<const std::string_view> AudioRecipe::endings() const { return audio::endings; }

std::vector<train::Clip> AudioRecipe::read(const std::string& path, const Json& features,
                                           bool augment) const {
  std::vector<train::Clip> clips;
  listen([&](audio::Sink sink) { play_file(path, sink); }, gate_for(features), augment,
         [&](const audio::Block& block, std::vector<float> x, bool augmented) {
           clips.push_back(clip_of(block, std::move(x), augmented));
         });
  return clips;
}

train::Dataset AudioRecipe::load(const DataRequest& request, const Run& run) const {
  const bool to_train = request.model == nullptr;
  if (!to_train && !run.settings.is_given("test")) return Recipe::load(request, run);

  std::mutex mutex;
  std::map<std::string, Heard> by_path;
  train::Dataset data = load_with(request, run, [&](const std::string& path, const Json& features) {
    audio::Fingerprinter fingerprinter;
    const auto play = [&](audio::Sink sink) {
      play_file(path, [&](std::span<const float> samples) {
        fingerprinter.push(samples);
        sink(samples);
      });
    };
    std::vector<train::Clip> clips;
    Heard heard;
    listen(play, to_train ? audio::GateOptions() : gate_for(features), to_train,
           [&](const audio::Block& block, std::vector<float> x, bool augmented) {
             clips.push_back(clip_of(block, std::move(x), augmented));
             heard.is_music.push_back(block.is_music);
           });
    heard.fingerprint = fingerprinter.finish();
    const std::lock_guard lock(mutex);
    by_path[path] = std::move(heard);
    return clips;
  });
  Fingerprints all;
  std::vector<bool> is_music;
  for (const train::Source& source : data.sources) {
    Heard& heard = by_path[source.path];
    all.push_back(std::move(heard.fingerprint));
    is_music.insert(is_music.end(), heard.is_music.begin(), heard.is_music.end());
  }
  data.fingerprints = std::make_shared<const Fingerprints>(std::move(all));
  if (!to_train) return data;
  group_copies(data, *run.monitor);
  if (is_about_other_sounds(data, is_music)) {
    data.features.set("hears", "any sound");
  } else {
    keep_only_music(data, is_music, *run.monitor);
  }
  return data;
}

nn::Tensor AudioRecipe::score(const nn::ModelFile& model, const train::Dataset& data,
                              const Run& run) const {
  nn::Tensor scores = outputs(model, data, run);
  if (!gate_for(data.features).needs_music) return scores;
  for (std::size_t i = 0; i < data.size(); ++i) temper(scores.row(i), data.samples[i].weight);
  return scores;
}

std::vector<bool> AudioRecipe::copies_in(const train::Dataset& test,
                                         const train::Dataset& training) const {
  Fingerprints all = *training.fingerprints;
  all.insert(all.end(), test.fingerprints->begin(), test.fingerprints->end());
  const std::vector<std::size_t> originals = find_copies(all);
  std::vector<bool> copies;
  for (std::size_t n = training.sources.size(); n < all.size(); ++n)
    copies.push_back(originals[n] < training.sources.size());
  return copies;
}

train::Evaluation AudioRecipe::evaluate(const train::Dataset& data, const nn::Tensor& scores,
                                        const Run& run) const {
  return train::evaluate(data, scores, run.settings.real("threshold"));
}

Json AudioRecipe::annotate(const nn::ModelFile& model, const train::Dataset& file) const {
  return judge_familiarity(model, file);
}

Json AudioRecipe::features_named(std::string_view kind) const {
  return Json::object({{"recipe", name()},
                       {"kind", kind},
                       {"rate", audio::beat::rate},
                       {"seconds", block_seconds},
                       {"hears", "music"}});
}

}  // namespace neuma::genre
