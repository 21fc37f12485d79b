#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/loss.h>

namespace neuma::nn {
namespace {

/// Calls `visit(item, count, weight)` for the items of the rows from `begin` to `end`; an item is
/// one group of one row. Those of a cross-entropy come one by one. Other losses are sums over
/// elements, so rows of equal weight that would not fill a vector come in runs.
template <class Visit>
void for_items(const Loss& loss, const Values& y, const Targets& targets, std::size_t begin,
               std::size_t end, const Visit& visit) {
  const auto weight_of = [&](std::size_t row) {
    const bool padding = y.lengths != nullptr && row % y.time >= y.lengths[row / y.time];
    return padding ? 0 : targets.weights.empty() ? 1 : targets.weights[row];
  };
  for (std::size_t row = begin, next = 0; row < end; row = next) {
    const float weight = weight_of(row);
    next = row + 1;
    if (loss.kind == Loss::Kind::cross_entropy) {
      for (std::size_t item = row * loss.groups; item < next * loss.groups; ++item) {
        visit(item, 1, targets.values[item] < 0 ? 0 : weight);
      }
    } else {
      while (y.channels < panel_width && next < end && weight_of(next) == weight) ++next;
      visit(row * loss.groups, (next - row) * loss.groups, weight);
    }
  }
}

void check_targets(const Loss& loss, const Values& y, const Targets& targets) {
  if (loss.groups == 0 || y.channels % loss.groups != 0)
    fail(y.channels, " outputs do not make ", loss.groups, " equal groups");
  const std::size_t expected = y.rows() * loss.targets_per_row(y.channels);
  if (targets.values.size() != expected) {
    fail("an output of ", y.rows(), " x ", y.channels, " needs ", counted(expected, "target"),
         ", not ", targets.values.size());
  }
  if (!targets.weights.empty() && targets.weights.size() != y.rows()) {
    fail("expected a weight for each of ", counted(y.rows(), "row"), ", found ",
         targets.weights.size());
  }
  if (loss.kind != Loss::Kind::cross_entropy) return;
  const std::size_t classes = y.channels / loss.groups;
  if (classes < 2) fail("cross-entropy needs at least two outputs; one takes binary cross-entropy");
  for (const float target : targets.values) {
    if (!(target < static_cast<float>(classes)))
      fail("a target is class ", target, ", but the model has ", classes, " outputs");
  }
}

}  // namespace

MeanLoss compute_loss(const Loss& loss, const Values& y, const Targets& targets, float* dy) {
  check_targets(loss, y, targets);
  MeanLoss result;
  for_items(loss, y, targets, 0, y.rows(), [&](std::size_t, std::size_t count, float weight) {
    result.weight += static_cast<double>(count) * weight;
  });
  const float per_weight = result.weight > 0 ? static_cast<float>(1 / result.weight) : 0;

  const GradientKernels& k = kernels<GradientKernels>();
  const auto elementwise =
      loss.kind == Loss::Kind::squared_error ? k.squared_error : k.binary_cross_entropy;
  const std::size_t n = y.channels / loss.groups;
  constexpr std::size_t most_parts = 64;
  const std::size_t grain = y.rows() / most_parts + task_floats / (y.channels + 64) + 1;
  double parts[most_parts] = {};
  parallel_ranges(y.rows(), grain, [&](std::size_t begin, std::size_t end) {
    double sum = 0;
    for_items(loss, y, targets, begin, end, [&](std::size_t item, std::size_t count, float weight) {
      const std::size_t at = item * n;
      if (weight == 0) return clear(dy + at, count * n);
      const float share = weight * per_weight;
      sum += double{weight} *
             (loss.kind == Loss::Kind::cross_entropy
                  ? k.cross_entropy(dy + at, y.data + at,
                                    static_cast<std::size_t>(targets.values[item]), n, share)
                  : elementwise(dy + at, y.data + at, &targets.values[at], count * n, share));
    });
    parts[begin / grain] = sum;
  });
  for (std::size_t i = 0; i * grain < y.rows() && result.weight > 0; ++i)
    result.mean += parts[i] / result.weight;
  return result;
}

}  // namespace neuma::nn
