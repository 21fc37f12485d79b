// A solution to assignment 2. Its starter, ../2-beat-matrix.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Vector hann(int size) {
  Vector w(size);
  for (int n = 0; n < size; ++n) w[n] = (1 - std::cos(2 * std::numbers::pi * n / size)) / 2;
  return w;
}

Matrix dft(const Vector& x) {
  const int size = x.size();
  List<double> cosines(size), sines(size);  // One turn, which the angles go round and round.
  for (int n = 0; n < size; ++n) {
    cosines[n] = std::cos(2 * std::numbers::pi * n / size);
    sines[n] = std::sin(2 * std::numbers::pi * n / size);
  }
  Matrix bins(size / 2 + 1, 2);
  for (int k = 0; k < bins.rows; ++k) {
    double real = 0, imaginary = 0;
    for (int n = 0; n < size; ++n) {
      real += x[n] * cosines[k * n % size];
      imaginary -= x[n] * sines[k * n % size];
    }
    bins(k, 0) = real;
    bins(k, 1) = imaginary;
  }
  return bins;
}

Matrix spectrogram(const Vector& samples, int size, int hop) {
  const Vector window = hann(size);
  Matrix power((samples.size() - size) / hop + 1, size / 2 + 1);
  for (int t = 0; t < power.rows; ++t) {
    Vector frame(size);
    for (int n = 0; n < size; ++n) frame[n] = window[n] * samples[t * hop + n];
    const Matrix bins = dft(frame);
    for (int k = 0; k < power.columns; ++k)
      power(t, k) = bins(k, 0) * bins(k, 0) + bins(k, 1) * bins(k, 1);
  }
  return power;
}

Vector onset_strength(const Matrix& levels) {
  Vector onset(levels.rows - 1);
  for (int t = 0; t < onset.size(); ++t) {
    for (int b = 0; b < levels.columns; ++b)
      onset[t] += std::max(0.0F, levels(t + 1, b) - levels(t, b));
  }
  return onset;
}

}  // namespace course
