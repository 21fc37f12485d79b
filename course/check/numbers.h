// Inputs for a check, and arithmetic with which it works out what a known slip would give.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/course/course.h>

#include <string>

namespace course::check {

/// Any result: a number, a vector, a matrix or taps.
struct Numbers {
  Numbers(double number);
  Numbers(const Vector& vector);
  Numbers(const Matrix& matrix);
  Numbers(const Bytes& bytes);
  Numbers(const Taps& taps);

  Matrix matrix() const;
  /// "[3, 4]"
  std::string shape_text() const;
  /// How a student would write the `i`th value: "(1, 2)".
  std::string place_text(int i) const;

  std::vector<int> shape;
  Vector values;
};

// Element by element, in the larger one's shape. The smaller is repeated.
Numbers operator+(const Numbers& a, const Numbers& b);
Numbers operator-(const Numbers& a, const Numbers& b);
Numbers operator*(const Numbers& a, const Numbers& b);
Numbers operator/(const Numbers& a, const Numbers& b);
Numbers each(Numbers x, neuma::FunctionRef<float(float)> function);
float sum(const Numbers& x);

Matrix as_row(const Vector& x);
Matrix transposed(const Matrix& x);
Matrix rows_of(const Matrix& x, int first, int count);
Vector row_sums(const Matrix& x);

/// Uniform between -`spread` and `spread`, and the same in every run.
Vector random_vector(int size, float spread = 1);
Matrix random_matrix(int rows, int columns, float spread = 1);
Taps random_taps(int taps, int channels, int filters);

/// The derivative of sum(dy * forward()) by each element of `x`, which `forward` reads, by central
/// differences.
Vector slopes(Vector& x, const Numbers& dy, neuma::FunctionRef<Numbers()> forward);
Matrix slopes(Matrix& x, const Numbers& dy, neuma::FunctionRef<Numbers()> forward);

}  // namespace course::check
