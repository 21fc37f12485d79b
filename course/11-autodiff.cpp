// Assignment 11: reverse-mode automatic differentiation, on a tape.
// Read docs/course/11-autodiff.md, and check your work with `make check LESSON=11`.
//
// A Tape is a list of the numbers that a computation has made, in the order in which it made them.
// A number is known by its place on the tape. Its Node has
//
//     value              the number itself
//     a and b            the places of its operands, or -1 where it has none
//     slope_a, slope_b   the derivative of the value by each operand
//
// An input has no operands. An operation adds one node to the end, and returns that node's place:
//
//     tape.push_back({.value = ..., .a = a, .slope_a = ..., .b = b, .slope_b = ...});
//     return tape.size() - 1;
#include "course.h"

namespace course {

/// The sum of the numbers at the places a and b.
int tape_add(Tape& tape, int a, int b) {
  // Your code goes here.
  throw NotWritten();
}

/// Their product. a and b may be the same place.
int tape_multiply(Tape& tape, int a, int b) {
  // Your code goes here.
  throw NotWritten();
}

/// y = tanh of the number at a, whose slope is 1 - y^2. It has no operand b.
int tape_tanh(Tape& tape, int a) {
  // Your code goes here.
  throw NotWritten();
}

/// The derivative of the number at `output` by every number on the tape: d is [tape.size()].
///
/// Start with d[output] = 1, and walk from there to the start. By the chain rule, node n hands
/// d[n] slope_a to its operand a, and d[n] slope_b to b. A number that was used several times gets
/// the sum.
Vector tape_backward(const Tape& tape, int output) {
  // Your code goes here.
  throw NotWritten();
}

/// Lesson 1's neuron, tanh(b + sum over i of x[i] w[i]), from your three operations. x and w are
/// lists of places, b is a place, and so is the result.
///
/// There is no backward pass to write. The check builds a network of these, and your tape_backward
/// finds its gradient.
int tape_neuron(Tape& tape, const Integers& x, const Integers& w, int b) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
