// Timbre: the shape of the spectrum, and how it moves from moment to moment.
#include <neuma/audio/descriptors.h>
#include <neuma/base/eigen.h>
#include <neuma/base/math.h>

#include <algorithm>

namespace neuma::audio {
namespace {

Signals first_channels(const Signals& x, std::size_t count) {
  return {{count, x.columns()}, Row(x).first(count * x.columns())};
}

/// The usual statistics of 20 MFCCs: mean, deviation, and deviation of their change.
void add_cepstrum(const MelBands& mel, Descriptors& out) {
  const Signals cepstrum = first_channels(mel.cepstrum, 20);
  const Signals changes = change(cepstrum, 2);
  for (std::size_t k = 0; k < cepstrum.rows(); ++k) {
    out.add(mean(cepstrum.row(k)));
    out.add_log(deviation(cepstrum.row(k)), 0.01);
    out.add_log(deviation(changes.row(k)), 0.01);
  }
  out.end_group("timbre: MFCCs");
}

/// The long-term spectrum, finest in the bass.
void add_balance(const MelBands& mel, Descriptors& out) {
  constexpr std::size_t edges[] = {0,  1,  2,  3,  4,  5,  6,  8,  10, 12, 16, 20,
                                   24, 28, 32, 36, 40, 44, 48, 52, 56, 60, 64};
  const Signals energy = pooled(mel.energy, edges);
  for (std::size_t b = 0; b < energy.rows(); ++b) out.add_log(mean(energy.row(b)), 1e-4);
  out.end_group("timbre: spectral balance");
}

/// The matrix logarithm of the channels' covariance, in which distances between covariances are
/// meaningful (Arsigny and others, "Log-Euclidean metrics for fast and simple calculus on diffusion
/// tensors").
void add_covariance(const Signals& signals, const char* name, Descriptors& out) {
  const Signals x = centred(signals);
  const std::size_t n = x.rows();
  std::vector<double> covariance(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      covariance[i * n + j] = covariance[j * n + i] = mean_product(x.row(i), x.row(j));
    }
  }
  auto [values, vectors] = decompose_symmetric(std::move(covariance), n);
  for (double& value : values) value = math::log(std::max(value, 0.0) + 0.05);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double sum = 0;
      for (std::size_t k = 0; k < n; ++k)
        sum += values[k] * vectors[k * n + i] * vectors[k * n + j];
      out.add(sum);
    }
  }
  out.end_group(name);
}

/// For the registers' levels and their changes over 23 and 93 ms: skewness and kurtosis, which tell
/// hits from swells, and then how far the registers move together.
void add_envelopes(const MelBands& mel, Descriptors& out) {
  const Signals level = logarithm(pooled(mel.energy, registers), 1e-4F);
  const Signals views[] = {standardized(level), standardized(change(level, 2)),
                           standardized(change(level, 8))};
  for (std::size_t r = 0; r < level.rows(); ++r) out.add_log(deviation(level.row(r)), 0.01);
  for (const Signals& z : views) {
    const Signals squares = squared(z);
    for (std::size_t r = 0; r < z.rows(); ++r) {
      out.add(mean_product(squares.row(r), z.row(r)));
      out.add_log(mean_product(squares.row(r), squares.row(r)), 0.01);
    }
  }
  out.end_group("timbre: hits or swells");
  for (const Signals& z : std::span(views).first(2)) {
    for (std::size_t r = 0; r < z.rows(); ++r) {
      for (std::size_t s = 0; s < r; ++s) out.add(mean_product(z.row(r), z.row(s)));
    }
  }
  out.end_group("timbre: linked registers");
}

/// How strong and how uneven the rises are in each register.
void add_flux(const MelBands& mel, Descriptors& out) {
  const Signals rises = pooled(positive_part(change(mel.level, 2)), registers);
  for (const Signals* x : {&rises, &mel.onsets}) {
    for (std::size_t r = 0; r < x->rows(); ++r) {
      out.add_log(mean(x->row(r)), 1e-3);
      out.add_log(deviation(x->row(r)), 1e-3);
    }
  }
  out.end_group("timbre: strength of onsets");
}

/// Each level's mean with those of the `reach` bands on either side.
Signals smoothed(const Signals& level, std::size_t reach) {
  std::vector<float> weights(mel_bands * mel_bands);
  for (std::size_t b = 0; b < mel_bands; ++b) {
    const std::size_t first = b - std::min(b, reach), last = std::min(b + reach + 1, mel_bands);
    std::fill(&weights[b * mel_bands + first], &weights[b * mel_bands] + last,
              1.0F / (last - first));
  }
  return mixed(level, weights);
}

/// Whether change comes in bursts or all the time, for four widths of spectral detail, seven time
/// scales from 12 ms to 0.7 s, and four ranges of frequency.
void add_bursts(const MelBands& mel, Descriptors& out) {
  constexpr std::size_t ranges[] = {0, 8, 20, 40, 64};
  Signals finer = mel.level;
  for (const std::size_t reach : {1, 4, 13, 0}) {
    Signals coarser = reach > 0 ? smoothed(mel.level, reach) : zeros(finer.shape());
    Signals detail = difference(std::move(finer), coarser);
    for (int scale = 0; scale < 7; ++scale, detail = halved(detail)) {
      const Signals activity = movement(detail, ranges);
      for (std::size_t r = 0; r < activity.rows(); ++r) {
        out.add(deviation(activity.row(r)) / (mean(activity.row(r)) + 1e-3F));
      }
    }
    finer = std::move(coarser);
  }
  out.end_group("timbre: bursts of change");
}

}  // namespace

void describe_timbre(const MelBands& mel, Descriptors& out) {
  add_cepstrum(mel, out);
  add_balance(mel, out);
  const Signals cepstrum = first_channels(mel.cepstrum, 16);
  add_covariance(cepstrum, "timbre: variation", out);
  add_covariance(change(cepstrum, 4), "timbre: quick variation", out);
  add_envelopes(mel, out);
  add_flux(mel, out);
  add_bursts(mel, out);
}

}  // namespace neuma::audio
