#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/train/dataset.h>

#include <algorithm>
#include <unordered_map>

namespace neuma::train {
namespace {

Dataset of_rows(const nn::Tensor& x, std::size_t targets) {
  if (x.shape().rank() < 2)
    fail("expected [samples, channels] or [samples, time, channels], found ", x.shape().text());
  if (targets != x.rows())
    fail("expected a target for each of ", counted(x.rows(), "sample"), ", found ", targets);
  Dataset data;
  data.shape = nn::Shape(std::span(x.shape().begin() + 1, x.shape().end()));
  data.samples = {x.rows(), [](std::size_t i) { return Sample{.source = i}; }};
  data.sources = {x.rows(), [](std::size_t i) {
                    const std::string name = cat("row ", i + 1);
                    return Source{name, name};
                  }};
  data.set_rows(&Sample::x, data.keep({x.begin(), x.end()}));
  return data;
}

}  // namespace

Dataset Dataset::of_classes(const nn::Tensor& x, std::span<const int> classes,
                            std::vector<std::string> names) {
  Dataset data = of_rows(x, classes.size());
  data.labels = std::move(names);
  const std::size_t most = data.labels.empty() ? std::size_t{1} << 20 : data.labels.size();
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (static_cast<std::size_t>(classes[i]) >= most)
      fail("row ", i + 1, ": expected a class from 0 to ", most - 1, ", found ", classes[i]);
    while (data.labels.size() <= static_cast<std::size_t>(classes[i]))
      data.labels.push_back(cat(data.labels.size()));
  }
  data.set_labels({classes.begin(), classes.end()});
  return data;
}

Dataset Dataset::of_targets(const nn::Tensor& x, const nn::Tensor& y) {
  Dataset data = of_rows(x, y.rows());
  data.set_rows(&Sample::y, data.keep({y.begin(), y.end()}));
  return data;
}

std::span<const float> Dataset::keep(std::vector<float> values) {
  if (!storage_) storage_ = std::make_shared<std::vector<std::vector<float>>>();
  return storage_->emplace_back(std::move(values));
}

void Dataset::set_rows(std::span<const float> Sample::*field, std::span<const float> values) {
  const std::size_t width = samples.empty() ? 0 : values.size() / size();
  samples = samples.changed(
      [=](Sample& sample, std::size_t i) { sample.*field = values.subspan(i * width, width); });
}

void Dataset::set_labels(std::vector<int> classes) {
  samples = samples.changed(
      [all = std::move(classes)](Sample& sample, std::size_t i) { sample.label = all[i]; });
}

bool Dataset::join(std::size_t a, std::size_t b) {
  if (groups_.use_count() != 1)
    groups_ = std::make_shared<DisjointSets>(groups_ ? *groups_ : DisjointSets());
  return groups_->join(a, b);
}

std::vector<std::size_t> Dataset::groups() const {
  return groups_ ? groups_->firsts(sources.size()) : DisjointSets().firsts(sources.size());
}

std::size_t Dataset::add_source(std::string path, std::string name) {
  sources.push_back({std::move(path), std::move(name)});
  return sources.size() - 1;
}

void Dataset::group_by(std::vector<std::uint64_t> keys) {
  if (keys.size() != sources.size())
    fail("expected a key for each of ", counted(sources.size(), "source"), ", found ", keys.size());
  std::unordered_map<std::uint64_t, std::size_t> firsts;
  for (std::size_t source = 0; source < keys.size(); ++source) {
    if (keys[source] != 0) join(source, firsts.try_emplace(keys[source], source).first->second);
  }
  group_keys_.push_back(std::make_shared<const std::vector<std::uint64_t>>(std::move(keys)));
}

std::size_t Dataset::count_sources() const {
  std::vector<bool> used(sources.size());
  for (const Sample& sample : samples) used[sample.source] = true;
  return std::count(used.begin(), used.end(), true);
}

Dataset Dataset::subset(std::span<const std::size_t> chosen) const {
  Dataset result = *this;
  result.samples = samples.select(chosen);
  result.given_folds = std::vector<int>();
  result.without_evidence.clear();
  return result;
}

nn::Tensor Dataset::inputs() const {
  const std::size_t time = samples.empty() ? 0 : steps(samples[0]);
  nn::Tensor x(shape.batched(size(), time));
  for (std::size_t i = 0; i < size(); ++i) {
    const std::span<const float> values = samples[i].x;
    if (values.size() != x.columns())
      fail("sample ", i + 1, " has ", values.size(), " values, not ", x.columns());
    std::copy(values.begin(), values.end(), x.row(i).begin());
  }
  return x;
}

std::vector<int> Dataset::classes() const {
  std::vector<int> result(size());
  for (std::size_t i = 0; i < size(); ++i) result[i] = samples[i].label;
  return result;
}

std::vector<std::size_t> Dataset::counts() const {
  std::vector<std::size_t> result(labels.size());
  for (const Sample& sample : samples) {
    if (sample.label != no_label) ++result.at(sample.label);
  }
  return result;
}

std::uint64_t Dataset::hash() const {
  std::uint64_t result = neuma::hash(Json::array(labels).dump());
  for (const Sample& sample : samples) {
    result = neuma::hash(
        bytes_of(sample.y),
        neuma::hash(bytes_of(sample.x), result + static_cast<std::uint64_t>(sample.label)));
  }
  return result;
}

}  // namespace neuma::train
