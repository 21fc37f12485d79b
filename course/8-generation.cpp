// Assignment 8: from a network's scores for K kinds of event to the one event that is played.
// Read docs/course/8-generation.md, and check your work with `make check LESSON=8`.
//
//     draw(nucleus(with_temperature(z, 0.9), 0.95), u)
//
// It builds on assignment 3: you may call your softmax. `Matrix(1, z.size(), z.data())` is a vector
// as a matrix of one row, and `p.row(0)` is that row as a vector.
#include "course.h"

namespace course {

/// p[k] = e^(z[k] / temperature) / sum over j of e^(z[j] / temperature)
///
/// z and p are [K]. The temperature is above 0, but may be tiny.
Vector with_temperature(const Vector& z, float temperature) {
  // Your code goes here.
  throw NotWritten();
}

/// Nucleus, or top-p, sampling. Take events from the likeliest down, until those taken have at
/// least `top_p` of the probability between them, or none is left. Always take one. Set the others
/// to 0, and scale those taken so that they sum to 1 again.
///
/// p and the result are [K], with each event in its own place.
Vector nucleus(const Vector& p, float top_p) {
  // Your code goes here.
  throw NotWritten();
}

/// Lay the probabilities p [K] end to end, and return the event in whose stretch the random number
/// u falls, with 0 <= u < 1. That is the first k with u < p[0] + ... + p[k].
///
/// Rounding can leave the whole sum just short of u. Then return the last event whose p is above 0.
int draw(const Vector& p, float u) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
