// Sequential minimal optimisation solves the problem behind every SVM:
//
//     maximise  sum_i target_i beta_i - 1/2 sum_ij beta_i beta_j K(x_i, x_j)
//     with      low_i <= beta_i <= high_i  and  sum_i beta_i = 0.
//
// Its gradient is g_i = target_i - sum_j beta_j K(x_i, x_j). Each step raises the beta_i of largest
// gradient and lowers one beta_j by as much, with j chosen as in Fan, Chen and Lin, "Working set
// selection using second order information for training support vector machines". At the optimum,
// no variable that can rise has a larger gradient than one that can fall.
#pragma once

#include <neuma/nn/classic/kernels.h>

namespace neuma::nn {

/// Rows of the kernel matrix, computed on demand. The least recently used one makes room.
class KernelCache {
 public:
  /// It keeps two rows even if `bytes` is less.
  KernelCache(Tensor x, Measure measure, float gamma, std::size_t bytes);
  /// The cache for some of the points, in a quarter of the memory.
  KernelCache subset(std::span<const std::size_t> points) const;

  /// Valid until the next call but one.
  const float* row(std::size_t i);
  const Floats& diagonal() const { return diagonal_; }

 private:
  struct Slot {
    std::size_t owner, last_use;
    UnsetFloats values;
  };

  Tensor x_;
  Points points_;
  Measure measure_;
  float gamma_;
  std::size_t bytes_, clock_ = 0;
  Floats diagonal_;
  std::vector<Slot> slots_;
  std::vector<std::size_t> slot_of_, times_computed_;
};

struct SmoVariable {
  float target, low, high;
};

class Smo {
 public:
  /// Starts from beta = 0.
  Smo(KernelCache& kernel, std::vector<SmoVariable> variables);

  /// Steps until no two gradients are out of order by more than `tolerance`. False if that takes
  /// far more steps than a well-scaled problem needs.
  bool solve(float tolerance);

  double beta(std::size_t i) const { return beta_[i]; }
  /// sum_j beta_j K(x_i, x_j)
  float output(std::size_t i) const { return variables_[i].target - gradient_[i]; }
  float bias() const;

 private:
  void solve(float tolerance, std::size_t& steps_left);
  void step();
  void solve_undecided(float tolerance, std::size_t& steps_left);
  void set(std::size_t i, double beta);
  void update(float step_i, const float* row_i, float step_j, const float* row_j);
  SmoArrays arrays();
  float gap() const { return extremes_.highest - extremes_.lowest; }

  KernelCache& kernel_;
  const FittingKernels& loops_;
  std::vector<SmoVariable> variables_;
  std::vector<double> beta_;
  Floats gradient_, rise_bar_, fall_bar_;
  Extremes extremes_{};
};

}  // namespace neuma::nn
