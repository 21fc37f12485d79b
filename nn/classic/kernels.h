// The classic learners' inner loops.
#pragma once

#include <neuma/nn/classic/points.h>

namespace neuma::nn {

/// The state of smo.h, as arrays of `size` floats, a multiple of 16.
struct SmoArrays {
  float* gradient;
  const float* rise_bar;  // Zero where beta can rise, else infinite.
  const float* fall_bar;  // The same for falling.
  const float* diagonal;  // K_ii
  std::size_t size;
};

/// The largest gradient of the variables that can rise, and the smallest of those that can fall.
struct Extremes {
  std::size_t highest_at;
  float highest, lowest;
};

/// Points in a plane. Both arrays go on for 16 more entries, which repeat them from the start.
struct Layout {
  float* across;
  float* up;
  std::size_t size;
};

struct ClassicKernels {
  /// `Points::compare`, for `stride` points.
  void (*compare)(Measure measure, const float* panels, std::size_t stride, std::size_t dimensions,
                  const float* rows, std::size_t count, float gamma, float* out);
  float (*dot)(const float* a, const float* b, std::size_t size);
};

/// Those that a trained learner does without.
struct FittingKernels {
  /// The place of the first value below `limit`; `size` or more if there is none.
  std::size_t (*first_below)(const float* values, std::size_t size, float limit);
  /// Pulls the ends of each link together, and pushes its start away from five random points.
  void (*umap_epoch)(Layout layout, const std::uint32_t* from, const std::uint32_t* to,
                     std::size_t links, float rate, std::uint64_t seed);
  /// gradient -= step_i row_i + step_j row_j
  Extremes (*smo_update)(const SmoArrays& smo, float step_i, const float* row_i, float step_j,
                         const float* row_j);
  /// The j that gains most by falling as i rises.
  std::size_t (*smo_partner)(const SmoArrays& smo, std::size_t i, const float* row_i);
};

/// Stands in for the curvature between two equal points.
inline constexpr float least_curvature = 1e-12F;

}  // namespace neuma::nn
