// Plans an FFT. spectra.simd.cpp carries it out.
#include <neuma/audio/fft.h>
#include <neuma/base/error.h>
#include <neuma/base/floats.h>
#include <neuma/base/math.h>

#include <bit>

namespace neuma::audio {
namespace {

/// Appends `size` e^(-pi i `half_turns`).
void append_root(std::vector<float>& table, double half_turns, double size = 1) {
  table.push_back(static_cast<float>(size * math::cos_pi(half_turns)));
  table.push_back(static_cast<float>(-size * math::sin_pi(half_turns)));
}

/// The factors of n, in the order of the passes; none if one would exceed `largest_radix`.
std::vector<std::uint8_t> factors_of(std::size_t n) {
  std::vector<std::uint8_t> factors;
  const auto divide = [&](std::size_t r) {
    factors.push_back(static_cast<std::uint8_t>(r));
    n /= r;
  };
  while (n % 8 == 0 && n % 32 != 16) divide(8);  // 4 x 4 is faster than 8 x 2.
  while (n % 4 == 0) divide(4);
  for (std::size_t r = 2; r <= largest_radix; ++r) {
    while (n % r == 0) divide(r);
  }
  if (n > 1) factors.clear();
  return factors;
}

}  // namespace

Fft::Fft(std::size_t size)
    : size_(size), points_(size % 2 == 0 ? size / 2 : size), length_(points_) {
  // Bluestein's method plans a transform of up to four times the size.
  if (size < 1 || size > (std::has_single_bit(size) ? 4 : 1) * largest_fft) {
    fail("expected an FFT of 1 to ", largest_fft, " samples, found ", size);
  }
  radices_ = factors_of(points_);
  if (radices_.empty() && points_ > 1) {
    length_ = std::bit_ceil(2 * points_ - 1);
    radices_ = factors_of(length_);
    prepare_chirp();
  }
  for (std::size_t k = 0; k < length_; ++k) {
    if (length_ % 4 == 0 && k >= length_ / 4) {  // A quarter turn on is -i times as much.
      const float re = roots_[2 * k - length_ / 2], im = roots_[2 * k - length_ / 2 + 1];
      roots_.insert(roots_.end(), {im, -re});
    } else {
      append_root(roots_, 2.0 * k / length_);
    }
  }
  // Each pass sorts the frequencies by one more digit of k, the lowest first.
  places_.resize(length_);
  std::size_t known = 1;
  for (const std::size_t r : radices_) {
    const std::size_t part = length_ / known / r;
    for (std::size_t k = known; k < known * r; ++k) places_[k] = places_[k - known] + part;
    known *= r;
  }
  for (std::size_t k = 0; k <= points_ / 2; ++k) {
    append_root(split_roots_, 2.0 * k / size_ + 0.5, 0.5);
  }
}

void Fft::prepare_chirp() {
  // conj(c), laid around a circle of L points. It is even, so each of its parts has a real
  // spectrum.
  std::vector<float> real(length_);
  std::vector<float> imaginary(length_);
  for (std::uint64_t n = 0; n < points_; ++n) {
    append_root(chirp_, static_cast<double>(n * n % (2 * points_)) / points_);
    real[n] = real[(length_ - n) % length_] = chirp_[2 * n];
    imaginary[n] = imaginary[(length_ - n) % length_] = -chirp_[2 * n + 1];
  }
  const Fft fft(length_);
  real = fft.transform(real);
  imaginary = fft.transform(imaginary);
  for (std::size_t k = 0; k < length_; ++k) {
    const std::size_t bin = k <= length_ / 2 ? k : length_ - k;
    chirp_spectrum_.push_back(real[2 * bin] / length_);
    chirp_spectrum_.push_back(imaginary[2 * bin] / length_);
  }
}

FftTables Fft::tables() const {
  return {size_,
          points_,
          length_,
          radices_.data(),
          roots_.data(),
          places_.data(),
          split_roots_.data(),
          chirp_.data(),
          chirp_spectrum_.data()};
}

std::vector<float> Fft::transform(std::span<const float> x) const {
  if (x.size() > size_) fail("expected at most ", size_, " values for the FFT, found ", x.size());
  const std::vector<float> ones(x.size(), 1.0F);
  std::vector<float> bins(2 * (size_ / 2 + 1));
  const SpectrumTables plan = {tables(), x.size(), ones.data(), Keep::complex, {}, bins.size()};
  Floats scratch(scratch_size(plan));
  kernels<SpectrumKernels>().analyse(plan, x.data(), 0, 1, {bins.data(), 0, 1}, scratch.data());
  return bins;
}

}  // namespace neuma::audio
