#include <neuma/audio/signal_kernels.h>
#include <neuma/audio/signals.h>
#include <neuma/base/denormals.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace neuma::audio {
namespace {

const SignalKernels& loops() { return kernels<SignalKernels>(); }

void rescale(std::span<float> x, float gain) {
  loops().blend(x.data(), gain, x.data(), 0, x.data(), 0, x.size());
}

/// Takes each channel as one frame, and keeps the first `columns` of its spectrum.
Signals transform_channels(const Signals& x, const FftTables& fft, float gain, Keep keep,
                           std::size_t columns) {
  const std::vector<float> window(x.columns(), gain);
  return spectra_of(x, {fft, window.size(), window.data(), keep, {}, columns}, x.columns());
}

}  // namespace

Signals zeros(Signals::Shape shape) {
  Signals x(shape);
  std::fill_n(x.data(), x.size(), 0.0F);
  return x;
}

float mean(Row x) { return loops().sum(x.data(), x.size()) / x.size(); }

float deviation(Row x) {
  return std::sqrt(loops().squares_about(x.data(), mean(x), x.size()) / x.size());
}

float mean_product(Row x, Row y) {
  const std::size_t count = std::min(x.size(), y.size());
  return loops().dot(x.data(), y.data(), count) / count;
}

float gain_to_unit_mean(Row x) { return 1 / std::max(mean(x), 1e-12F); }

void accumulate(std::span<float> total, float share, Row x) {
  loops().blend(total.data(), share, x.data(), 1, total.data(), 0, total.size());
}

float interpolate(Row x, double position) {
  const auto before = static_cast<std::size_t>(position);
  return x[before] + (x[before + 1] - x[before]) * static_cast<float>(position - before);
}

Signals transposed(const Signals& x, std::size_t first, std::size_t last) {
  Signals y({last - first, x.rows()});
  loops().transpose(y.data(), x.data() + first, x.rows(), last - first, x.columns());
  return y;
}

Signals pooled(const Signals& x, Edges edges) {
  Signals y({edges.size() - 1, x.columns()});
  for (std::size_t g = 0; g < y.rows(); ++g) {
    loops().mean_channel(&y(g, 0), x.row(edges[g]).data(), edges[g + 1] - edges[g], y.columns());
  }
  return y;
}

Signals mean_channel(const Signals& x) {
  const std::size_t all[] = {0, x.rows()};
  return pooled(x, all);
}

Signals mixed(const Signals& x, Row weights) {
  Signals y({weights.size() / x.rows(), x.columns()});
  std::vector<Band> bands(y.rows(), {0, x.rows()});
  for (std::size_t k = 0; k < y.rows(); ++k) {
    auto& [begin, end] = bands[k];
    while (begin < end && weights[k * x.rows() + begin] == 0) ++begin;
    while (begin < end && weights[k * x.rows() + end - 1] == 0) --end;
  }
  loops().mix(y.data(), weights.data(), bands.data(), x.data(), y.rows(), x.rows(), x.columns());
  return y;
}

Signals change(const Signals& x, std::size_t lag) {
  Signals y({x.rows(), x.columns() - lag});
  for (std::size_t c = 0; c < x.rows(); ++c) {
    loops().blend(&y(c, 0), 1, &x.row(c)[lag], -1, x.row(c).data(), 0, y.columns());
  }
  return y;
}

Signals movement(const Signals& x, Edges edges) {
  Signals y({edges.size() - 1, x.columns() - 1});
  for (std::size_t g = 0; g < y.rows(); ++g) {
    loops().mean_movement(&y(g, 0), x.row(edges[g]).data(), edges[g + 1] - edges[g], y.columns());
  }
  return y;
}

Signals halved(const Signals& x) {
  Signals y({x.rows(), x.columns() / 2});
  for (std::size_t c = 0; c < x.rows(); ++c) {
    kernels<SampleKernels>().mix_down(x.row(c).data(), y.columns(), 2, &y(c, 0));
  }
  return y;
}

Signals scaled(Signals x, float gain) {
  rescale(x, gain);
  return x;
}

Signals logarithm(Signals x, float offset) {
  kernels<SampleKernels>().compress(x.data(), x.size(), false, 1, offset);
  return x;
}

Signals fourth_root(Signals x) {
  loops().fourth_root(x.data(), x.data(), x.size());
  return x;
}

Signals positive_part(Signals x) {
  loops().at_least(x.data(), x.data(), 0, x.size());
  return x;
}

Signals squared(Signals x) {
  loops().multiply(x.data(), x.data(), x.data(), x.size());
  return x;
}

Signals difference(Signals x, const Signals& y) {
  loops().blend(x.data(), 1, x.data(), -1, y.data(), 0, x.size());
  return x;
}

Signals product(Signals x, const Signals& y) {
  loops().multiply(x.data(), x.data(), y.data(), x.size());
  return x;
}

Signals centred(const Signals& x) {
  Signals y(x.shape());
  for (std::size_t c = 0; c < x.rows(); ++c) {
    const Row row = x.row(c);
    loops().blend(&y(c, 0), 1, row.data(), 0, row.data(), -mean(row), row.size());
  }
  return y;
}

Signals standardized(const Signals& x) {
  Signals z = centred(x);
  for (std::size_t c = 0; c < z.rows(); ++c) {
    rescale(z.row(c), 1 / std::sqrt(mean_product(z.row(c), z.row(c)) + 1e-6F));
  }
  return z;
}

Signals spectra_of(Row x, const SpectrumTables& tables, std::size_t hop) {
  const std::size_t frames = (x.size() - tables.frame_size) / hop + 1, columns = tables.columns;
  Signals scratch({1, scratch_size(tables)});
  Signals y({frames, columns});
  const FlushDenormals flush;
  kernels<SpectrumKernels>().analyse(tables, x.data(), hop, frames, {y.data(), columns, 1},
                                     scratch.data());
  return y;
}

Signals power_spectra(const Signals& x, const FftTables& fft) {
  const float gain = 1 / std::sqrt(static_cast<float>(x.columns()));
  return transform_channels(x, fft, gain, Keep::power, fft.size / 2 + 1);
}

Signals autocorrelation(const Signals& spectra, const FftTables& fft, std::size_t length,
                        std::size_t lags) {
  // It is the inverse transform of the power (Wiener and Khinchin). The power is real and even, so
  // that is the real part of the forward transform of one half, with the inner bins counted twice.
  const std::size_t last = spectra.columns() - 1;
  const std::size_t known = std::min(lags, last + 1);  // Longer lags overlap too little to be read.
  const Signals sums = transform_channels(spectra, fft, 2, Keep::complex, 2 * known);
  Signals result({spectra.rows(), lags});
  for (std::size_t c = 0; c < spectra.rows(); ++c) {
    for (std::size_t lag = 0; lag < lags; ++lag) {
      const float ends = spectra(c, 0) + (lag % 2 == 0 ? 1 : -1) * spectra(c, last);
      const float overlap = 1 - static_cast<float>(lag) / length;
      result(c, lag) =
          overlap >= 0.25F ? (sums(c, 2 * lag) - ends) / (2 * last * overlap) : result(c, lag / 2);
    }
  }
  return result;
}

}  // namespace neuma::audio
