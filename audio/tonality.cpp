// Tonality: the fine structure of the spectrum, which is what remains of its logarithm when the
// envelope is taken away. Notes leave ridges in it; drums and noise leave none.
#include <neuma/audio/descriptors.h>
#include <neuma/audio/fft.h>
#include <neuma/audio/signal_kernels.h>
#include <neuma/audio/stream.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

constexpr std::size_t octaves[] = {3, 12, 24, 48, 96, 192, 384, fine_bins - 6};  // In bins.
constexpr std::size_t octave_count = std::size(octaves) - 1;

/// Turns each frame's powers into its fine structure: each level less the mean of the 11 around it.
/// The top five bins become zero. Returns the peaks, [frames, pitched_bins]: the ridges' heights,
/// weighted by their loudness.
Signals make_fine_structure(Signals& x) {
  constexpr std::size_t reach = 5;
  const SignalKernels& loops = kernels<SignalKernels>();
  const float gain = gain_to_unit_mean(x);
  Signals peaks({x.rows(), pitched_bins});
  float padded[reach + fine_bins], loudness[pitched_bins];
  float* const levels = padded + reach;
  for (std::size_t t = 0; t < x.rows(); ++t) {
    float* const row = &x(t, 0);
    loops.blend(levels, gain, row, 0, row, 0, fine_bins);
    loops.fourth_root(loudness, levels + first_pitched, pitched_bins);
    kernels<SampleKernels>().compress(levels, fine_bins, false, 1, 1e-4F);
    std::reverse_copy(levels, levels + reach, padded);
    loops.subtract_neighbours(row, levels, reach, fine_bins - reach);
    std::fill_n(row + fine_bins - reach, reach, 0.0F);
    loops.at_least(&peaks(t, 0), row + first_pitched, 0, pitched_bins);
    loops.multiply(&peaks(t, 0), &peaks(t, 0), loudness, pitched_bins);
  }
  return peaks;
}

/// The mean over an octave's bins k of x[t][k] x[t + lag][k + shift]^power.
struct Comparison {
  std::size_t lag = 0;
  int shift = 0, power = 1;
  bool operator==(const Comparison&) const = default;
};

/// All the comparisons that the descriptors ask for, made while a frame is in the cache.
class Likeness {
 public:
  explicit Likeness(const Signals& x) : means_({x.rows(), octave_count * dots_at_once}) {
    for (std::size_t t = 0; t < x.rows(); ++t) {
      float squares[fine_bins];
      kernels<SignalKernels>().multiply(squares, x.row(t).data(), x.row(t).data(), fine_bins);
      const float* others[dots_at_once];
      for (std::size_t n = 0; n < dots_at_once; ++n) {
        const auto [lag, shift, power] = comparisons[n];
        others[n] = power == 2 ? squares : x.row(std::min(t + lag, x.rows() - 1)).data() + shift;
      }
      for (std::size_t o = 0; o < octave_count; ++o) {
        kernels<SignalKernels>().mean_products(&means_(t, o * dots_at_once), x.row(t).data(),
                                               others, octaves[o], octaves[o + 1]);
      }
    }
    means_ = transposed(means_);
  }

  /// [octaves, frames - lag]
  Signals operator()(Comparison wanted) const {
    const std::size_t n = std::ranges::find(comparisons, wanted) - comparisons;
    Signals result({octave_count, means_.columns() - wanted.lag});
    for (std::size_t o = 0; o < octave_count; ++o)
      std::copy_n(means_.row(o * dots_at_once + n).data(), result.columns(), &result(o, 0));
    return result;
  }

 private:
  static constexpr Comparison comparisons[dots_at_once] = {
      {0}, {1}, {2}, {4}, {6}, {8}, {16}, {32}, {64}, {1, 1}, {1, -1}, {2, 1}, {2, -1}, {0, 0, 2}};

  Signals means_;  // [octaves x comparisons, frames]
};

/// Turns products of frames `lag` apart into correlations.
Signals normalized(Signals products, const Signals& variance, std::size_t lag) {
  for (std::size_t o = 0; o < octave_count; ++o) {
    const float* own = variance.row(o).data();
    kernels<SignalKernels>().divide_by_root(&products(o, 0), own, own + lag, 0.01F,
                                            products.columns());
  }
  return products;
}

void add_mean_and_deviation(const Signals& x, Descriptors& out) {
  for (std::size_t c = 0; c < x.rows(); ++c) {
    out.add(mean(x.row(c)));
    out.add(deviation(x.row(c)));
  }
}

/// How deep the ridges are in each octave, and how well they last from 23 ms to 1.5 s.
void add_sustain(const Likeness& likeness, Descriptors& out) {
  const Signals variance = likeness({0});
  add_mean_and_deviation(logarithm(variance, 0.01F), out);
  for (const std::size_t lag : {1, 2, 4, 8}) {
    add_mean_and_deviation(normalized(likeness({lag}), variance, lag), out);
  }
  out.end_group("tonality: short notes");

  const Signals cubes = likeness({.power = 2});
  const Signals later[] = {likeness({6}), likeness({16}), likeness({32}), likeness({64})};
  for (std::size_t o = 0; o < octave_count; ++o) {
    const float power = mean(variance.row(o)) + 1e-3F;
    out.add(mean(cubes.row(o)) / (power * std::sqrt(power)));  // Peaks, or notches?
    for (const Signals& products : later) out.add(mean(products.row(o)) / power);
  }
  out.end_group("tonality: held notes");
}

/// Ridges that slide up or down, as a voice's do: how much, how steadily, and whether in
/// neighbouring octaves at once.
void add_glides(const Likeness& likeness, Descriptors& out) {
  const Signals variance = likeness({0});
  for (const std::size_t lag : {1, 2}) {
    const Signals rise =
        normalized(difference(likeness({lag, 1}), likeness({lag, -1})), variance, lag);
    const Signals z = standardized(rise);
    for (std::size_t o = 0; o < octave_count; ++o) {
      out.add_log(deviation(rise.row(o)), 1e-3);
      out.add(mean_product(z.row(o), z.row(o).subspan(2)));
      if (o > 0) out.add(mean_product(z.row(o), z.row(o - 1)));
    }
  }
  out.end_group("tonality: glides");
}

/// Whether the same notes come back, as a loop's do: the best likeness in each octave of delay,
/// from 0.14 to 9 s, for four ranges of frequency.
void add_recurrence(const Signals& fine, Descriptors& out) {
  constexpr std::size_t ranges[] = {3, 24, 96, 256, 512};
  constexpr std::size_t lags = 400;
  // The shortest that holds the frames and all the lags. The last holds 36 s.
  static const Fft plans[] = {Fft(768), Fft(1024), Fft(2048)};
  const Fft* plan = std::find_if(plans, std::end(plans) - 1, [&](const Fft& some) {
    return some.tables().size >= fine.rows() + lags;
  });
  const FftTables fft = plan->tables();
  Signals spectra = zeros({std::size(ranges) - 1, fft.size / 2 + 1});
  for (std::size_t r = 0; r < spectra.rows(); ++r) {
    // A few bins at a time stay in the cache.
    for (std::size_t first = ranges[r]; first < ranges[r + 1]; first += frames_at_once) {
      const std::size_t last = std::min(first + frames_at_once, ranges[r + 1]);
      const float share = static_cast<float>(last - first) / (ranges[r + 1] - ranges[r]);
      const Signals some = power_spectra(centred(transposed(fine, first, last)), fft);
      accumulate(spectra.row(r), share, mean_channel(some));
    }
  }
  const Signals correlations = autocorrelation(spectra, fft, fine.rows(), lags);
  for (std::size_t r = 0; r < correlations.rows(); ++r) {
    const float* correlation = correlations.row(r).data();
    for (const int lag : {6, 12, 25, 50, 100, 200}) {
      out.add(*std::max_element(correlation + lag, correlation + 2 * lag) /
              (correlation[0] + 1e-6F));
    }
  }
  out.end_group("tonality: recurring notes");
}

constexpr int terms[] = {0, 1, 2, 3, 4, 5, 6, 7, 12, 24};

/// For each term, its cosine and then its sine at the pitch of each bin.
Signals pitch_basis() {
  Signals basis({2 * std::size(terms), pitched_bins});
  for (std::size_t k = 0; k < pitched_bins; ++k) {
    const double pitch = math::log(static_cast<double>(first_pitched + k)) / math::ln2;
    for (std::size_t n = 0; n < std::size(terms); ++n) {
      basis(2 * n, k) = static_cast<float>(math::cos_pi(2 * terms[n] * pitch));
      basis(2 * n + 1, k) = static_cast<float>(math::sin_pi(2 * terms[n] * pitch));
    }
  }
  return basis;
}

/// Harmony, in any key: the Fourier series of the peaks around the circle of pitch classes. Term 5
/// is large for a diatonic scale, 3 for triads, 12 for notes that keep to the semitones. Each term
/// gives its size in a frame, the size of its mean, and how much it changes.
void add_harmony(const Signals& peaks, Descriptors& out) {
  constexpr std::size_t lag = 16;
  static const Signals basis = pitch_basis();
  Signals series = mixed(peaks, basis);
  for (std::size_t t = 0; t < series.columns(); ++t) {
    const float total = series(0, t) + 1e-6F;
    for (std::size_t n = 0; n < series.rows(); ++n) series(n, t) /= total;
  }

  const auto size = [](float re, float im) { return std::sqrt(re * re + im * im); };
  const auto mean_size = [&](const Signals& z, std::size_t n) {
    double total = 0;
    for (std::size_t t = 0; t < z.columns(); ++t) total += size(z(2 * n, t), z(2 * n + 1, t));
    return total / z.columns();
  };
  const Signals changes = change(series, lag);
  for (std::size_t n = 1; n < std::size(terms); ++n) {
    out.add(mean_size(series, n));
    out.add(size(mean(series.row(2 * n)), mean(series.row(2 * n + 1))));
    out.add(mean_size(changes, n));
  }
  out.end_group("tonality: harmony");
}

}  // namespace

Signals describe_tonality(Signals power, Descriptors& out) {
  Signals peaks = transposed(make_fine_structure(power));
  const Signals fine = std::move(power);
  const Likeness likeness(fine);
  add_sustain(likeness, out);
  add_glides(likeness, out);
  add_recurrence(fine, out);
  add_harmony(peaks, out);
  return peaks;
}

}  // namespace neuma::audio
