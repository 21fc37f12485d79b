// The figures of predictions, and the influence of each group on them. See resampling.h.
#include <neuma/base/bytes.h>
#include <neuma/base/ranking.h>
#include <neuma/base/ratio.h>
#include <neuma/train/resampling.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

class Estimator {
 public:
  explicit Estimator(const Predictions& all) : all_(all) {
    result_.groups = all.groups.empty() ? 0 : std::ranges::max(all.groups) + 1;
    result_.sizes.resize(std::min(result_.groups, most_bundles));
    for (std::size_t row = 0; row < all.size(); ++row) ++result_.sizes[bundle_of(row)];
  }

  Estimates estimates() && {
    if (all_.task == Task::classes) add_classes();
    if (all_.task == Task::tags) add_tags();
    if (all_.task == Task::numbers) add_numbers();
    return std::move(result_);
  }

 private:
  /// F1 = 2 hits / (true + given), of one label or tag.
  struct Counts {
    double hits = 0, mentions = 0;

    void add(bool is_true, bool is_given) {
      hits += is_true && is_given;
      mentions += is_true + is_given;
    }
    double f1() const { return ratio(2 * hits, mentions); }
    double influence(bool is_true, bool is_given) const {
      return ratio(2 * (is_true && is_given) - f1() * (is_true + is_given), mentions);
    }
  };

  static constexpr std::size_t most_bundles = 1000;

  std::size_t bundle_of(std::size_t row) const {
    const std::size_t group = all_.groups[row];
    return group < most_bundles ? group : mix(group) % most_bundles;
  }
  Estimate start(std::string figure) const {
    return {std::move(figure), 0, std::vector<double>(result_.sizes.size())};
  }
  double& influence(Estimate& estimate, std::size_t row) const {
    return estimate.influence[bundle_of(row)];
  }
  static Estimate times(Estimate estimate, double factor) {
    estimate.value *= factor;
    for (double& influence : estimate.influence) influence *= factor;
    return estimate;
  }

  /// The mean of `term(i)` over all answers.
  template <class Term>
  Estimate mean(std::string figure, const Term& term) const {
    Estimate estimate = start(std::move(figure));
    const std::size_t count = all_.truths.size(), width = all_.width();
    for (std::size_t i = 0; i < count; ++i) estimate.value += term(i);
    estimate.value /= static_cast<double>(count);
    for (std::size_t i = 0; i < count; ++i)
      influence(estimate, i / width) += (term(i) - estimate.value) / static_cast<double>(count);
    return estimate;
  }

  void add_classes() {
    // Calls `visit(counts, is_true, is_given)` for the one or two labels that a case mentions.
    std::vector<Counts> labels(all_.outputs.size());
    const auto for_labels = [&](std::size_t row, const auto& visit) {
      const double truth = all_.truths[row], answer = all_.answers[row];
      visit(labels[static_cast<std::size_t>(truth)], true, answer == truth);
      if (answer != truth && answer != no_label)
        visit(labels[static_cast<std::size_t>(answer)], false, true);
    };
    for (std::size_t row = 0; row < all_.size(); ++row)
      for_labels(row, [](Counts& own, bool is_true, bool is_given) { own.add(is_true, is_given); });
    Estimate f1 = start("macro_f1");
    for (std::size_t row = 0; row < all_.size(); ++row) {
      for_labels(row, [&](const Counts& own, bool is_true, bool is_given) {
        influence(f1, row) += own.influence(is_true, is_given);
      });
    }
    double mentioned = 0;
    for (const Counts& own : labels) {
      f1.value += own.f1();
      mentioned += own.mentions > 0;
    }
    const auto is_right = [&](std::size_t i) {
      return all_.answers[i] == all_.truths[i] ? 1. : 0.;
    };
    result_.figures = {mean("accuracy", is_right), times(f1, 1 / mentioned)};
  }

  /// The AUC is the mean share of the other kind that a case is rightly ranked against.
  void add_auc(Estimate& auc, std::span<const float> scores, const std::vector<bool>& has_tag,
               double positives) const {
    const double negatives = static_cast<double>(scores.size()) - positives;
    const std::vector<std::size_t> order = largest_first(scores);
    std::vector<double> shares(scores.size());
    double above[2] = {}, area = 0;  // Cases without and with the tag.
    for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
      double tied[2] = {};
      for (; end < order.size() && scores[order[end]] == scores[order[begin]]; ++end)
        ++tied[has_tag[order[end]] ? 1 : 0];
      const double of_positive = 1 - (above[0] + tied[0] / 2) / negatives,
                   of_negative = (above[1] + tied[1] / 2) / positives;
      for (std::size_t i = begin; i < end; ++i)
        shares[order[i]] = has_tag[order[i]] ? of_positive : of_negative;
      area += tied[1] * of_positive / positives;
      for (const int kind : {0, 1}) above[kind] += tied[kind];
    }
    auc.value += area;
    for (std::size_t row = 0; row < scores.size(); ++row)
      influence(auc, row) += (shares[row] - area) / (has_tag[row] ? positives : negatives);
  }

  void add_tags() {
    Estimate auc = start("auc"), f1 = start("macro_f1");
    const std::size_t tags = all_.width();
    const std::vector<std::vector<float>> rows = all_.scores;
    std::vector<float> scores(all_.size());
    std::vector<bool> has_tag(all_.size());
    double scored = 0;
    for (std::size_t tag = 0; tag < tags; ++tag) {
      Counts counts;
      std::size_t positives = 0;
      for (std::size_t row = 0; row < all_.size(); ++row) {
        scores[row] = rows[row][tag];
        has_tag[row] = all_.truths[row * tags + tag] > 0;
        positives += has_tag[row] ? 1 : 0;
        counts.add(has_tag[row], all_.answers[row * tags + tag] > 0);
      }
      if (positives == 0 || positives == all_.size()) continue;
      ++scored;
      add_auc(auc, scores, has_tag, static_cast<double>(positives));
      f1.value += counts.f1();
      for (std::size_t row = 0; row < all_.size(); ++row)
        influence(f1, row) += counts.influence(has_tag[row], all_.answers[row * tags + tag] > 0);
    }
    if (scored > 0) result_.figures = {times(auc, 1 / scored), times(f1, 1 / scored)};
  }

  void add_numbers() {
    std::vector<double> centres(all_.width());
    for (std::size_t i = 0; i < all_.truths.size(); ++i)
      centres[i % centres.size()] += all_.truths[i] / static_cast<double>(all_.size());
    const auto error = [&](std::size_t i) { return all_.answers[i] - all_.truths[i]; };
    const auto offset = [&](std::size_t i) { return all_.truths[i] - centres[i % centres.size()]; };
    const Estimate squares = mean("", [&](std::size_t i) { return error(i) * error(i); }),
                   spread = mean("", [&](std::size_t i) { return offset(i) * offset(i); });
    Estimate rmse = start("rmse"), r2 = start("r2");
    const double unexplained = ratio(squares.value, spread.value);
    rmse.value = std::sqrt(squares.value);
    r2.value = spread.value > 0 ? 1 - unexplained : 0;
    for (std::size_t g = 0; g < result_.sizes.size(); ++g) {
      rmse.influence[g] = ratio(squares.influence[g], 2 * rmse.value);
      r2.influence[g] =
          ratio(unexplained * spread.influence[g] - squares.influence[g], spread.value);
    }
    result_.figures = {rmse, mean("mae", [&](std::size_t i) { return std::abs(error(i)); }), r2};
  }

  const Predictions& all_;
  Estimates result_;
};

}  // namespace

Estimates estimates_of(const Predictions& predictions) {
  return Estimator(predictions).estimates();
}

}  // namespace neuma::train
