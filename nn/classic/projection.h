// A learned map under which a sample and its variations lie close together:
//
//     z = A s(x) - m,    projection = z / |z|,    s(x)_j = x_j / sqrt(1 + (x_j / limit_j)^2)
//
// s keeps one wild feature from deciding a distance. A projects on the main directions of the rows,
// shrinks those along which the variations move (within-class covariance normalisation), and fades
// those that are then weak. m is the mean. Distances between projections depend only on the angle,
// so samples that are extreme in the same way are alike.
#pragma once

#include <neuma/nn/classic/points.h>
#include <neuma/nn/predictor.h>

#include <memory>

namespace neuma::nn {

/// A member of a family that is a changed copy of an earlier member.
struct Variation {
  std::size_t of = 0;  // The place of that one in the family, where the sample itself has 0.
  float weight = 1;    // How strongly the difference between the two is suppressed.
};

struct ProjectionOptions {
  /// The rows come in families, one after another: a sample, and then one row for each of these.
  std::span<const Variation> variations;
  std::vector<float> limits;  // One for each feature, after the scaler.
  std::size_t dimensions = 512;
  std::uint64_t seed = 1;
};

class Projection {
 public:
  /// An empty one changes nothing.
  Projection() = default;
  /// Learns from `rows` as they are after `scaler`, which is how `operator()` takes them.
  Projection(std::span<const std::span<const float>> rows, const Scaler& scaler,
             const ProjectionOptions& options);
  /// Empty, if `store` added nothing to these.
  explicit Projection(const Arrays& arrays);
  void store(Arrays& arrays) const;

  bool empty() const { return limits_.empty(); }
  std::size_t features() const { return limits_.size(); }
  std::size_t dimensions() const { return mean_.size(); }
  /// From [rows, features] to [rows, dimensions].
  Tensor operator()(Tensor x) const;

 private:
  struct Axes {
    Tensor matrix;  // [dimensions, features]
    Points packed{matrix};
  };

  Tensor softened(Tensor x) const;

  std::vector<float> limits_, mean_;
  std::shared_ptr<const Axes> axes_;  // Megabytes, which copies share.
};

/// Matrices are stored in half precision. One that is rounded before it is used loses nothing then.
Tensor rounded_to_halves(const Tensor& matrix);

}  // namespace neuma::nn
