#include "numbers.h"

#include <neuma/base/random.h>
#include <neuma/base/text.h>

namespace course::check {
namespace {

using neuma::cat;

Numbers combined(const Numbers& a, const Numbers& b, float (*operation)(float, float)) {
  Numbers result = a.values.size() >= b.values.size() ? a : b;
  for (int i = 0; i < result.values.size(); ++i)
    result.values[i] = operation(a.values[i % a.values.size()], b.values[i % b.values.size()]);
  return result;
}

}  // namespace

Numbers::Numbers(double number) : values(1, number) {}
Numbers::Numbers(const Vector& vector) : shape{vector.size()}, values(vector) {}
Numbers::Numbers(const Matrix& matrix) : shape{matrix.rows, matrix.columns}, values(matrix) {}

Numbers::Numbers(const Bytes& bytes) : shape{bytes.rows, bytes.columns} {
  for (const signed char byte : bytes) values.push_back(byte);
}

Numbers::Numbers(const Taps& taps) : shape{taps.size(), 0, 0} {
  for (const Matrix& tap : taps) {
    shape = {taps.size(), tap.rows, tap.columns};
    for (const float value : tap) values.push_back(value);
  }
}

Matrix Numbers::matrix() const {
  return shape.size() == 2 ? Matrix(shape[0], shape[1], values.data()) : as_row(values);
}

std::string Numbers::shape_text() const {
  std::string text;
  for (const int size : shape) text += cat(text.empty() ? "" : ", ", size);
  return cat('[', text, ']');
}

std::string Numbers::place_text(int i) const {
  if (shape.size() < 2) return shape.empty() ? "" : cat('[', i, ']');
  const int columns = shape.back(), rows = shape[shape.size() - 2];
  return cat(shape.size() == 3 ? cat('[', i / columns / rows, ']') : "", '(', i / columns % rows,
             ", ", i % columns, ')');
}

Numbers operator+(const Numbers& a, const Numbers& b) {
  return combined(a, b, [](float x, float y) { return x + y; });
}
Numbers operator-(const Numbers& a, const Numbers& b) {
  return combined(a, b, [](float x, float y) { return x - y; });
}
Numbers operator*(const Numbers& a, const Numbers& b) {
  return combined(a, b, [](float x, float y) { return x * y; });
}
Numbers operator/(const Numbers& a, const Numbers& b) {
  return combined(a, b, [](float x, float y) { return x / y; });
}

Numbers each(Numbers x, neuma::FunctionRef<float(float)> function) {
  for (float& value : x.values) value = function(value);
  return x;
}

float sum(const Numbers& x) {
  double total = 0;
  for (const float value : x.values) total += value;
  return total;
}

Matrix as_row(const Vector& x) { return {1, x.size(), x.data()}; }

Matrix transposed(const Matrix& x) {
  Matrix result(x.columns, x.rows);
  for (int i = 0; i < x.size(); ++i) result(i % x.columns, i / x.columns) = x[i];
  return result;
}

Matrix rows_of(const Matrix& x, int first, int count) {
  return {count, x.columns, x.data() + first * x.columns};
}

Vector row_sums(const Matrix& x) {
  Vector sums;
  for (int n = 0; n < x.rows; ++n) sums.push_back(sum(x.row(n)));
  return sums;
}

Vector random_vector(int size, float spread) {
  static neuma::Random random(1);  // Each function is checked in a fresh process.
  Vector x(size);
  for (float& value : x) value = random.uniform(-spread, spread);
  return x;
}

Matrix random_matrix(int rows, int columns, float spread) {
  return {rows, columns, random_vector(rows * columns, spread).data()};
}

Taps random_taps(int taps, int channels, int filters) {
  Taps w(taps);
  for (Matrix& tap : w) tap = random_matrix(channels, filters);
  return w;
}

Vector slopes(Vector& x, const Numbers& dy, neuma::FunctionRef<Numbers()> forward) {
  constexpr float step = 0x1p-7F;
  Vector dx(x.size());
  for (int i = 0; i < x.size(); ++i) {
    const float centre = x[i];
    x[i] = centre + step;
    const Numbers above = forward();
    x[i] = centre - step;
    dx[i] = sum((above - forward()) * dy) / (2 * step);
    x[i] = centre;
  }
  return dx;
}

Matrix slopes(Matrix& x, const Numbers& dy, neuma::FunctionRef<Numbers()> forward) {
  return {x.rows, x.columns, slopes(static_cast<Vector&>(x), dy, forward).data()};
}

}  // namespace course::check
