#include <neuma/nn/classic/calibration.h>
#include <neuma/nn/classic/ridge_solver.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/tasks/genre/classifier.h>
#include <neuma/train/broad_labels.h>

#include <algorithm>
#include <map>

namespace neuma::genre {
namespace {

using nn::KernelRidge, nn::Tensor;
using Groups = nn::RidgeSolver::Groups;

/// The samples of each label, and last those of the broad ones.
Groups samples_by_label(const train::Dataset& data) {
  Groups rows(data.labels.size() + 1);
  for (std::size_t i = 0; i < data.size(); ++i) {
    const int label = data.samples[i].label;
    rows[label == train::no_label ? data.labels.size() : label].push_back(i);
  }
  return rows;
}

/// The data's groups. One that is much of a label, as a DJ set may be, is cut into parts: held out
/// whole, it would leave too little to know the label by.
Groups groups_to_hold_out(const train::Dataset& data) {
  constexpr std::size_t largest = 256;
  const std::vector<std::size_t> group_of = data.groups(), counts = data.counts();
  std::map<std::size_t, std::size_t> latest_part;
  Groups parts;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const train::Sample& sample = data.samples[i];
    const std::size_t room =
        sample.label == train::no_label ? largest : std::min(counts[sample.label] / 3, largest);
    const auto [place, is_new] = latest_part.emplace(group_of[sample.source], parts.size());
    if (is_new || parts[place->second].size() >= room) {
      place->second = parts.size();
      parts.emplace_back();
    }
    parts[place->second].push_back(i);
  }
  return parts;
}

/// One-hot rows: of its possible labels, the one for which a row has the largest output.
Tensor likeliest(const Tensor& possible, const Tensor& outputs) {
  Tensor y(possible.shape());
  for (std::size_t i = 0; i < y.rows(); ++i) {
    std::size_t best = nn::argmax(possible.row(i));
    for (std::size_t k = best; k < y.columns(); ++k) {
      if (possible(i, k) > 0 && outputs(i, k) > outputs(i, best)) best = k;
    }
    y(i, best) = possible(i, best);
  }
  return y;
}

/// Each row adds up to 1. One without a label, being none of them, has a share in all.
Tensor shared_equally(Tensor possible) {
  for (std::size_t i = 0; i < possible.rows(); ++i) {
    const auto count = static_cast<float>(std::ranges::count(possible.row(i), 1.0F));
    for (float& value : possible.row(i))
      value = count > 0 ? value / count : 1.0F / possible.columns();
  }
  return possible;
}

}  // namespace

Classifier fit_classifier(const Tensor& x, const train::Dataset& data,
                          const nn::KernelRidgeOptions& options) {
  nn::check_range("the number of classes", data.labels.size(), 2, nn::most_classes);
  const Groups by_label = samples_by_label(data), groups = groups_to_hold_out(data);
  const nn::RidgeSolver solver(x, by_label, options);
  const Tensor possible = train::possible_labels(data);
  Tensor y = shared_equally(possible);
  if (!by_label.back().empty()) y = shared_equally(likeliest(possible, solver.held_out(y, groups)));
  // To hold out one of a few samples of a label is to tip the balance against it.
  if (data.size() < 10 * data.labels.size()) return {solver.fit(y, KernelRidge::Link::softmax)};

  const Tensor outputs = solver.held_out(y, groups);
  const nn::MatrixScaling calibration(outputs, possible, KernelRidge::sharpness);
  // The fit is linear in its targets, so to calibrate them is to calibrate the model.
  y = calibration.logits(y);
  for (float& value : y) value /= KernelRidge::sharpness;
  return {solver.fit(y, KernelRidge::Link::softmax), calibration.probabilities(outputs),
          solver.held_out_closeness(groups)};
}

}  // namespace neuma::genre
