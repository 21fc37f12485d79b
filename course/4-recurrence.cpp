// Assignment 4: an LSTM, and backpropagation through time.
// Read docs/course/4-recurrence.md, and check your work with `make check LESSON=4`.
//
// It has H units, and reads one sequence of T steps with I inputs each. The four layers i, f, g and
// o lie side by side, in that order, so for unit j their sums are
//
//     a[j], a[H + j], a[2 H + j] and a[3 H + j].
//
// From course.h:
//
//     Cell           one step's vectors i, f, g, o, c and h, each [H]; `Cell cell(H);` is zeros
//     CellGradients  da [4 H] and dc_before [H]
//     Lstm           the weights w [I, 4 H], u [H, 4 H] and b [4 H]
#include "course.h"

namespace course {

/// One step, from the sums a [4 H] and the last step's cell c_before [H]. For each unit:
///
///     i, f and o are the sigmoids of their sums, and g is the std::tanh of its sum
///     c = f c_before + i g
///     h = o tanh(c)
///
/// Assignment 1's sigmoid takes a whole Matrix. For one number s, it is 1 / (1 + std::exp(-s)).
Cell lstm_cell(const Vector& a, const Vector& c_before) {
  // Your code goes here.
  throw NotWritten();
}

/// The T cells of the sequence x [T, I]; a List has `push_back`. Step t gives lstm_cell these sums:
///
///     a[k] = b[k] + sum over i of x(t, i) w(i, k) + sum over j of h_before[j] u(j, k)
///
/// h_before and c_before are those of step t - 1, and zeros at the first step.
List<Cell> lstm(const Matrix& x, const Lstm& weights) {
  // Your code goes here.
  throw NotWritten();
}

/// One step back. dh [H] is the gradient by this step's h. dc [H] is what the next step hands back
/// to this step's c. But c also acts through h, so its whole gradient is
///
///     total = dc + dh o (1 - tanh(c)^2)
///
/// The two equations of lstm_cell then give
///
///     di = total g      df = total c_before      dg = total i      do = dh tanh(c)
///     dc_before = total f
///
/// For da, multiply each of the four by its slope: s (1 - s) for a sigmoid s, and 1 - g^2 for g.
/// End with `return {da, dc_before};`. Mind that `do` is a keyword of C++.
CellGradients lstm_cell_backward(const Cell& cell, const Vector& c_before, const Vector& dh,
                                 const Vector& dc) {
  // Your code goes here.
  throw NotWritten();
}

/// The gradients of w, u and b, in their shapes: end with `return {dw, du, db};`. `cells` is what
/// lstm gave. dy [T, H] is the gradient that reaches each step's h from outside. Go from the last
/// step to the first, where h_before and c_before are zeros again:
///
///     dh = row t of dy + the dh_before of step t + 1       (nothing, at the last step)
///     dc = the dc_before of step t + 1                     (zeros, at the last step)
///     da and dc_before come from lstm_cell_backward
///     dw(i, k) += x(t, i) da[k]      du(j, k) += h_before[j] da[k]      db[k] += da[k]
///     dh_before[j] = sum over k of da[k] u(j, k)
Lstm lstm_backward(const Matrix& x, const Lstm& weights, const List<Cell>& cells,
                   const Matrix& dy) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
