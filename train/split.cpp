#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/train/split.h>

#include <algorithm>

namespace neuma::train {
namespace {

/// The real samples of each group. Samples without a label make a class of their own.
struct GroupCounts {
  /// A class, and its samples in a group. Most groups have one class, and a table has millions.
  struct Entry {
    std::uint32_t label, count = 0;
    std::uint32_t next = 0;  // The place in `more` of the group's next class, if not zero.
  };
  struct Group {
    std::uint32_t first_source, size;
    Entry first;
  };

  std::vector<std::size_t> group_of;  // By source.
  std::vector<Group> groups;          // In random order.
  std::vector<Entry> more = {{}};
  std::vector<double> totals;  // By class.
  std::vector<std::size_t> group_counts;

  GroupCounts(const Dataset& data, std::uint64_t seed)
      : group_of(data.groups()), totals(data.labels.size() + 1), group_counts(totals.size()) {
    std::vector<std::uint32_t> places(data.sources.size(), UINT32_MAX);
    groups.reserve(places.size());
    for (const Sample& sample : data.samples) {
      if (sample.augmented) continue;
      const std::uint32_t first = group_of.at(sample.source);
      const std::uint32_t label = sample.label == no_label ? data.labels.size() : sample.label;
      if (places[first] == UINT32_MAX) {
        places[first] = groups.size();
        groups.push_back({first, 0, {label}});
      }
      count(groups[places[first]], label);
    }
    Random(seed, hash("split")).shuffle(groups);
  }

  void count(Group& group, std::uint32_t label) {
    Entry* entry = &group.first;
    while (entry->label != label && entry->next != 0) entry = &more[entry->next];
    if (entry->label != label) {
      entry->next = more.size();
      entry = &more.emplace_back(Entry{label});
    }
    if (entry->count++ == 0) ++group_counts.at(label);
    ++group.size;
    ++totals[label];
  }

  /// Calls `visit(label, samples)` for each class in the group.
  template <class Visit>
  void for_classes(const Group& group, const Visit& visit) const {
    for (const Entry* entry = &group.first; entry != more.data(); entry = &more[entry->next])
      visit(entry->label, entry->count);
  }

  /// How much adding a group to a part changes the squared distance of its class shares from
  /// `share`.
  double cost(const Group& group, const std::vector<double>& part, double share) const {
    double change = 0;
    for_classes(group, [&](std::size_t label, double n) {
      const double before = part[label] / totals[label] - share;
      const double after = before + n / totals[label];
      change += after * after - before * before;
    });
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
  GroupCounts counts(data, seed);
  Folds folds(data.sources.size(), always_trained);
  std::vector<double> held(counts.totals.size());
  const auto can_spare = [&](const GroupCounts::Group& group) {
    bool has_last = false;
    counts.for_classes(
        group, [&](std::size_t label, double) { has_last |= counts.group_counts[label] == 1; });
    return !has_last && folds[group.first_source] != 0;
  };
  const auto take = [&](const GroupCounts::Group& group) {
    folds[group.first_source] = 0;
    counts.for_classes(group, [&](std::size_t label, double n) {
      held[label] += n;
      --counts.group_counts[label];
    });
  };
  for (const GroupCounts::Group& group : counts.groups) {
    if (can_spare(group) && counts.cost(group, held, share) < 0) take(group);
  }
  // A class whose groups all overshoot the share gives up its smallest.
  for (std::size_t label = 0; label < held.size() && share > 0; ++label) {
    if (held[label] > 0 || counts.group_counts[label] < 2) continue;
    const GroupCounts::Group* smallest = nullptr;
    for (const GroupCounts::Group& group : counts.groups) {
      bool has_it = false;
      counts.for_classes(group, [&](std::size_t own, double) { has_it |= own == label; });
      if (has_it && can_spare(group) && (smallest == nullptr || group.size < smallest->size))
        smallest = &group;
    }
    if (smallest != nullptr) take(*smallest);
  }
  return counts.spread(folds);
}

Folds make_folds(const Dataset& data, std::size_t count, std::uint64_t seed) {
  GroupCounts counts(data, seed);
  if (count < 2 || count > counts.groups.size()) {
    fail("cannot make ", counted(count, "fold"), " of ", counted(counts.groups.size(), "group"),
         " of files");
  }
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    if (counts.group_counts[label] == 1)
      fail("the label \"", data.labels[label],
           "\" has one file or group of files, and folds need two");
  }
  // The largest groups go first, each where it upsets the class shares least.
  std::stable_sort(counts.groups.begin(), counts.groups.end(),
                   [](auto& a, auto& b) { return a.size > b.size; });
  Folds folds(data.sources.size(), always_trained);
  std::vector<std::vector<double>> parts(count, std::vector<double>(counts.totals.size()));
  std::vector<double> sizes(count);
  for (const GroupCounts::Group& group : counts.groups) {
    const auto badness = [&](std::size_t f) {
      return std::pair(counts.cost(group, parts[f], 0), sizes[f]);
    };
    std::size_t best = 0;
    for (std::size_t fold = 1; fold < count; ++fold)
      best = badness(fold) < badness(best) ? fold : best;
    folds[group.first_source] = static_cast<int>(best);
    sizes[best] += group.size;
    counts.for_classes(group, [&](std::size_t label, double n) { parts[best][label] += n; });
  }
  return counts.spread(folds);
}

std::size_t folds_for_scarce_data(const Dataset& data) {
  if (data.labels.empty()) return 0;
  const GroupCounts counts(data, 0);
  const auto [fewest, most] =
      std::minmax_element(counts.group_counts.begin(), counts.group_counts.end() - 1);
  return *fewest >= 2 && *most < 5 ? *fewest : 0;
}

Split split_at(const Dataset& data, const Folds& folds, int fold) {
  std::vector<std::size_t> training;
  std::vector<std::size_t> test;
  training.reserve(data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    if (folds.at(data.samples[i].source) != fold) {
      training.push_back(i);
    } else if (!data.samples[i].augmented) {
      test.push_back(i);
    }
  }
  return {data.subset(training), data.subset(test)};
}

Dataset held_out_in_turn(const Dataset& data, const Folds& folds, int count) {
  std::vector<std::size_t> chosen;
  chosen.reserve(data.size());
  for (int fold = 0; fold < count; ++fold) {
    for (std::size_t i = 0; i < data.size(); ++i) {
      const Sample sample = data.samples[i];
      if (folds.at(sample.source) == fold && !sample.augmented) chosen.push_back(i);
    }
  }
  return data.subset(chosen);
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
