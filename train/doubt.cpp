#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/train/doubt.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace neuma::train {
namespace {

constexpr float highest = std::numeric_limits<float>::max();

float surprise(std::span<const float> scores) { return -math::log(scores[nn::argmax(scores)]); }

float deviation(std::span<const float> values) {
  double mean = 0, sum = 0;
  for (const float value : values) mean += value / static_cast<double>(values.size());
  for (const float value : values) sum += (value - mean) * (value - mean);
  return static_cast<float>(std::sqrt(sum / static_cast<double>(values.size())));
}

}  // namespace

void Doubt::learn(nn::ModelFile& model, const nn::Tensor& scores, const nn::Tensor& closeness,
                  bool has_others) {
  // A new sample is as likely to fall into any of the count + 1 gaps between these.
  const std::size_t count = scores.rows(), over = (count + 1) / 30;
  if (over == 0) return;
  std::vector<float> doubts(count);
  for (std::size_t i = 0; i < count; ++i) doubts[i] = surprise(scores.row(i));
  // Where the labels are easy to tell apart, the scores barely vary, and say little.
  const float weight = std::max(deviation(doubts), 0.1F) / std::max(deviation(closeness), 1e-3F);
  float most = highest;
  if (has_others && count >= 100) {
    std::vector<float> surprises = doubts;
    std::ranges::sort(surprises);
    most = surprises[count - 1 - count / 100];
    model.extras.add("most_surprise", nn::Tensor({1}, {most}));
  }
  for (std::size_t i = 0; i < count; ++i)
    doubts[i] = doubts[i] > most ? highest : doubts[i] - weight * closeness[i];
  std::ranges::sort(doubts);
  model.extras.add("doubt", nn::Tensor({2}, {weight, doubts[count - over]}));
}

bool Doubt::is_in(const nn::ModelFile& model) { return model.extras.find("doubt") != nullptr; }

Doubt::Doubt(const nn::ModelFile& model)
    : ridge_(std::dynamic_pointer_cast<const nn::KernelRidge>(model.parts().at(0).predictor)),
      weight_(model.extras.floats("doubt", {2})[0]),
      limit_(model.extras.floats("doubt", {2})[1]),
      most_surprise_(highest) {
  if (model.extras.find("most_surprise") != nullptr)
    most_surprise_ = model.extras.floats("most_surprise", {1})[0];
  if (!ridge_) fail("the model has a limit of doubt, but is no kernel ridge");
}

bool Doubt::is_doubtful(const nn::Tensor& x, std::span<const float> scores) const {
  const float doubt = surprise(scores);
  return doubt > most_surprise_ || doubt - weight_ * ridge_->closeness(x)[0] > limit_;
}

}  // namespace neuma::train
