#include <neuma/base/host.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/train/shap.h>

#include <algorithm>

namespace neuma::train {
namespace {

/// Turns `hidden` into `sample` one feature at a time, and adds each change in the scores to that
/// feature's entry in `sums`, which is [outputs, features].
void reveal(Scorer score, std::span<const float> hidden, std::span<const float> sample,
            std::span<const std::size_t> order, std::span<double> sums) {
  constexpr std::size_t longest_batch = 256;
  std::vector<float> row(hidden.begin(), hidden.end());
  for (std::size_t first = 0; first < order.size(); first += longest_batch) {
    const auto steps = order.subspan(first, std::min(longest_batch, order.size() - first));
    nn::Tensor batch({steps.size() + 1, row.size()});
    for (std::size_t step = 0; step <= steps.size(); ++step) {
      if (step > 0) row[steps[step - 1]] = sample[steps[step - 1]];
      std::copy(row.begin(), row.end(), batch.row(step).data());
    }
    const nn::Tensor scores = score(batch);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      for (std::size_t k = 0; k < scores.columns(); ++k) {
        sums[k * row.size() + steps[step]] += double{scores(step + 1, k)} - scores(step, k);
      }
    }
  }
}

}  // namespace

ShapValues sampled_shap(Scorer score, const nn::Tensor& x, const nn::Tensor& background,
                        std::size_t orders, std::uint64_t seed) {
  nn::check_features(background);
  nn::check_width(x, background.columns());
  nn::check_positive("the number of orders", orders);
  orders = (orders + background.rows() - 1) / background.rows() * background.rows();

  const nn::Tensor unknown = score(background);
  const std::size_t outputs = unknown.columns();
  ShapValues shap{nn::Tensor({x.rows(), outputs, x.columns()})};
  for (std::size_t k = 0; k < outputs; ++k) {
    shap.base.push_back(nn::spread_of(std::span<const float>(unknown).subspan(k), outputs).mean);
  }
  parallel_job(x.rows(), [&](std::size_t i) {
    check_stop();
    Random random(seed, i);
    std::vector<double> sums(shap.values.columns());
    for (std::size_t turn = 0; turn < orders; ++turn) {
      const std::span<const float> hidden = background.row(turn % background.rows());
      std::vector<std::size_t> order = random.permutation(x.columns());
      std::erase_if(order, [&](std::size_t feature) { return hidden[feature] == x(i, feature); });
      reveal(score, hidden, x.row(i), order, sums);
      std::reverse(order.begin(), order.end());
      reveal(score, hidden, x.row(i), order, sums);
    }
    for (std::size_t j = 0; j < sums.size(); ++j) shap.values(i, j) = sums[j] / (2 * orders);
  });
  return shap;
}

}  // namespace neuma::train
