#include <neuma/audio/reader.h>
#include <neuma/base/text.h>
#include <neuma/tasks/genre/audio_recipe.h>
#include <neuma/tasks/genre/blocks.h>
#include <neuma/tasks/genre/copies.h>
#include <neuma/tasks/genre/familiarity.h>

#include <map>
#include <mutex>

namespace neuma::genre {
namespace {

using Fingerprints = std::vector<Fingerprint>;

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

}  // namespace

std::span<const std::string_view> AudioRecipe::endings() const { return audio::endings; }

std::vector<train::Clip> AudioRecipe::read(const std::string& path, const Json& /*features*/,
                                           bool augment) const {
  return listen(path, augment, [](std::span<const float> /*samples*/) {});
}

train::Dataset AudioRecipe::load(const DataRequest& request, const Run& run) const {
  const bool to_train = request.model == nullptr;
  if (!to_train && !run.settings.is_given("test")) return Recipe::load(request, run);

  std::mutex mutex;
  std::map<std::string, Fingerprint> by_path;
  train::Dataset data =
      load_with(request, run, [&](const std::string& path, const Json& /*features*/) {
        Fingerprinter fingerprinter;
        std::vector<train::Clip> clips = listen(
            path, to_train, [&](std::span<const float> samples) { fingerprinter.push(samples); });
        Fingerprint words = fingerprinter.finish();
        const std::lock_guard lock(mutex);
        by_path[path] = std::move(words);
        return clips;
      });
  Fingerprints all;
  for (const train::Source& source : data.sources) all.push_back(std::move(by_path[source.path]));
  data.fingerprints = std::make_shared<const Fingerprints>(std::move(all));
  if (to_train) group_copies(data, *run.monitor);
  return data;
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
                       {"seconds", block_seconds}});
}

}  // namespace neuma::genre
