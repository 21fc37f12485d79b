#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/loss.h>

namespace neuma::nn {
namespace {

float weight_of(const LossPass& pass, std::size_t row) {
  const Values& y = pass.y;
  const std::size_t step = y.spatial == 1 ? row : row / y.spatial;
  if (y.lengths != nullptr) return pass.weight(step / y.time, step % y.time);
  return pass.targets.weights.empty() ? 1 : pass.targets.weights[step];
}

/// The weighted mean over items of `size` outputs each. `for_items(begin, end, visit)` calls
/// `visit(item, count, weight)` for the runs of items in those rows. `run_loss(item, count, share)`
/// returns a run's sum, and writes `share` times its gradient.
template <class ForItems, class RunLoss>
MeanLoss weighted_mean(const LossPass& pass, std::size_t size, const ForItems& for_items,
                       const RunLoss& run_loss) {
  const std::size_t rows = pass.y.rows();
  MeanLoss result;
  for_items(0, rows, [&](std::size_t, std::size_t count, float weight) {
    result.weight += static_cast<double>(count) * weight;
  });
  const float per_weight = result.weight > 0 ? static_cast<float>(1 / result.weight) : 0;

  constexpr std::size_t most_parts = 64;
  const std::size_t grain = rows / most_parts + task_floats / (pass.y.channels + 64) + 1;
  double parts[most_parts] = {};
  parallel_ranges(rows, grain, [&](std::size_t begin, std::size_t end) {
    double sum = 0;
    for_items(begin, end, [&](std::size_t item, std::size_t count, float weight) {
      if (weight == 0) return clear(pass.dy.data + item * size, count * size);
      sum += double{weight} * run_loss(item, count, weight * per_weight);
    });
    parts[begin / grain] = sum;
  });
  for (std::size_t i = 0; i * grain < rows && result.weight > 0; ++i)
    result.mean += parts[i] / result.weight;
  return result;
}

/// For a sum over elements. Rows of equal weight that would not fill a vector go in runs.
MeanLoss element_loss(const LossPass& pass, decltype(GradientKernels::squared_error) kernel) {
  const std::size_t n = pass.y.channels;
  const auto for_rows = [&](std::size_t begin, std::size_t end, const auto& visit) {
    for (std::size_t row = begin, next = begin; row < end; row = next) {
      const float weight = weight_of(pass, next++);
      while (n < panel_width && next < end && weight_of(pass, next) == weight) ++next;
      visit(row, next - row, weight);
    }
  };
  return weighted_mean(pass, n, for_rows, [&](std::size_t row, std::size_t count, float share) {
    return kernel(pass.dy.data + row * n, pass.y.data + row * n, &pass.targets.values[row * n],
                  count * n, share);
  });
}

}  // namespace

MeanLoss Mse::compute(const LossPass& pass) const {
  return element_loss(pass, kernels<GradientKernels>().squared_error);
}

MeanLoss BinaryCrossEntropy::compute(const LossPass& pass) const {
  return element_loss(pass, kernels<GradientKernels>().binary_cross_entropy);
}

MeanLoss CrossEntropy::compute(const LossPass& pass) const {
  const std::span<const float> classes = pass.targets.values;
  if (groups_ == 0 || pass.y.channels % groups_ != 0)
    fail(pass.y.channels, " outputs do not make ", groups_, " equal groups");
  const std::size_t n = pass.y.channels / groups_;
  if (n < 2) fail("cross-entropy needs at least two outputs; one takes binary cross-entropy");
  for (const float target : classes) {
    if (!(target < static_cast<float>(n)))
      fail("a target is class ", target, ", but the model has ", n, " outputs");
  }
  const auto for_choices = [&](std::size_t begin, std::size_t end, const auto& visit) {
    for (std::size_t row = begin; row < end; ++row) {
      const float weight = weight_of(pass, row);
      for (std::size_t i = row * groups_; i < (row + 1) * groups_; ++i)
        visit(i, 1, classes[i] < 0 ? 0 : weight);
    }
  };
  const auto kernel = kernels<GradientKernels>().cross_entropy;
  return weighted_mean(pass, n, for_choices, [&](std::size_t i, std::size_t, float share) {
    return kernel(pass.dy.data + i * n, pass.y.data + i * n, static_cast<std::size_t>(classes[i]),
                  n, share);
  });
}

AnyLoss::AnyLoss() : AnyLoss(CrossEntropy()) {}

}  // namespace neuma::nn
