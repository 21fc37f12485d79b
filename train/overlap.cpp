#include <neuma/base/bytes.h>
#include <neuma/train/folder.h>
#include <neuma/train/overlap.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

namespace neuma::train {
namespace {

constexpr std::size_t most_sketched = 2048, digits = 10;

/// For each source that has real samples, a hash of their values.
std::vector<std::uint64_t> source_hashes(const Dataset& data) {
  std::vector<std::uint64_t> hashes(data.sources.size());
  for (const Sample& sample : data.samples) {
    if (!sample.augmented)
      hashes[sample.source] = hash(bytes_of(sample.x), hashes[sample.source] + 1);
  }
  std::erase(hashes, 0);
  return hashes;
}

std::string short_form(std::uint64_t value) { return hexadecimal(value).substr(0, digits); }

/// Whether the columns allow so few different samples that a new one may well equal an old one.
bool repeats_by_chance(const Dataset& data) {
  if (data.shape.rank() != 1) return false;
  const std::size_t stride = data.size() / most_sketched + 1;
  double combinations = 1;
  for (std::size_t column = 0; column < data.shape[0]; ++column) {
    std::set<std::string_view> values;
    std::size_t looked_at = 0;
    for (std::size_t i = 0; i < data.size(); i += stride, ++looked_at)
      values.insert(bytes_of(data.samples[i].x.subspan(column, 1)));
    combinations *= static_cast<double>(values.size());
    if (combinations > 100.0 * static_cast<double>(data.size()) || values.size() == looked_at)
      return false;
  }
  return true;
}

}  // namespace

Overlap find_overlap(const Dataset& test, const Dataset& training,
                     const std::vector<bool>& copies) {
  const std::vector<std::size_t> groups = training.groups();
  std::vector<std::uint64_t> tested;
  tested.reserve(test.size());
  for (const Sample& sample : test.samples) tested.push_back(hash(bytes_of(sample.x)));
  std::ranges::sort(tested);
  std::vector<bool> is_trained(tested.size());
  const auto place_of = [&](std::uint64_t value) -> std::size_t {
    return std::ranges::lower_bound(tested, value) - tested.begin();
  };
  std::unordered_map<std::uint64_t, std::size_t> group_of_key;
  for (const Sample& sample : training.samples) {
    const std::uint64_t value = hash(bytes_of(sample.x));
    if (const std::size_t i = place_of(value); i < tested.size() && tested[i] == value)
      is_trained[i] = true;
    for (const auto& keys : training.group_keys())
      group_of_key.emplace((*keys)[sample.source], groups[sample.source]);
  }
  group_of_key.erase(0);

  Overlap overlap;
  std::set<std::size_t> shared;
  for (const Sample& sample : test.samples) {
    overlap.samples += copies[sample.source] || is_trained[place_of(hash(bytes_of(sample.x)))];
    // The test data may be too small to show which of its folders are groups, so all are tried.
    std::vector<std::uint64_t> own = folder_keys(test.sources[sample.source]);
    for (const auto& keys : test.group_keys()) own.push_back((*keys)[sample.source]);
    std::erase_if(own, [&](std::uint64_t key) { return !group_of_key.contains(key); });
    for (const std::uint64_t key : own) shared.insert(group_of_key[key]);
    if (!own.empty() && overlap.grouped_samples++ == 0)
      overlap.example = test.sources[sample.source].name;
  }
  overlap.groups = shared.size();
  return overlap;
}

Overlap find_overlap_within(const Dataset& data, std::span<const int> folds) {
  const std::vector<std::size_t> groups = data.groups();
  std::vector<bool> is_trained(groups.size());
  for (const Sample& sample : data.samples) {
    if (folds[sample.source] != 0) is_trained[groups[sample.source]] = true;
  }
  Overlap overlap;
  std::set<std::size_t> shared;
  for (const Sample& sample : data.samples) {
    if (folds[sample.source] != 0 || sample.augmented || !is_trained[groups[sample.source]])
      continue;
    shared.insert(groups[sample.source]);
    if (overlap.grouped_samples++ == 0) overlap.example = data.sources[sample.source].name;
  }
  overlap.groups = shared.size();
  return overlap;
}

std::size_t count_divided_groups(const Dataset& data, std::span<const int> folds) {
  const std::vector<std::size_t> groups = data.groups();
  std::set<std::size_t> divided;
  for (std::size_t source = 0; source < groups.size(); ++source) {
    if (folds[source] != folds[groups[source]]) divided.insert(groups[source]);
  }
  return divided.size();
}

std::string sketch_of(const Dataset& training) {
  if (repeats_by_chance(training)) return "";
  std::set<std::uint64_t> smallest;
  for (const std::uint64_t value : source_hashes(training)) {
    if (smallest.size() == most_sketched && value > *smallest.rbegin()) continue;
    smallest.insert(value);
    if (smallest.size() > most_sketched) smallest.erase(*smallest.rbegin());
  }
  std::string sketch;
  for (const std::uint64_t value : smallest) sketch += short_form(value);
  return sketch;
}

Recognised recognise(const Dataset& data, std::string_view sketch) {
  std::set<std::string_view> kept;
  for (; sketch.size() >= digits; sketch.remove_prefix(digits))
    kept.insert(sketch.substr(0, digits));
  const bool is_sample = kept.size() == most_sketched;
  const std::vector<std::uint64_t> hashes = source_hashes(data);
  double checked = 0, found = 0;
  for (const std::uint64_t value : hashes) {
    const std::string text = short_form(value);
    if (is_sample && text > *kept.rbegin()) continue;
    ++checked;
    found += kept.contains(text) ? 1 : 0;
  }
  if (found == 0) return {};
  return {
      static_cast<std::size_t>(std::round(found / checked * static_cast<double>(hashes.size()))),
      is_sample};
}

}  // namespace neuma::train
