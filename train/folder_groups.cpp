// Which folders hold files that belong together. A path may pass through wrappers (audio/), parts
// (train/), collections (lakh/) and a label's folder. Its group is the first folder that is none of
// these, whatever the folders are called and wherever the labels come from.
#include <neuma/base/bytes.h>
#include <neuma/base/text.h>
#include <neuma/train/folder.h>

#include <algorithm>
#include <map>
#include <set>

namespace neuma::train {
namespace {

std::string_view folder_part(std::string_view path) {
  const std::size_t slash = path.find_last_of("/\\");
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::vector<std::string> folders_in(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  std::vector<std::string> folders = neuma::split(path, '/');
  std::erase_if(folders, [](const std::string& name) { return name.empty() || name == "."; });
  return folders;
}

/// Names recur under different labels (CD1, live), so a label's folder is part of the key.
std::uint64_t key_of(std::string_view folder, std::string_view label_folder) {
  return hash(folder, hash(label_folder, hash("folder")));
}

/// The files of one label in one folder.
struct Place {
  std::vector<std::string> folders;  // From the top, without those found to be no groups.
  int label = no_label;
  std::size_t files = 0;
  std::optional<std::size_t> label_folder;  // Where in `folders` the label's own is.

  /// Whether it has a folder at this depth, and may yet have its label's there.
  bool is_open(std::size_t depth) const { return !label_folder && depth < folders.size(); }
};

/// The folders at one depth. Those of one name count as one.
struct Level {
  using Counts = std::map<int, std::size_t>;  // Files, by label.

  std::map<std::string, Counts> folders;
  Counts totals;  // With the files that lie higher up.
  std::size_t files = 0;

  Level(std::span<const Place> places, std::size_t depth) {
    for (const Place& place : places) {
      if (place.label_folder && *place.label_folder <= depth) continue;
      totals[place.label] += place.files;
      files += place.files;
      if (depth < place.folders.size()) folders[place.folders[depth]][place.label] += place.files;
    }
  }

  /// The labels that have most of their files in this folder.
  std::vector<int> labels_of(const Counts& folder) const {
    std::vector<int> own;
    for (const auto& [label, count] : folder) {
      if (2 * count > totals.at(label)) own.push_back(label);
    }
    return own;
  }

  /// Whether the labels follow these folders, but for some exceptions. Holding out such a folder
  /// would hold out a label. A single wrapper around all files is the extreme case.
  bool follows_labels() const {
    std::size_t at_home = 0, homes = 0;
    for (const auto& [name, counts] : folders) {
      const std::vector<int> own = labels_of(counts);
      for (const int label : own) at_home += counts.at(label);
      homes += own.empty() ? 0 : 1;
    }
    return homes == folders.size() && 4 * at_home >= 3 * files;
  }

  /// Whether a folder tells little about the label.
  bool is_mixed() const {
    std::size_t all = 0, commonest = 0;
    for (const auto& [name, counts] : folders) {
      std::size_t most = 0;
      for (const auto& [label, count] : counts) {
        all += count;
        if (label != no_label) most = std::max(most, count);
      }
      commonest += most;
    }
    return 10 * commonest < 9 * all;
  }

  /// For each label, the number of folders that have it, from the lowest up.
  std::vector<std::size_t> spreads() const {
    Counts by_label;
    for (const auto& [name, counts] : folders) {
      for (const auto& [label, count] : counts) ++by_label[label];
    }
    std::vector<std::size_t> all;
    for (const auto& [label, count] : by_label) all.push_back(count);
    std::sort(all.begin(), all.end());
    return all;
  }
};

/// "train", "Test set", "dev_audio".
bool names_part(std::string_view folder) {
  constexpr std::string_view parts[] = {"train", "training",   "test", "testing", "val",
                                        "valid", "validation", "dev",  "eval",    "evaluation"};
  std::string words = lower(folder);
  std::replace_if(
      words.begin(), words.end(), [](char c) { return c < 'a' || c > 'z'; }, ' ');
  for (const std::string& word : neuma::split(words, ' ')) {
    if (std::count(std::begin(parts), std::end(parts), word) > 0) return true;
  }
  return false;
}

void drop_level(std::span<Place> places, std::size_t depth) {
  for (Place& place : places) {
    if (place.label_folder && *place.label_folder <= depth) continue;
    if (depth >= place.folders.size()) continue;
    place.folders.erase(place.folders.begin() + static_cast<std::ptrdiff_t>(depth));
    if (place.label_folder) --*place.label_folder;
  }
}

/// A folder with a label's name is that label's, at any depth, if most files agree with that.
void find_labels_by_name(std::vector<Place>& places, std::span<const std::string> labels) {
  std::map<std::string, int> numbers;
  for (std::size_t n = 0; n < labels.size(); ++n) numbers[lower(labels[n])] = static_cast<int>(n);
  std::size_t all = 0, agreeing = 0;
  for (Place& place : places) {
    all += place.files;
    bool agrees = false;
    for (std::size_t depth = 0; depth < place.folders.size() && !agrees; ++depth) {
      const auto named = numbers.find(lower(place.folders[depth]));
      if (named == numbers.end()) continue;
      agrees = named->second == place.label;
      if (agrees || !place.label_folder) place.label_folder = depth;
    }
    if (agrees) agreeing += place.files;
  }
  if (2 * agreeing > all) return;
  for (Place& place : places) place.label_folder.reset();
}

/// Drops wrappers and parts, and finds the labels' folders that are named otherwise.
void walk_levels(std::span<Place> places) {
  for (std::size_t depth = 0;;) {
    const Level level(places, depth);
    if (level.folders.empty()) return;
    const bool has_parts = std::all_of(level.folders.begin(), level.folders.end(),
                                       [](const auto& folder) { return names_part(folder.first); });
    if (!has_parts && !level.follows_labels()) {
      ++depth;
      continue;
    }
    for (Place& place : places) {
      if (has_parts || !place.is_open(depth) || level.totals.size() == 1) continue;
      if (level.labels_of(level.folders.at(place.folders[depth])).size() < 2)
        place.label_folder = depth;
    }
    drop_level(places, depth);
  }
}

/// Whether the top folders are whole data sets: they mix the labels, and are too few to hold out.
bool starts_with_collections(std::span<const Place> places) {
  const Level top(places, 0);
  if (top.folders.empty() || !top.is_mixed()) return false;
  std::set<std::vector<std::string>> finer;
  bool has_label_folders = false;
  for (const Place& place : places) {
    const bool is_labels = place.label_folder && *place.label_folder + 1 == place.folders.size();
    if (place.folders.size() > 1 && !is_labels) finer.insert(place.folders);
    has_label_folders = has_label_folders || place.label_folder > 0U;
  }
  const std::vector<std::size_t> spreads = top.spreads();
  return (has_label_folders && spreads[0] == 1) ||
         (spreads[spreads.size() / 2] < 5 && finer.size() >= 10 * top.folders.size());
}

std::uint64_t key_of(const Place& place) {
  if (place.label_folder != 0U) return place.folders.empty() ? 0 : key_of(place.folders[0], "");
  return place.folders.size() > 1 ? key_of(place.folders[1], place.folders[0]) : 0;
}

/// Of each source. All are `no_label` if a source has several, as a song's parts do.
std::vector<std::optional<int>> source_labels(const Dataset& data) {
  std::vector<std::optional<int>> labels(data.sources.size());
  bool several = false;
  for (const Sample& sample : data.samples) {
    std::optional<int>& label = labels[sample.source];
    several = several || (label && label != sample.label);
    label = sample.label;
  }
  for (std::optional<int>& label : labels) {
    if (several && label) label = no_label;
  }
  return labels;
}

}  // namespace

void group_by_folder(Dataset& data) {
  const std::vector<std::optional<int>> labels = source_labels(data);
  std::vector<Place> places;
  std::map<std::pair<std::string, int>, std::size_t> numbers;
  std::vector<std::size_t> place_of(labels.size());
  for (std::size_t source = 0; source < labels.size(); ++source) {
    if (!labels[source]) continue;
    const std::string folder(folder_part(data.sources[source].name));
    const auto [entry, is_new] = numbers.try_emplace({folder, *labels[source]}, places.size());
    if (is_new) places.push_back({folders_in(folder), *labels[source]});
    ++places[place_of[source] = entry->second].files;
  }

  // A folder above all files is no label's, whatever its name.
  const auto shares_top = [&](const Place& place) {
    return !place.folders.empty() && place.folders[0] == places[0].folders[0];
  };
  while (!places.empty() && std::all_of(places.begin(), places.end(), shares_top))
    drop_level(places, 0);
  find_labels_by_name(places, data.labels);
  walk_levels(places);
  while (starts_with_collections(places)) drop_level(places, 0);

  std::vector<std::uint64_t> keys(labels.size());
  for (std::size_t source = 0; source < keys.size(); ++source) {
    if (labels[source]) keys[source] = key_of(places[place_of[source]]);
  }
  data.group_by(std::move(keys));
}

std::vector<std::uint64_t> folder_keys(const Source& source) {
  const std::vector<std::string> folders = folders_in(std::string(folder_part(source.name)));
  std::vector<std::uint64_t> keys;
  for (std::size_t depth = 0; depth < folders.size(); ++depth) {
    keys.push_back(key_of(folders[depth], ""));
    if (depth > 0) keys.push_back(key_of(folders[depth], folders[depth - 1]));
  }
  return keys;
}

}  // namespace neuma::train
