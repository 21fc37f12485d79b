// Elementary functions that give the same bits everywhere, which the C library's do not.
// Use them for whatever reaches a weight or a feature. (std::sqrt, floor and round are exact.)
#pragma once

namespace neuma::math {

inline constexpr double pi = 3.14159265358979323846;
inline constexpr double ln2 = 0.69314718055994530942;

double exp(double x);
double log(double x);
/// For `base` >= 0.
double pow(double base, double exponent);
double tanh(double x);
/// sin(pi x) and cos(pi x): exact at multiples of 1/2, and accurate however large x is.
double sin_pi(double x);
double cos_pi(double x);

}  // namespace neuma::math
