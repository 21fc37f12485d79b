// Assignment 2: from samples to a spectrogram, and from band levels to the starts of notes.
// Read docs/course/2-beat-matrix.md, and check your work with `make check LESSON=2`.
//
// Pi is std::numbers::pi. Mind that in C++ a quotient of two ints is rounded down.
#include "course.h"

namespace course {

/// The Hann window fades a frame in and out. For n from 0 to N - 1, where N is `size`:
///
///     w[n] = (1 - cos(2 pi n / N)) / 2
Vector hann(int size) {
  // Your code goes here.
  throw NotWritten();
}

/// The discrete Fourier transform of N samples, with no window. For k from 0 to N / 2, inclusive:
///
///     X(k, 0) =  sum over n of x[n] cos(2 pi k n / N)      the real part
///     X(k, 1) = -sum over n of x[n] sin(2 pi k n / N)      the imaginary part
///
/// x is [N], and X is [N / 2 + 1, 2]. The higher k would only mirror these.
Matrix dft(const Vector& x) {
  // Your code goes here.
  throw NotWritten();
}

/// Frame t is the `size` samples from t * hop on. Multiply it by the Hann window, take its dft X,
/// and keep the power:
///
///     P(t, k) = X(k, 0)^2 + X(k, 1)^2
///
/// P is [frames, size / 2 + 1], with every frame that lies wholly within the samples. There is at
/// least one.
Matrix spectrogram(const Vector& samples, int size, int hop) {
  // Your code goes here.
  throw NotWritten();
}

/// A note starts where some band gets louder. A band that fades meanwhile takes nothing away:
///
///     onset[t] = sum over b of max(0, levels(t + 1, b) - levels(t, b))
///
/// levels is [frames, bands], and onset is [frames - 1].
Vector onset_strength(const Matrix& levels) {
  // Your code goes here.
  throw NotWritten();
}

}  // namespace course
