// The real FFT, X[k] = sum over n of x[n] e^(-2 pi i k n / N), and the steps around it.
//
// Each lane of a register holds another frame. So the code reads as a plain FFT of one frame, needs
// no shuffles between loading and storing, and gives the same bits at any register width.
//
// 1. N real values are read as M = N/2 complex ones: z[n] = x[2n] + i x[2n + 1].
// 2. z is transformed in place, one factor of M at a time (Cooley and Tukey, decimation in
//    frequency). A large prime factor would be slow, so such an M takes Bluestein's method.
// 3. The spectra of the even and the odd samples are separated again, and joined into X.
#include <neuma/audio/kernels.h>
#include <neuma/base/simd.h>

namespace neuma::audio {
namespace {

using namespace simd;

static_assert(width <= frames_at_once);

// Enough to unroll the fixed radices in full, without bloating the pass for any odd radix.
#define NEUMA_UNROLL_3 _Pragma("GCC unroll 3")
#define NEUMA_UNROLL_8 _Pragma("GCC unroll 8")

struct Complex {
  Register re, im;
};

NEUMA_INLINE Register all(float x) { return x - Register{}; }
NEUMA_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
NEUMA_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
NEUMA_INLINE Complex conjugate(Complex a) { return {a.re, -a.im}; }
NEUMA_INLINE Complex times_minus_i(Complex a) { return {a.im, -a.re}; }

/// a w, for a table's entry w.
NEUMA_INLINE Complex times(Complex a, const float* w) {
  return {fma(a.re, all(w[0]), -(a.im * w[1])), fma(a.re, all(w[1]), a.im * w[0])};
}

/// a s + b, for a real s.
NEUMA_INLINE Complex scale_add(Complex a, float s, Complex b) {
  return {fma(a.re, all(s), b.re), fma(a.im, all(s), b.im)};
}

// The DFTs of a few points, in place.

NEUMA_INLINE void dft2(Complex& a, Complex& b) {
  const Complex difference = a - b;
  a = a + b;
  b = difference;
}

NEUMA_INLINE void dft4(Complex& a, Complex& b, Complex& c, Complex& d) {
  const Complex even_sum = a + c, even_difference = a - c;
  const Complex odd_sum = b + d, odd_difference = times_minus_i(b - d);
  a = even_sum + odd_sum;
  b = even_difference + odd_difference;
  c = even_sum - odd_sum;
  d = even_difference - odd_difference;
}

NEUMA_INLINE void dft8(Complex* x) {
  constexpr float root_half = 0.70710678F;
  NEUMA_UNROLL for (int n = 0; n < 4; ++n) dft2(x[n], x[n + 4]);
  // The sums give the even frequencies; the differences, turned by e^(-2 pi i n / 8), the odd ones.
  Complex y[4] = {x[4],
                  {(x[5].re + x[5].im) * root_half, (x[5].im - x[5].re) * root_half},
                  times_minus_i(x[6]),
                  {(x[7].im - x[7].re) * root_half, (x[7].re + x[7].im) * -root_half}};
  dft4(x[0], x[1], x[2], x[3]);
  dft4(y[0], y[1], y[2], y[3]);
  NEUMA_UNROLL for (int k = 3; k >= 0; --k) {
    x[2 * k] = x[k];
    x[2 * k + 1] = y[k];
  }
}

/// For odd r. Points n and r - n meet the same cosines and opposite sines, which halves the work.
/// `roots[n]` is e^(-2 pi i n / r).
template <std::size_t most>
NEUMA_INLINE void dft_odd(Complex* x, std::size_t r, const float (*roots)[2]) {
  Complex sums[most / 2 + 1], differences[most / 2 + 1];
  const Complex first = x[0];
  NEUMA_UNROLL_3 for (std::size_t n = 1; n <= r / 2; ++n) {
    sums[n] = x[n] + x[r - n];
    differences[n] = x[n] - x[r - n];
    x[0] = x[0] + sums[n];
  }
  NEUMA_UNROLL_3 for (std::size_t k = 1; k <= r / 2; ++k) {
    Complex cosines = scale_add(sums[1], roots[k][0], first);
    Complex sines = {differences[1].re * roots[k][1], differences[1].im * roots[k][1]};
    std::size_t turn = k;  // k n mod r
    NEUMA_UNROLL_3 for (std::size_t n = 2; n <= r / 2; ++n) {
      turn += turn + k < r ? k : k - r;
      cosines = scale_add(sums[n], roots[turn][0], cosines);
      sines = scale_add(differences[n], roots[turn][1], sines);
    }
    x[k] = cosines - times_minus_i(sines);
    x[r - k] = cosines + times_minus_i(sines);
  }
}

/// Splits each transform of n points, among the `count` points at z, into r transforms of m = n/r:
///
///     z[k m + j] = e^(-2 pi i j k / n) sum over q of z[q m + j] e^(-2 pi i q k / r)
///
/// `fixed` is r, or zero for an odd r that is known only at run time.
template <std::size_t fixed>
void pass(const FftTables& fft, Complex* z, std::size_t count, std::size_t n, std::size_t radix) {
  constexpr std::size_t most = fixed > 0 ? fixed : largest_radix;
  const std::size_t r = fixed > 0 ? fixed : radix;
  const std::size_t m = n / r;
  const std::size_t root_step = 2 * (fft.length / n);
  const float* const roots = fft.roots;
  float small_roots[most][2] = {};
  for (std::size_t q = 0; r % 2 == 1 && q < r; ++q) {
    __builtin_memcpy(small_roots[q], roots + q * m * root_step, sizeof small_roots[q]);
  }
  for (Complex* block = z; block < z + count; block += n) {
    for (std::size_t j = 0; j < m; ++j) {
      Complex x[most];
      NEUMA_UNROLL_8 for (std::size_t q = 0; q < r; ++q) x[q] = block[q * m + j];
      if constexpr (fixed == 2) dft2(x[0], x[1]);
      if constexpr (fixed == 4) dft4(x[0], x[1], x[2], x[3]);
      if constexpr (fixed == 8) dft8(x);
      if constexpr (most % 2 == 1) dft_odd<most>(x, r, small_roots);
      if (j > 0) {
        NEUMA_UNROLL_8 for (std::size_t k = 1; k < r; ++k) x[k] =
            times(x[k], roots + j * k * root_step);
      }
      NEUMA_UNROLL_8 for (std::size_t k = 0; k < r; ++k) block[k * m + j] = x[k];
    }
  }
}

void any_pass(const FftTables& fft, Complex* z, std::size_t count, std::size_t n, std::size_t r) {
  constexpr std::size_t odd = width > 1 ? 1 : 0;  // A microcontroller has no room for those.
  static constexpr decltype(&pass<0>) passes[] = {pass<0>,       pass<0>,       pass<2>,
                                                  pass<3 * odd>, pass<4>,       pass<5 * odd>,
                                                  pass<0>,       pass<7 * odd>, pass<8>};
  passes[r <= 8 ? r : 0](fft, z, count, n, r);
}

/// Transforms n points in place. Frequency k ends up at `fft.places[k]`.
void transform(const FftTables& fft, Complex* z, std::size_t n, const std::uint8_t* radices) {
  constexpr std::size_t cached_points = 16384 / sizeof(Complex);
  if (n <= cached_points) {
    for (std::size_t m = n; m > 1; m /= *radices++) any_pass(fft, z, n, m, *radices);
    return;
  }
  // Finishing one part before the next keeps it in the fastest cache.
  any_pass(fft, z, n, n, *radices);
  const std::size_t m = n / *radices;
  for (Complex* part = z; part < z + n; part += m) transform(fft, part, m, radices + 1);
}

/// Bluestein's method. As 2kn = k^2 + n^2 - (k - n)^2, the transform is c times the convolution of
/// z c with conj(c), and two transforms of a convenient length L make that convolution.
Complex* transform_by_chirp(const FftTables& fft, Complex* z) {
  for (std::size_t n = 0; n < fft.length; ++n) {
    z[n] = n < fft.points ? times(z[n], fft.chirp + 2 * n) : Complex{};
  }
  transform(fft, z, fft.length, fft.radices);
  Complex* y = z + fft.length;
  for (std::size_t k = 0; k < fft.length; ++k) {
    y[k] = conjugate(times(z[fft.places[k]], fft.chirp_spectrum + 2 * k));
  }
  transform(fft, y, fft.length, fft.radices);  // Between two conjugations, it is the inverse.
  for (std::size_t k = 0; k < fft.points; ++k) {
    y[fft.places[k]] = times(conjugate(y[fft.places[k]]), fft.chirp + 2 * k);
  }
  return y;
}

NEUMA_INLINE void keep_bin(Keep keep, Register* bins, std::size_t k, Complex x) {
  if (keep == Keep::complex) {
    bins[2 * k] = x.re;
    bins[2 * k + 1] = x.im;
  } else {
    const Register power = fma(x.re, x.re, x.im * x.im);
    bins[k] = keep == Keep::power ? power : sqrt(power);
  }
}

/// The bins 0 to N/2 of the N real values at x, which are overwritten.
void real_transform(const FftTables& fft, Keep keep, Register* x, Register* bins) {
  const std::size_t points = fft.points;
  const std::uint32_t* const places = fft.places;
  auto* z = reinterpret_cast<Complex*>(x);
  const bool odd = fft.size % 2 == 1;  // An odd N has no pairs, so z[n] = x[n].
  for (std::size_t n = points; odd && n-- > 0;) z[n] = {x[n], Register{}};
  if (fft.length > points) {
    z = transform_by_chirp(fft, z);
  } else {
    transform(fft, z, points, fft.radices);
  }
  for (std::size_t k = 0; k <= points / 2; ++k) {
    const Complex a = z[places[k]];
    if (odd) {
      keep_bin(keep, bins, k, a);
      continue;
    }
    // The even samples' spectrum is (a + b) / 2, and the odd samples' is (a - b) / 2i.
    const Complex b = conjugate(z[places[k > 0 ? points - k : 0]]);
    const Complex turned = times(a - b, fft.split_roots + 2 * k);
    keep_bin(keep, bins, k, scale_add(a + b, 0.5F, turned));
    keep_bin(keep, bins, points - k, conjugate(scale_add(a + b, 0.5F, {-turned.re, -turned.im})));
  }
}

/// x[n] holds sample n of each windowed frame. Spare lanes repeat the last frame.
void load_frames(const SpectrumTables& tables, const float* samples, std::size_t hop,
                 std::size_t frames, Register* x) {
  const std::size_t size = tables.frame_size;
  const float* const window = tables.window;
  const float* starts[width];
  for (std::size_t f = 0; f < width; ++f) starts[f] = samples + smaller(f, frames - 1) * hop;
  for (std::size_t next = 0; size >= width && next < size; next += width) {
    const std::size_t n = smaller(next, size - width);  // The last square overlaps the one before.
    const Register taper = *reinterpret_cast<const Unaligned*>(window + n);
    Register square[width];
    NEUMA_UNROLL for (int f = 0; f < width; ++f) {
      square[f] = *reinterpret_cast<const Unaligned*>(starts[f] + n) * taper;
    }
    transpose(square);
    NEUMA_UNROLL for (int i = 0; i < width; ++i) x[n + i] = square[i];
  }
  for (std::size_t n = 0; size < width && n < size; ++n) {
    for (int f = 0; f < width; ++f) x[n][f] = starts[f][n] * window[n];
  }
  for (std::size_t n = size; n < tables.fft.size; ++n) x[n] = Register{};
}

void sum_bands(const BandTables& bands, const Register* bins, Register* sums) {
  for (std::size_t b = 0; b < bands.count; ++b) {
    const Register* bin = bins + bands.first_bins[b];
    Register total = {};
    for (std::uint32_t i = bands.starts[b]; i < bands.starts[b + 1]; ++i) {
      total = fma(*bin++, all(bands.weights[i]), total);
    }
    sums[b] = total;
  }
}

void store_frames(const Register* values, std::size_t columns, std::size_t frames,
                  SpectrumOutput output) {
  if (output.column_step == 1 && columns >= width) {
    for (std::size_t next = 0; next < columns; next += width) {
      const std::size_t c = smaller(next, columns - width);
      Register square[width];
      NEUMA_UNROLL for (int i = 0; i < width; ++i) square[i] = values[c + i];
      transpose(square);
      NEUMA_UNROLL for (std::size_t f = 0; f < width; ++f) {
        if (f < frames)
          *reinterpret_cast<Unaligned*>(output.values + f * output.frame_step + c) = square[f];
      }
    }
    return;
  }
  for (std::size_t c = 0; c < columns; ++c) {
    float* column = output.values + c * output.column_step;
    for (std::size_t f = 0; f < frames; ++f) column[f * output.frame_step] = values[c][f];
  }
}

void analyse(const SpectrumTables& tables, const float* samples, std::size_t hop,
             std::size_t frames, SpectrumOutput output, float* scratch) {
  const FftTables& fft = tables.fft;
  auto* x = reinterpret_cast<Register*>(scratch);
  Register* sums = x + (fft.length > fft.points ? 4 : 2) * fft.length;
  Register* bins = sums + tables.bands.count;
  for (std::size_t first = 0; first < frames; first += width) {
    const std::size_t count = smaller<std::size_t>(frames - first, width);
    load_frames(tables, samples + first * hop, hop, count, x);
    real_transform(fft, tables.keep, x, bins);
    sum_bands(tables.bands, bins, sums);
    store_frames(
        tables.bands.count > 0 ? sums : bins, tables.columns, count,
        {output.values + first * output.frame_step, output.frame_step, output.column_step});
  }
}

}  // namespace
}  // namespace neuma::audio

template <>
const neuma::audio::SpectrumKernels&
neuma::kernels_for<neuma::audio::SpectrumKernels, neuma::simd::isa>() {
  static constexpr audio::SpectrumKernels table = {audio::analyse};
  return table;
}
