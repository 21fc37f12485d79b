// Arithmetic on signals in time, for descriptors.h.
#pragma once

#include <neuma/audio/kernels.h>
#include <neuma/base/floats.h>

#include <algorithm>
#include <span>

namespace neuma::audio {

using Row = std::span<const float>;

/// A matrix in row-major order: [channels, time], unless a function says otherwise.
class Signals {
 public:
  struct Shape {
    std::size_t rows = 0, columns = 0;
  };

  /// The values are left for the caller to set.
  explicit Signals(Shape shape) : shape_(shape), values_(unset_floats(size())) {}
  Signals(Shape shape, Row values) : Signals(shape) { std::copy_n(values.data(), size(), data()); }
  Signals(const Signals& other) : Signals(other.shape_, other) {}
  Signals(Signals&&) noexcept = default;
  Signals& operator=(Signals&&) noexcept = default;

  Shape shape() const { return shape_; }
  std::size_t rows() const { return shape_.rows; }
  std::size_t columns() const { return shape_.columns; }
  std::size_t size() const { return rows() * columns(); }
  float* data() { return values_.get(); }
  const float* data() const { return values_.get(); }
  operator std::span<float>() { return {data(), size()}; }
  operator Row() const { return {data(), size()}; }
  float& operator()(std::size_t i, std::size_t j) { return data()[i * columns() + j]; }
  float operator()(std::size_t i, std::size_t j) const { return data()[i * columns() + j]; }
  std::span<float> row(std::size_t i) { return {data() + i * columns(), columns()}; }
  Row row(std::size_t i) const { return {data() + i * columns(), columns()}; }

 private:
  Shape shape_;
  UnsetFloats values_;
};

Signals zeros(Signals::Shape shape);

/// Edges {0, 2, 5} make two groups: rows 0 and 1, and rows 2 to 4.
using Edges = std::span<const std::size_t>;

float mean(Row x);
float deviation(Row x);
/// The mean of x[t] y[t], as far as both go.
float mean_product(Row x, Row y);
/// The factor that brings powers to a mean of 1.
float gain_to_unit_mean(Row x);
/// total += share x
void accumulate(std::span<float> total, float share, Row x);
/// x at a position between its samples.
float interpolate(Row x, double position);

/// Columns `first` up to `last` of a [time, columns] matrix, as channels.
Signals transposed(const Signals& x, std::size_t first, std::size_t last);
inline Signals transposed(const Signals& x) { return transposed(x, 0, x.columns()); }
/// The mean of each group of channels.
Signals pooled(const Signals& x, Edges edges);
Signals mean_channel(const Signals& x);
/// Channel k becomes the sum over c of `weights[k][c]` times channel c.
Signals mixed(const Signals& x, Row weights);
/// x[t + lag] - x[t]
Signals change(const Signals& x, std::size_t lag);
/// The mean of |x[t + 1] - x[t]| over each group of channels.
Signals movement(const Signals& x, Edges edges);
/// The mean of each two steps.
Signals halved(const Signals& x);

Signals scaled(Signals x, float gain);
/// ln(x + offset)
Signals logarithm(Signals x, float offset);
Signals fourth_root(Signals x);
Signals positive_part(Signals x);
Signals squared(Signals x);
Signals difference(Signals x, const Signals& y);
Signals product(Signals x, const Signals& y);
/// Each channel with mean 0.
Signals centred(const Signals& x);
/// Each channel with mean 0 and, unless it is constant, deviation 1.
Signals standardized(const Signals& x);

/// The spectra of all the whole frames in `x`, `hop` apart, as [frames, columns].
Signals spectra_of(Row x, const SpectrumTables& tables, std::size_t hop);
/// |X[k]|^2 / length of each channel padded to the FFT's size, as [channels, size / 2 + 1].
Signals power_spectra(const Signals& x, const FftTables& fft);
/// The mean of x[t] x[t + lag] for the first `lags` lags, from the power spectra of signals of
/// `length` steps. A lag that leaves under a quarter of the signal to compare takes the value of
/// half that lag, as two bars are much like one.
Signals autocorrelation(const Signals& spectra, const FftTables& fft, std::size_t length,
                        std::size_t lags);

}  // namespace neuma::audio
