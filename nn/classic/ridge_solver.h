// Fits the models of kernel_ridge.h. The costly work depends only on the rows, so one solver serves
// any targets, and also gives what cross-validation would, in closed form.
//
// With F the kernel between the rows and the centres, its columns centred, and K that among the
// centres, (F^T F + penalty K) w = F^T y. Floats would not bear that matrix, so it is taken in two
// steps: U^T U = K^-1 gives the Nystrom features P = F U^T, and V^T V = (P^T P + penalty I)^-1
// gives Z = P V^T. Then w = U^T V^T Z^T y, and the hat matrix is H = Z Z^T + 1 / rows.
#pragma once

#include <neuma/nn/classic/kernel_ridge.h>

namespace neuma::nn {

class RidgeSolver {
 public:
  using Groups = std::vector<std::vector<std::size_t>>;

  /// The groups of rows `to_draw_from` take turns to give a centre.
  RidgeSolver(const Tensor& x, Groups to_draw_from, const KernelRidgeOptions& options);

  /// `y` is [rows, targets].
  KernelRidge fit(const Tensor& y, KernelRidge::Link link) const;
  /// For each row, f as it would be if fitted without the row's group: y - (I - H)^-1 (y - f), with
  /// the group's own block of H. Each row is in one group, and a group is in rising order.
  Tensor held_out(const Tensor& y, const Groups& groups) const;
  /// For each row, `KernelRidge::closeness` without the centres from its own group.
  Tensor held_out_closeness(const Groups& groups) const;

 private:
  /// Takes the columns' means from `y`, and returns them.
  static std::vector<double> centre(Tensor& y);

  KernelRidge unfitted_;
  std::vector<double> means_;  // Of the columns of F.
  std::vector<std::size_t> centre_rows_;
  Tensor points_, u_, v_, z_;
};

}  // namespace neuma::nn
