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
  const std::span<const float> values = data.keep({x.begin(), x.end()});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const std::string name = cat("row ", i + 1);
    data.samples.push_back(
        {.x = values.subspan(i * x.columns(), x.columns()), .source = data.add_source(name, name)});
  }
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
    data.samples[i].label = classes[i];
  }
  return data;
}

Dataset Dataset::of_targets(const nn::Tensor& x, const nn::Tensor& y) {
  Dataset data = of_rows(x, y.rows());
  const std::span<const float> values = data.keep({y.begin(), y.end()});
  for (std::size_t i = 0; i < y.rows(); ++i)
    data.samples[i].y = values.subspan(i * y.columns(), y.columns());
  return data;
}

std::span<const float> Dataset::keep(std::vector<float> values) {
  if (!storage_) storage_ = std::make_shared<std::vector<std::vector<float>>>();
  return storage_->emplace_back(std::move(values));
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
  result.samples = std::vector<Sample>();
  result.without_evidence.clear();
  result.samples.reserve(chosen.size());
  for (const std::size_t i : chosen) result.samples.push_back(samples.at(i));
  return result;
}

nn::Tensor Dataset::inputs() const {
  const std::size_t time = samples.empty() ? 0 : steps(samples[0]);
  nn::Tensor x(shape.batched(size(), time));
  for (std::size_t i = 0; i < size(); ++i) {
    if (samples[i].x.size() != x.columns())
      fail("sample ", i + 1, " has ", samples[i].x.size(), " values, not ", x.columns());
    std::copy(samples[i].x.begin(), samples[i].x.end(), x.row(i).begin());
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
