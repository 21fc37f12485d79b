// Let each feature be known with probability t. A leaf is then reached with probability
//
//     reach(t) = product over the features j on its path of  f_j = t o_j + (1 - t) z_j,
//
// where o_j is 1 if the sample meets the path's conditions on j, else 0, and z_j is the share of
// the training rows that met them. By Owen, "Multilinear extensions of games", feature j's Shapley
// value is the sum over leaves of
//
//     value x the integral from 0 to 1 of  reach(t) (o_j - z_j) / f_j  dt.
//
// The integrand is a polynomial, so a few Gauss-Legendre points give it exactly, and one walk
// through the tree serves all leaves and features.
#include <neuma/base/math.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/train/shap.h>

#include <algorithm>
#include <utility>

namespace neuma::train {
namespace {

/// Two points of the integral at a time.
using Two = double __attribute__((vector_size(16)));
constexpr std::size_t most_twos = nn::Trees::deepest / 4;

/// The sum of weight x p(t) is the integral of p from 0 to 1, for polynomials with up to `terms`
/// terms. The points are the roots of a Legendre polynomial, found by Newton's method.
struct Quadrature {
  explicit Quadrature(std::size_t terms) : size((terms + 3) / 4) {
    const double n = 2.0 * size;
    for (std::size_t i = 0; i < size; ++i) {
      double x = math::cos_pi((i + 0.75) / (n + 0.5));
      double slope = 1;
      for (int round = 0; round < 6; ++round) {
        double value = 1;
        double before = 0;
        for (std::size_t k = 1; k <= 2 * size; ++k) {
          before = std::exchange(value, ((2.0 * k - 1) * x * value - (k - 1.0) * before) / k);
        }
        slope = n * (x * value - before) / (x * x - 1);
        x -= value / slope;
      }
      t[i] = Two{1 - x, 1 + x} / 2;
      weight[i] = Two{1, 1} / ((1 - x * x) * slope * slope);
    }
  }

  std::size_t size;
  Two t[most_twos], weight[most_twos];
};

std::size_t depth_of(const nn::Tree& tree, std::size_t node) {
  if (tree.is_leaf(node)) return 0;
  return 1 +
         std::max(depth_of(tree, tree.nodes[node].next), depth_of(tree, tree.nodes[node].next + 1));
}

/// Adds the tree's mean values, which are its output when nothing is known.
void add_mean(const nn::Tree& tree, std::size_t node, double share, std::span<double> mean) {
  const std::size_t next = tree.nodes[node].next;
  for (std::size_t k = 0; tree.is_leaf(node) && k < mean.size(); ++k) {
    mean[k] += share * tree.values[tree.nodes[node].leaf * mean.size() + k];
  }
  for (std::size_t child = next; !tree.is_leaf(node) && child < next + 2; ++child) {
    add_mean(tree, child, share * tree.share_of(child, node), mean);
  }
}

class Walk {
 public:
  Walk(const nn::Tree& tree, std::size_t width, std::size_t features)
      : tree_(tree),
        width_(width),
        points_(std::min(depth_of(tree, 0), features)),
        path_(features),
        below_((depth_of(tree, 0) + 1) * width * points_.size) {}

  /// Adds to `shap`, which is [width, features].
  void explain(const float* sample, double* shap) {
    sample_ = sample;
    shap_ = shap;
    if (!tree_.is_leaf(0)) visit(0, points_.weight, below_.data());
  }

 private:
  struct Conditions {
    double o = 1, z = 1;
  };

  /// Leaves in `below`, as [width, points], the sum of value x reach over the leaves under `node`.
  void visit(std::size_t node, const Two* reach, Two* below) {
    const std::size_t n = points_.size;
    const nn::TreeNode& split = tree_.nodes[node];
    const std::size_t taken = split.next + (sample_[split.feature] > split.threshold ? 1 : 0);
    const Conditions old = path_[split.feature];
    std::fill_n(below, width_ * n, Two{});
    for (std::size_t child = split.next; child < split.next + 2; ++child) {
      const Conditions now = {child == taken ? old.o : 0, old.z * tree_.share_of(child, node)};
      // A feature that is met again replaces its factor f_j, and takes back its earlier credit.
      Two child_reach[most_twos];
      Two credit[most_twos];
      for (std::size_t i = 0; i < n; ++i) {
        const Two f_old = old.z + points_.t[i] * (old.o - old.z);
        const Two f_now = now.z + points_.t[i] * (now.o - now.z);
        const Two inverse = 1 / (f_old * f_now);
        child_reach[i] = reach[i] * (f_now * f_now * inverse);
        credit[i] = (now.o * old.z - old.o * now.z) * inverse;
      }
      const bool leaf = tree_.is_leaf(child);
      if (!leaf) {
        path_[split.feature] = now;
        visit(child, child_reach, below + width_ * n);
      }
      for (std::size_t k = 0; k < width_; ++k) {
        const double value = leaf ? tree_.values[tree_.nodes[child].leaf * width_ + k] : 1;
        if (value == 0) continue;
        const Two* under = leaf ? child_reach : below + (width_ + k) * n;
        Two sum = {};
        for (std::size_t i = 0; i < n; ++i) {
          below[k * n + i] += value * under[i];
          sum += credit[i] * under[i];
        }
        shap_[k * path_.size() + split.feature] += value * (sum[0] + sum[1]);
      }
    }
    path_[split.feature] = old;
  }

  const nn::Tree& tree_;
  std::size_t width_;
  Quadrature points_;
  std::vector<Conditions> path_;  // For each feature.
  std::vector<Two> below_;        // For each level.
  const float* sample_ = nullptr;
  double* shap_ = nullptr;
};

}  // namespace

ShapValues tree_shap(const nn::Trees& trees, const nn::Tensor& x) {
  const std::size_t features = trees.input_shape().back();
  nn::check_width(x, features);
  std::vector<double> base(trees.start().begin(), trees.start().end());
  for (const nn::Tree& tree : trees.trees())
    add_mean(tree, 0, 1, {&base[tree.first_output], trees.width()});

  ShapValues shap{nn::Tensor({x.rows(), base.size(), features}), {base.begin(), base.end()}};
  const std::size_t each = base.size() * features;
  nn::for_blocks(x.rows(), 32, [&](std::size_t begin, std::size_t end) {
    std::vector<double> sums((end - begin) * each);
    for (const nn::Tree& tree : trees.trees()) {
      Walk walk(tree, trees.width(), features);
      for (std::size_t i = begin; i < end; ++i) {
        walk.explain(x.row(i).data(), &sums[(i - begin) * each + tree.first_output * features]);
      }
    }
    std::copy(sums.begin(), sums.end(), shap.values.row(begin).data());
  });
  return shap;
}

}  // namespace neuma::train
