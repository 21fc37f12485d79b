#include <neuma/base/text.h>
#include <neuma/tasks/data_page.h>
#include <neuma/train/report/charts.h>

#include <algorithm>

namespace neuma {
namespace {

using namespace train;

constexpr std::size_t most_classes = 60;

struct NamedData {
  std::string name;
  const Dataset* data;
};

/// In cross-validation, each sample is in both parts.
std::vector<NamedData> parts_of(const Outcome& outcome) {
  if (outcome.protocol.ends_with(" folds")) return {{"all folds", &outcome.test}};
  std::vector<NamedData> parts = {{"training", &outcome.training}, {"test", &outcome.test}};
  std::erase_if(parts, [](const NamedData& part) { return part.data->samples.empty(); });
  return parts;
}

Figure counts_chart(std::string title, std::vector<std::string> labels,
                    const std::vector<Group>& groups) {
  const std::size_t count = labels.size();
  labels.resize(std::min(count, most_classes));
  Figure figure = horizontal_bar_chart({std::move(title), {"samples"}, {"label"}}, labels, groups);
  if (count > most_classes)
    figure.note = cat("The first ", most_classes, " of ", count, " labels.");
  return figure;
}

Figure class_counts(const std::vector<NamedData>& parts) {
  const std::vector<std::string>& labels = parts[0].data->labels;
  std::vector<Group> groups;
  for (const auto& [name, data] : parts) {
    groups.push_back({name, std::vector<double>(labels.size())});
    for (const Sample& sample : data->samples) {
      if (!sample.augmented && sample.label != no_label) ++groups.back().values.at(sample.label);
    }
  }
  return counts_chart("Samples by label", labels, groups);
}

/// One point for each value of evenly spaced rows: a sample's, or a step's of a sequence.
Figure feature_spread(const std::vector<NamedData>& parts) {
  constexpr std::size_t most_points = 8000, most_named = 40;
  const Dataset& first = *parts[0].data;
  const std::size_t channels = first.shape.back(), stride = channels / 1000 + 1;
  const std::size_t most_rows = std::clamp<std::size_t>(most_points * stride / channels, 1, 500);
  const bool named = first.columns.size() == channels && channels <= most_named;
  std::vector<Series> all;
  for (const auto& [name, data] : parts) {
    const double aside = named && parts.size() > 1 ? (all.empty() ? -0.18 : 0.18) : 0;
    Series& series = all.emplace_back(Series{name});
    const std::size_t rows = std::min(most_rows, data->size());
    for (std::size_t row = 0; row < rows; ++row) {
      const Sample& sample = data->samples[row * data->size() / rows];
      if (sample.x.size() < channels) continue;
      const float* values = &sample.x[row * data->steps(sample) / rows * channels];
      for (std::size_t channel = 0; channel < channels; channel += stride) {
        series.x.push_back(named ? values[channel] : channel + 1.0);
        series.y.push_back(named ? -(channel + aside) : values[channel]);
      }
    }
  }
  const Axis values{.title = "value before scaling (logarithmic beyond 1)", .log = true};
  Axis features{"feature"};
  if (named) {
    features = {"feature", 0.5 - channels, 0.5};
    for (std::size_t i = channels; i-- > 0;) features.ticks.push_back({-1.0 * i, first.columns[i]});
  }
  Figure figure =
      scatter_chart({"Spread of the features", named ? values : features, named ? features : values,
                     true, named ? std::max(20.0 * channels, 100.0) : 300},
                    all);
  figure.note = cat("Up to ", most_rows, " evenly spaced samples of each part",
                    stride > 1 ? cat(", and one feature in ", stride, '.') : ".");
  return figure;
}

}  // namespace

void add_data(Page& page, const Outcome& outcome, const std::optional<Oversampling>& smote) {
  const std::vector<NamedData> parts = parts_of(outcome);
  if (parts.empty()) return;
  const Dataset& first = *parts[0].data;
  const bool has_labels = !first.labels.empty() && first.samples[0].label != no_label;
  const bool has_features =
      first.shape.rank() > 0 && first.shape[0] != nn::any_length;  // Not notes.
  if (!has_labels && !has_features) return;
  page.heading("Data");
  if (has_labels) page.add(class_counts(parts));
  if (smote) {
    page.add(counts_chart("Before and after SMOTE", first.labels,
                          {{"before", {smote->before.begin(), smote->before.end()}},
                           {"after", {smote->after.begin(), smote->after.end()}}}),
             "In the last training, without any part that was set aside for validation.");
  }
  if (has_features && first.shape.back() > 0) page.add(feature_spread(parts));
}

}  // namespace neuma
