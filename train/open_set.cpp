#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/ranking.h>
#include <neuma/base/text.h>
#include <neuma/nn/classic/softmax.h>
#include <neuma/train/folder.h>
#include <neuma/train/open_set.h>

#include <algorithm>

namespace neuma::train {

void set_aside_as_others(Dataset& data, std::string_view label) {
  const auto others = static_cast<int>(find_label(data.labels, label));
  if (others == std::ssize(data.labels)) {
    fail("`others` names the label \"", label, "\", but the files to train on have only ",
         join(data.labels, ", "));
  }
  if (data.labels.size() < 3) fail("training needs two labels besides \"", label, '"');
  data.labels.erase(data.labels.begin() + others);
  for (Sample& sample : data.samples.edit()) {
    sample.augmented = sample.augmented || sample.label == others;
    sample.label = sample.label == others ? no_label : sample.label - (sample.label > others);
  }
  std::erase_if(data.without_evidence, [&](auto& blank) { return blank.label == others; });
  for (Dataset::Blank& blank : data.without_evidence) blank.label -= blank.label > others;
}

Dataset with_others_as_class(Dataset data, std::string label) {
  for (Sample& sample : data.samples.edit()) {
    if (sample.label != no_label) continue;
    sample.label = static_cast<int>(data.labels.size());
    sample.augmented = false;
  }
  data.labels.push_back(std::move(label));
  return data;
}

OpenSet::OpenSet(const nn::Tensor& logits, std::span<const int> classes)
    : limits_(logits.columns() - 1) {
  set_limits(logits, classes);
  // Coordinate descent, in ever smaller steps. Their sum bounds the answer where nothing else does,
  // as when no held-out sample is wrong.
  double least = loss(logits, classes);
  for (const float step : {1.5F, 1.5F, 1.5F, 1.2F, 1.2F, 1.1F, 1.05F, 1.02F}) {
    for (float* value : {&slope_, &sharpness_}) {
      float best = *value;
      for (const float tried : {best * step, best / step}) {
        *value = tried;
        if (const double now = loss(logits, classes); now < least) {
          least = now;
          best = tried;
        }
      }
      *value = best;
    }
  }
}

/// Some labels are more like the others than the rest are. One limit for all would put nearly every
/// false alarm on them, and a limit of their own would let most others pass as theirs. So each
/// limit lies halfway between the two.
void OpenSet::set_limits(const nn::Tensor& logits, std::span<const int> classes) {
  constexpr double familiar_share = 0.92;
  const std::size_t labels = limits_.size();
  std::vector<double> all;
  std::vector<std::vector<double>> by_answer(labels);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (classes[i] == static_cast<int>(labels)) continue;
    all.push_back(excess(logits.row(i)));
    by_answer[nn::argmax(logits.row(i).first(labels))].push_back(all.back());
  }
  const double common = quantile(sorted(all), familiar_share);
  for (std::size_t k = 0; k < labels; ++k) {
    const double own =
        by_answer[k].empty() ? common : quantile(sorted(by_answer[k]), familiar_share);
    limits_[k] = static_cast<float>((common + own) / 2);
  }
}

/// Cross-entropy, where the right scores for one of the others are equal ones. However many they
/// are, the others are a twentieth of the whole.
double OpenSet::loss(const nn::Tensor& logits, std::span<const int> classes) const {
  const auto last = static_cast<int>(limits_.size());
  const auto others = static_cast<double>(std::ranges::count(classes, last));
  const double weight = (static_cast<double>(classes.size()) - others) / (19 * others * last);
  std::vector<float> scores(last);
  double sum = 0;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    score(logits.row(i), scores);
    for (int k = 0; k < last; ++k) {
      if (classes[i] == k || classes[i] == last)
        sum -= (classes[i] == k ? 1 : weight) * math::log(std::max(scores[k], 1e-9F));
    }
  }
  return sum;
}

float OpenSet::excess(std::span<const float> logits) const {
  if (logits.size() != limits_.size() + 1)
    fail("the model has ", counted(limits_.size(), "limit"), " for ", logits.size(), " logits");
  const std::size_t best = nn::argmax(logits.first(limits_.size()));
  return logits.back() - logits[best] / 2 - limits_[best];
}

void OpenSet::score(std::span<const float> logits, std::span<float> scores) const {
  // Short of 1, so that the best label still shows.
  const auto q = static_cast<float>(std::min(0.98, 1 / (1 + math::exp(-slope_ * excess(logits)))));
  for (std::size_t k = 0; k < scores.size(); ++k) scores[k] = sharpness_ * logits[k];
  nn::to_probabilities(scores);
  for (float& value : scores) value = (1 - q) * value + q / static_cast<float>(scores.size());
}

bool OpenSet::is_in(const nn::ModelFile& model) {
  return model.extras.find("open_set_limits") != nullptr;
}

OpenSet::OpenSet(const nn::ModelFile& model)
    : slope_(model.extras.floats("open_set_slope", {1})[0]),
      sharpness_(model.extras.floats("open_set_sharpness", {1})[0]) {
  const nn::Tensor limits =
      model.extras.floats("open_set_limits", {model.info["labels"].items().size()});
  limits_.assign(limits.begin(), limits.end());
}

void OpenSet::store(nn::ModelFile& model) const {
  model.extras.add("open_set_limits", {limits_.size()}, limits_);
  model.extras.add("open_set_slope", nn::Tensor({1}, {slope_}));
  model.extras.add("open_set_sharpness", nn::Tensor({1}, {sharpness_}));
}

}  // namespace neuma::train
