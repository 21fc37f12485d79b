#include <neuma/base/text.h>
#include <neuma/midi/file.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/composer/piece_recipe.h>

#include <map>
#include <mutex>

namespace neuma::composer {
namespace {

std::vector<train::Clip> clips_of(const PieceRecipe& recipe, const midi::Score& score,
                                  const Json& features) {
  require_pitched_notes(score);
  return {{recipe.describe_piece(score, features)}};
}

const char* treatment_of_copies(const Settings& settings) {
  const bool folds_from_table =
      settings.is_given("folds") && !parse_integer(settings.text("folds"));
  if (folds_from_table || settings.is_given("test") || settings.real("test-share") == 0) return "";
  return settings.text("split") == "random" ? "; --split random does not keep them together"
                                            : "; each stays on its piece's side of the split";
}

/// `fingerprints` has one for each source.
void group_copies(train::Dataset& data, std::span<const midi::Fingerprint* const> fingerprints,
                  const Run& run) {
  const midi::Copies copies = midi::find_copies(fingerprints);
  std::size_t exact = 0, near = 0;
  for (std::size_t source = 0; source < fingerprints.size(); ++source) {
    data.join(source, copies.near[source]);
    if (copies.near[source] != source) ++(copies.exact[source] != source ? exact : near);
  }
  if (exact + near == 0) return;
  run.monitor->note(cat("copies among ", counted(fingerprints.size(), "file"), ": ", exact,
                        " exact and ", near, " near", treatment_of_copies(run.settings)));
}

}  // namespace

std::vector<Setting> PieceRecipe::settings_with(std::initializer_list<Setting> own) {
  // A composer's sub-folders are often whole genres, such as "Sonatas", and too large to hold out.
  std::vector<Setting> all = {Setting::choice(
      "group", "file|folder", "whether the files in a sub-folder of a label are a group")};
  all.insert(all.end(), own);
  return all;
}

std::span<const std::string_view> PieceRecipe::endings() const { return midi::file_endings; }

std::vector<train::Clip> PieceRecipe::read(const std::string& path, const Json& features,
                                           bool /*augment*/) const {
  return clips_of(*this, midi::read(path), features);
}

train::Dataset PieceRecipe::load(const DataRequest& request, const Run& run) const {
  if (request.model != nullptr) return Recipe::load(request, run);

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

}  // namespace neuma::composer
