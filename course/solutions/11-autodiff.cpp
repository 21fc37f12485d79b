// A solution to assignment 11. Its starter, ../11-autodiff.cpp, has the equations and shapes.
#include "course.h"

namespace course {

int tape_add(Tape& tape, int a, int b) {
  tape.push_back({tape[a].value + tape[b].value, a, 1, b, 1});
  return tape.size() - 1;
}

int tape_multiply(Tape& tape, int a, int b) {
  const float left = tape[a].value, right = tape[b].value;
  tape.push_back({left * right, a, right, b, left});
  return tape.size() - 1;
}

int tape_tanh(Tape& tape, int a) {
  const float y = std::tanh(tape[a].value);
  tape.push_back({y, a, 1 - y * y});
  return tape.size() - 1;
}

Vector tape_backward(const Tape& tape, int output) {
  Vector d(tape.size());
  d[output] = 1;
  for (int n = output; n >= 0; --n) {
    const Node& node = tape[n];
    if (node.a >= 0) d[node.a] += d[n] * node.slope_a;
    if (node.b >= 0) d[node.b] += d[n] * node.slope_b;
  }
  return d;
}

int tape_neuron(Tape& tape, const Integers& x, const Integers& w, int b) {
  int sum = b;
  for (int i = 0; i < x.size(); ++i) sum = tape_add(tape, sum, tape_multiply(tape, x[i], w[i]));
  return tape_tanh(tape, sum);
}

}  // namespace course
