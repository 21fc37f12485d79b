#include <neuma/base/error.h>
#include <neuma/train/paired_test.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace neuma::train {
namespace {

/// One table, and those of its rows that have a partner, in the order of their names.
struct Side {
  const Predictions& all;
  const std::string& title;
  std::vector<std::size_t> paired;
  std::vector<std::string> unpaired;

  /// Rows of one name keep their order.
  std::vector<std::pair<std::string, std::size_t>> names() const {
    std::vector<std::pair<std::string, std::size_t>> found;
    found.reserve(all.size());
    for (std::size_t row = 0; row < all.size(); ++row) found.emplace_back(all.cases[row].file, row);
    std::ranges::sort(found);
    return found;
  }

  std::string kind() const {
    if (all.task == Task::classes) return "classes";
    if (all.task == Task::tags) return "the tags " + join(all.outputs, ", ");
    return all.width() == 1 ? "one number" : "the numbers " + join(all.outputs, ", ");
  }

  std::string truth(std::size_t pair, std::size_t k) const {
    const double value = all.truths[paired[pair] * all.width() + k];
    return all.task == Task::classes ? all.outputs[static_cast<std::size_t>(value)] : cat(value);
  }

  Estimates estimates(const std::vector<std::uint32_t>& groups) const {
    Predictions some{.task = all.task, .outputs = all.outputs, .groups = groups};
    for (const std::size_t row : paired) {
      for (std::size_t i = row * all.width(); i < (row + 1) * all.width(); ++i) {
        some.truths.push_back(all.truths[i]);
        some.answers.push_back(all.answers[i]);
      }
    }
    if (all.task == Task::tags) some.scores = all.scores.select(paired);
    return estimates_of(some);
  }
};

void pair_up(Side& a, Side& b, const PairedOptions& options) {
  const auto ours = a.names(), theirs = b.names();
  for (std::size_t i = 0, j = 0; i < ours.size() || j < theirs.size();) {
    if (j == theirs.size() || (i < ours.size() && ours[i].first < theirs[j].first)) {
      a.unpaired.push_back(ours[i++].first);
    } else if (i == ours.size() || theirs[j].first < ours[i].first) {
      b.unpaired.push_back(theirs[j++].first);
    } else {
      a.paired.push_back(ours[i++].second);
      b.paired.push_back(theirs[j++].second);
    }
  }
  std::vector<std::string> facts;
  for (const Side* side : {&a, &b}) {
    if (side->unpaired.empty()) continue;
    facts.push_back(cat("only ", side->title, " has ", counted(side->unpaired.size(), "row"),
                        ", such as ", side->unpaired[0]));
  }
  if (facts.empty()) return;
  if (a.paired.empty()) fail("the tables have no file in common: ", join(facts, "; "));
  if (!options.takes_common) {
    fail("the tables are not of the same files: ", join(facts, "; "),
         ". Test both models on one split, or give `common` to compare the ", a.paired.size(),
         " that both have");
  }
  options.monitor->note("left out: " + join(facts, "; "));
}

void check_truths(const Side& a, const Side& b) {
  constexpr double rounding = 1e-5;  // A spreadsheet may have saved fewer digits.
  const std::size_t width = a.all.width();
  for (std::size_t i = 0; i < a.paired.size() * width; ++i) {
    const std::size_t pair = i / width, k = i % width;
    const double ours = a.all.truths[a.paired[pair] * width + k],
                 theirs = b.all.truths[b.paired[pair] * width + k];
    if (a.all.task == Task::classes ? a.truth(pair, k) == b.truth(pair, k)
                                    : std::abs(ours - theirs) <= rounding * std::abs(ours))
      continue;
    fail("the tables are not of the same data: the truth of ", a.all.cases[a.paired[pair]].file,
         width > 1 ? " for " + a.all.outputs[k] : "", " is ", a.truth(pair, k), " in ", a.title,
         ", and ", b.truth(pair, k), " in ", b.title);
  }
}

std::vector<std::uint32_t> common_groups(const Side& a, const Side& b, Monitor& monitor) {
  DisjointSets sets;
  std::vector<std::vector<std::uint32_t>> own;
  for (const Side* side : {&a, &b}) {
    std::vector<std::size_t> firsts(side->all.size(), SIZE_MAX), groups;
    for (const std::size_t row : side->paired) {
      std::size_t& first = firsts[side->all.groups[row]];
      first = std::min(first, groups.size());
      sets.join(first, groups.size());
      groups.push_back(first);
    }
    own.push_back(renumbered(groups));
  }
  if (own[0] != own[1])
    monitor.note("the tables differ in their groups, so what either keeps together is one group");
  return renumbered(sets.firsts(a.paired.size()));
}

/// Folds may have other names in each table.
bool have_same_folds(const Side& a, const Side& b) {
  std::map<std::string, std::string> forth, back;
  for (std::size_t pair = 0; pair < a.paired.size(); ++pair) {
    const std::string ours = a.all.cases[a.paired[pair]].fold,
                      theirs = b.all.cases[b.paired[pair]].fold;
    if (ours.empty() || theirs.empty()) continue;
    if (forth.try_emplace(ours, theirs).first->second != theirs ||
        back.try_emplace(theirs, ours).first->second != ours)
      return false;
  }
  return true;
}

}  // namespace

PairedResult paired_test(const Predictions& first, const Predictions& second,
                         const PairedOptions& options) {
  Side a{first, options.first}, b{second, options.second};
  if (a.kind() != b.kind())
    fail(a.title, " predicts ", a.kind(), ", but ", b.title, " predicts ", b.kind());
  pair_up(a, b, options);
  check_truths(a, b);
  if (!have_same_folds(a, b)) {
    options.monitor->note(
        "the tables differ in their folds, so the models also differ in what they learned from");
  }
  const std::vector<std::uint32_t> groups = common_groups(a, b, *options.monitor);
  const Estimates ours = a.estimates(groups), theirs = b.estimates(groups);
  if (ours.figures.empty()) fail("no tag can be scored: all of these files have or lack each one");

  PairedResult result{{}, groups.size(), ours.groups};
  for (std::size_t n = 0; n < ours.figures.size(); ++n) {
    const Estimate& base = ours.figures[n];
    Estimate difference = theirs.figures[n];
    difference.value -= base.value;
    for (std::size_t g = 0; g < ours.sizes.size(); ++g)
      difference.influence[g] -= base.influence[g];
    result.figures.push_back({base.figure, base.value, theirs.figures[n].value, std::nullopt,
                              sign_flip_test(difference, ours.sizes, options.resamples)});
    if (ours.groups >= least_groups_to_resample)
      result.figures.back().interval =
          bootstrap_interval(difference, ours.sizes, options.resamples);
  }
  return result;
}

}  // namespace neuma::train
