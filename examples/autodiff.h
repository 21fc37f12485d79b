// Reverse-mode automatic differentiation, with the standard library alone. Arithmetic on `Var`s
// notes each step on a tape, and `gradient` applies the chain rule along it, backwards.
// See docs/course/11-autodiff.md.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace autodiff {

/// One step y = f(a, b): where a and b are on the tape, and the slopes dy/da and dy/db.
struct Node {
  std::size_t a, b;
  double slope_a, slope_b;
};
using Tape = std::vector<Node>;

/// A number, and the place of the step that made it.
struct Var {
  Tape* tape;
  std::size_t place;
  double value;
};

inline Var record(double value, Var a, double slope_a, Var b, double slope_b) {
  a.tape->push_back({a.place, b.place, slope_a, slope_b});
  return {a.tape, a.tape->size() - 1, value};
}
inline Var record(double value, Var a, double slope) { return record(value, a, slope, a, 0); }

/// A number that comes from outside, such as a weight. It hands nothing back.
inline Var input(Tape& tape, double value) { return record(value, {&tape, tape.size(), value}, 0); }

// Each operation states its value and its own slopes, and knows nothing of the others.
inline Var operator+(Var a, Var b) { return record(a.value + b.value, a, 1, b, 1); }
inline Var operator-(Var a, Var b) { return record(a.value - b.value, a, 1, b, -1); }
inline Var operator*(Var a, Var b) { return record(a.value * b.value, a, b.value, b, a.value); }
inline Var operator+(Var a, double c) { return record(a.value + c, a, 1); }
inline Var operator*(Var a, double c) { return record(a.value * c, a, c); }
inline Var log(Var a) { return record(std::log(a.value), a, 1 / a.value); }
inline Var tanh(Var a) {
  const double y = std::tanh(a.value);
  return record(y, a, 1 - y * y);
}
inline Var sigmoid(Var a) {
  const double y = 1 / (1 + std::exp(-a.value));
  return record(y, a, y * (1 - y));
}

/// The derivative of `loss` by the number at each place. A number's users all come after it on the
/// tape, so its sum is complete by the time that the loop reaches it.
inline std::vector<double> gradient(Var loss) {
  std::vector<double> d(loss.tape->size());
  d[loss.place] = 1;
  for (std::size_t n = loss.place + 1; n-- > 0;) {
    const Node& node = (*loss.tape)[n];
    d[node.a] += d[n] * node.slope_a;
    d[node.b] += d[n] * node.slope_b;
  }
  return d;
}

}  // namespace autodiff
