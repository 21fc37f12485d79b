#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/neighbours.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/train/prepare.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace neuma::train {
namespace {

/// Calls `visit(row)` for each step of each sample.
template <class Visit>
void for_rows(const Dataset& data, const Visit& visit) {
  for (const Sample& sample : data.samples) {
    for (std::size_t t = 0; t < sample.x.size() / data.shape.back(); ++t)
      visit(sample.x.subspan(t * data.shape.back(), data.shape.back()));
  }
}

void fill_class(const Dataset& members, std::size_t missing, const nn::Scaler& scaler,
                std::size_t neighbours, Random random, Dataset& result) {
  const nn::Tensor points = scaled_inputs(members, scaler);
  const std::size_t count = std::min(neighbours + 1, members.size());  // Each is its own nearest.
  const std::vector<nn::Neighbour> nearest = nn::nearest_neighbours(points, points, count);
  for (std::size_t n = 0; n < missing; ++n) {
    const std::size_t i = random.below(members.size());
    const Sample other =
        members.samples[count == 1 ? i : nearest[i * count + 1 + random.below(count - 1)].index];
    const auto u = static_cast<float>(random.uniform());
    Sample made = members.samples[i];
    std::vector<float> x(made.x.size());
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = made.x[j] + u * (other.x[j] - made.x[j]);
    made.x = result.keep(std::move(x));
    made.augmented = true;
    result.samples.push_back(made);
  }
}

}  // namespace

nn::Scaler fit_scaler(const Dataset& data) {
  const std::size_t channels = data.shape.back();
  std::vector<double> means(channels);
  std::vector<double> squares(channels);
  double count = 0;
  for_rows(data, [&](std::span<const float> row) {
    for (std::size_t c = 0; c < channels; ++c) means[c] += row[c];
    ++count;
  });
  if (count == 0) fail("there are no samples to train on");
  for (double& mean : means) mean /= count;
  for_rows(data, [&](std::span<const float> row) {
    for (std::size_t c = 0; c < channels; ++c)
      squares[c] += (row[c] - means[c]) * (row[c] - means[c]);
  });

  nn::Scaler scaler;
  for (std::size_t c = 0; c < channels; ++c) {
    const double deviation = std::sqrt(squares[c] / count);
    if (!std::isfinite(deviation)) fail("input ", c + 1, " has NaN or infinite values");
    scaler.mean.push_back(static_cast<float>(means[c]));
    const bool varies = deviation > std::max(1e-10 * std::abs(means[c]), double{FLT_MIN});
    // A checkpoint knows its data by the scaled bits, which include this margin. It must stay
    // negligible in any unit.
    const double margin = std::min(1e-8, 1e-4 * deviation);
    scaler.deviation.push_back(varies ? static_cast<float>(deviation + margin) : 1);
  }
  return scaler;
}

nn::Tensor scaled_inputs(const Dataset& data, const nn::Scaler& scaler) {
  nn::Tensor x = data.inputs();
  scaler.check(data.shape.back());
  scaler.apply(x, x.data());
  x.reshape({x.rows(), x.columns()});
  return x;
}

std::vector<float> balanced_weights(const Dataset& data) {
  return nn::balanced_class_weights(data.classes(), data.labels.size());
}

Dataset smote(const Dataset& data, const nn::Scaler& scaler, std::uint64_t seed, Monitor& monitor,
              std::size_t neighbours) {
  if (data.labels.empty() || neighbours == 0)
    fail("SMOTE needs labels, and at least one neighbour");
  std::vector<std::vector<std::size_t>> members(data.labels.size());
  std::size_t largest = 0;
  for (std::size_t i = 0; i < data.size(); ++i) {
    members.at(data.samples[i].label).push_back(i);
    largest = std::max(largest, members[data.samples[i].label].size());
  }
  Dataset result = data;
  for (std::size_t label = 0; label < members.size(); ++label) {
    const std::size_t count = members[label].size();
    if (count == largest) continue;
    if (count == 0) fail("the label \"", data.labels[label], "\" has no training sample");
    if (count == 1)
      monitor.note(cat("the label \"", data.labels[label],
                       "\" has one training sample, which SMOTE can only repeat"));
    fill_class(data.subset(members[label]), largest - count, scaler, neighbours,
               Random(seed, hash("smote", label)), result);
  }
  monitor.oversampled({data.counts(), result.counts()});
  return result;
}

}  // namespace neuma::train
