// Householder reflections make the matrix tridiagonal, and shifted QR steps then make it diagonal:
// Golub and Van Loan, "Matrix computations", section 8.3. Throughout, A = V^T T V.
#include <neuma/base/eigen.h>
#include <neuma/base/error.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

/// m = H m for the reflection H = I - 2 u u^T, where u is zero before `first`.
void reflect_rows(std::vector<double>& m, const std::vector<double>& u, std::size_t first) {
  const std::size_t n = u.size();
  std::vector<double> along(n);
  for (std::size_t i = first; i < n; ++i) add_scaled(along.data(), u[i], &m[i * n], n);
  for (std::size_t i = first; i < n; ++i) add_scaled(&m[i * n], -2 * u[i], along.data(), n);
}

/// a = H a H, on rows and columns from `first`.
void reflect_both_sides(std::vector<double>& a, const std::vector<double>& u, std::size_t first) {
  const std::size_t n = u.size();
  const std::size_t rest = n - first;
  std::vector<double> w(n);  // 2 (a u - (u^T a u) u), so that H a H = a - u w^T - w u^T.
  for (std::size_t i = first; i < n; ++i) add_scaled(&w[first], 2 * u[i], &a[i * n + first], rest);
  double along = 0;
  for (std::size_t i = first; i < n; ++i) along += u[i] * w[i];
  add_scaled(&w[first], -along, &u[first], rest);
  for (std::size_t i = first; i < n; ++i) {
    add_scaled(&a[i * n + first], -u[i], &w[first], rest);
    add_scaled(&a[i * n + first], -w[i], &u[first], rest);
  }
}

struct Tridiagonal {
  std::vector<double> diagonal, beside, basis;
};

Tridiagonal tridiagonalise(std::vector<double>& a, std::size_t n) {
  Tridiagonal t{std::vector<double>(n), std::vector<double>(n), std::vector<double>(n * n)};
  for (std::size_t i = 0; i < n; ++i) t.basis[i * n + i] = 1;
  for (std::size_t k = 0; k < n; ++k) {
    t.diagonal[k] = a[k * n + k];
    std::vector<double> u(&a[k * n], &a[k * n] + n);
    double square = 0;
    for (std::size_t i = k + 1; i < n; ++i) square += u[i] * u[i];
    if (square < 1e-280) continue;
    // The reflection that folds the rest of row k onto its first entry.
    t.beside[k] = -std::copysign(std::sqrt(square), u[k + 1]);
    const double length = std::sqrt(2 * (square - u[k + 1] * t.beside[k]));
    u[k + 1] -= t.beside[k];
    for (std::size_t i = k + 1; i < n; ++i) u[i] /= length;
    reflect_both_sides(a, u, k + 1);
    reflect_rows(t.basis, u, k + 1);
  }
  return t;
}

void rotate(double* __restrict p, double* __restrict q, double c, double s, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    const double old = p[i];
    p[i] = c * old + s * q[i];
    q[i] = c * q[i] - s * old;
  }
}

/// One QR step with Wilkinson's shift, on rows `first` to `last`: each rotation pushes the entry
/// that spoils the band one row further down.
void chase(Tridiagonal& t, std::size_t first, std::size_t last) {
  std::vector<double>& d = t.diagonal;
  std::vector<double>& e = t.beside;
  const double half = (d[last - 1] - d[last]) / 2;
  const double square = e[last - 1] * e[last - 1];
  const double shift =
      d[last] - square / (half + std::copysign(std::sqrt(half * half + square), half));
  double x = d[first] - shift;
  double bulge = e[first];
  for (std::size_t k = first; k < last; ++k) {
    const double r = std::sqrt(x * x + bulge * bulge);
    const double c = r > 0 ? x / r : 1;
    const double s = r > 0 ? bulge / r : 0;
    if (k > first) e[k - 1] = r;
    const double difference = d[k + 1] - d[k];
    const double moved = s * (s * difference + 2 * c * e[k]);
    d[k] += moved;
    d[k + 1] -= moved;
    x = e[k] = c * s * difference + (c * c - s * s) * e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    rotate(&t.basis[k * d.size()], &t.basis[(k + 1) * d.size()], c, s, d.size());
  }
}

}  // namespace

Eigensystem decompose_symmetric(std::vector<double> matrix, std::size_t size) {
  Tridiagonal t = tridiagonalise(matrix, size);
  double negligible = 0;
  for (std::size_t i = 0; i < size; ++i) {
    negligible = std::max(negligible, 2e-16 * (std::abs(t.diagonal[i]) + std::abs(t.beside[i])));
  }
  for (std::size_t last = size - 1, steps = 0; last > 0; ++steps) {
    if (steps > 100 * size) fail("the eigenvalues do not converge");
    std::size_t first = last;
    while (first > 0 && std::abs(t.beside[first - 1]) > negligible) --first;
    if (first == last) {
      --last;
    } else {
      chase(t, first, last);
    }
  }
  for (std::size_t k = 0; k < size; ++k) {
    const std::size_t top =
        std::max_element(t.diagonal.begin() + k, t.diagonal.end()) - t.diagonal.begin();
    if (top == k) continue;
    std::swap(t.diagonal[k], t.diagonal[top]);
    std::swap_ranges(&t.basis[k * size], &t.basis[k * size] + size, &t.basis[top * size]);
  }
  return {std::move(t.diagonal), std::move(t.basis)};
}

}  // namespace neuma
