#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/train/split.h>

#include <algorithm>

namespace neuma::train {
namespace {

/// The real samples of each group. Samples without a label make a class of their own.
struct Census {
  struct Group {
    std::size_t first_source;
    std::vector<std::pair<std::size_t, double>> classes;  // A class, and its samples here.
    double size = 0;
  };

  std::vector<std::size_t> group_of;  // By source.
  std::vector<Group> groups;          // In random order.
  std::vector<double> totals;         // By class.
  std::vector<std::size_t> group_counts;

  Census(const Dataset& data, std::uint64_t seed)
      : group_of(data.groups()), totals(data.labels.size() + 1), group_counts(totals.size()) {
    std::vector<std::size_t> places(data.sources.size(), SIZE_MAX);
    for (const Sample& sample : data.samples) {
      if (sample.augmented) continue;
      const std::size_t first = group_of.at(sample.source);
      if (places[first] == SIZE_MAX) {
        places[first] = groups.size();
        groups.push_back({first});
      }
      count(groups[places[first]], sample.label == no_label ? data.labels.size() : sample.label);
    }
    Random(seed, hash("split")).shuffle(groups);
  }

  void count(Group& group, std::size_t label) {
    auto entry = std::find_if(group.classes.begin(), group.classes.end(),
                              [&](auto& e) { return e.first == label; });
    if (entry == group.classes.end()) {
      entry = group.classes.insert(entry, {label, 0});
      ++group_counts.at(label);
    }
    ++entry->second;
    ++group.size;
    ++totals[label];
  }

  /// How much adding a group to a part changes the squared distance of its class shares from
  /// `share`.
  double cost(const Group& group, const std::vector<double>& part, double share) const {
    double change = 0;
    for (const auto& [label, n] : group.classes) {
      const double before = part[label] / totals[label] - share;
      const double after = before + n / totals[label];
      change += after * after - before * before;
    }
    return change;
  }

  /// `folds` is set for each group's first source.
  Folds spread(Folds folds) const {
    for (std::size_t source = 0; source < folds.size(); ++source)
      folds[source] = folds[group_of[source]];
    return folds;
  }
};

}  // namespace

Folds hold_out(const Dataset& data, double share, std::uint64_t seed) {
  if (!(share >= 0 && share < 1))
    fail("the held-out share must be at least 0 and below 1, not ", share);
  Census census(data, seed);
  Folds folds(data.sources.size(), always_trained);
  std::vector<double> held(census.totals.size());
  const auto can_spare = [&](const Census::Group& group) {
    const auto is_last = [&](auto& entry) { return census.group_counts[entry.first] == 1; };
    return folds[group.first_source] != 0 &&
           std::none_of(group.classes.begin(), group.classes.end(), is_last);
  };
  const auto take = [&](const Census::Group& group) {
    folds[group.first_source] = 0;
    for (const auto& [label, n] : group.classes) {
      held[label] += n;
      --census.group_counts[label];
    }
  };
  for (const Census::Group& group : census.groups) {
    if (can_spare(group) && census.cost(group, held, share) < 0) take(group);
  }
  // A class whose groups all overshoot the share gives up its smallest.
  for (std::size_t label = 0; label < held.size() && share > 0; ++label) {
    if (held[label] > 0 || census.group_counts[label] < 2) continue;
    const Census::Group* smallest = nullptr;
    for (const Census::Group& group : census.groups) {
      const bool has_it = std::any_of(group.classes.begin(), group.classes.end(),
                                      [&](auto& e) { return e.first == label; });
      if (has_it && can_spare(group) && (smallest == nullptr || group.size < smallest->size))
        smallest = &group;
    }
    if (smallest != nullptr) take(*smallest);
  }
  return census.spread(folds);
}

Folds make_folds(const Dataset& data, std::size_t count, std::uint64_t seed) {
  Census census(data, seed);
  if (count < 2 || count > census.groups.size()) {
    fail("cannot make ", counted(count, "fold"), " of ", counted(census.groups.size(), "group"),
         " of files");
  }
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    if (census.group_counts[label] == 1)
      fail("the label \"", data.labels[label],
           "\" has one file or group of files, and folds need two");
  }
  // The largest groups go first, each where it upsets the class shares least.
  std::stable_sort(census.groups.begin(), census.groups.end(),
                   [](auto& a, auto& b) { return a.size > b.size; });
  Folds folds(data.sources.size(), always_trained);
  std::vector<std::vector<double>> parts(count, std::vector<double>(census.totals.size()));
  std::vector<double> sizes(count);
  for (const Census::Group& group : census.groups) {
    const auto badness = [&](std::size_t f) {
      return std::pair(census.cost(group, parts[f], 0), sizes[f]);
    };
    std::size_t best = 0;
    for (std::size_t fold = 1; fold < count; ++fold)
      best = badness(fold) < badness(best) ? fold : best;
    folds[group.first_source] = static_cast<int>(best);
    sizes[best] += group.size;
    for (const auto& [label, n] : group.classes) parts[best][label] += n;
  }
  return census.spread(folds);
}

std::size_t folds_for_scarce_data(const Dataset& data) {
  if (data.labels.empty()) return 0;
  const Census census(data, 0);
  const auto [fewest, most] =
      std::minmax_element(census.group_counts.begin(), census.group_counts.end() - 1);
  return *fewest >= 2 && *most < 5 ? *fewest : 0;
}

Split split_at(const Dataset& data, const Folds& folds, int fold) {
  std::vector<std::size_t> training;
  std::vector<std::size_t> test;
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (folds.at(data.samples[i].source) != fold) {
      training.push_back(i);
    } else if (!data.samples[i].augmented) {
      test.push_back(i);
    }
  }
  return {data.subset(training), data.subset(test)};
}

Split split_in_time(const Dataset& data) {
  std::vector<std::vector<double>> starts(data.sources.size());
  for (const Sample& sample : data.samples) {
    if (!sample.augmented) starts[sample.source].push_back(sample.start);
  }
  std::vector<std::size_t> early, late;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const Sample& sample = data.samples[i];
    const std::vector<double>& times = starts[sample.source];
    if (times.size() < 3 || times.back() == 0) return {};
    const std::size_t first_late = times.size() - (times.size() + 4) / 5;
    if (sample.start < times[first_late - 1]) early.push_back(i);
    if (sample.start >= times[first_late] && !sample.augmented) late.push_back(i);
  }
  return {data.subset(early), data.subset(late)};
}

Split split(const Dataset& data, const SplitOptions& options) {
  return split_at(data, hold_out(data, options.test, options.seed), 0);
}

}  // namespace neuma::train
