#include <neuma/audio/signal_kernels.h>
#include <neuma/audio/signals.h>
#include <neuma/audio/stft.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

const SignalKernels& loops() { return kernels<SignalKernels>(); }

/// x = gain x + offset
void rescale(std::span<float> x, float gain, float offset) {
  loops().blend(x.data(), gain, x.data(), 0, x.data(), offset, x.size());
}

/// Takes each channel as one frame.
Signals transform_channels(const Signals& x, std::size_t fft_size, float gain, Keep keep) {
  Stft stft({std::vector<float>(x.columns(), gain), fft_size, x.columns(), keep});
  Signals spectra({x.rows(), stft.columns()});
  stft.transform(x, spectra);
  return spectra;
}

}  // namespace

float mean(Row x) { return loops().sum(x.data(), x.size()) / x.size(); }

float deviation(Row x) {
  Floats offsets(x.begin(), x.end());
  rescale(offsets, 1, -mean(x));
  return std::sqrt(mean_product(offsets, offsets));
}

float mean_product(Row x, Row y) {
  const std::size_t count = std::min(x.size(), y.size());
  return loops().dot(x.data(), y.data(), count) / count;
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
    const float share = 1.0F / (edges[g + 1] - edges[g]);
    for (std::size_t c = edges[g]; c < edges[g + 1]; ++c) {
      loops().blend(&y(g, 0), share, x.row(c).data(), 1, &y(g, 0), 0, x.columns());
    }
  }
  return y;
}

Signals mean_channel(const Signals& x) {
  const std::size_t all[] = {0, x.rows()};
  return pooled(x, all);
}

Signals mixed(const Signals& x, Row weights) {
  Signals y({weights.size() / x.rows(), x.columns()});
  loops().mix(y.data(), weights.data(), x.data(), y.rows(), x.rows(), x.columns());
  return y;
}

Signals change(const Signals& x, std::size_t lag) {
  Signals y({x.rows(), x.columns() - lag});
  for (std::size_t c = 0; c < x.rows(); ++c) {
    loops().blend(&y(c, 0), 1, &x.row(c)[lag], -1, x.row(c).data(), 0, y.columns());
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
  rescale(x, gain, 0);
  return x;
}

Signals logarithm(Signals x, float offset) {
  kernels<SampleKernels>().compress(x.data(), x.size(), false, 1, offset);
  return x;
}

Signals fourth_root(Signals x) {
  loops().fourth_root(x.data(), x.size());
  return x;
}

Signals positive_part(Signals x) {
  loops().rectify(x.data(), 0, x.size());
  return x;
}

Signals magnitude(Signals x) {
  loops().rectify(x.data(), -1, x.size());
  return x;
}

Signals difference(Signals x, const Signals& y) {
  loops().blend(x.data(), 1, x.data(), -1, y.data(), 0, x.size());
  return x;
}

Signals product(Signals x, const Signals& y) {
  loops().multiply(x.data(), y.data(), x.size());
  return x;
}

Signals centred(Signals x) {
  for (std::size_t c = 0; c < x.rows(); ++c) rescale(x.row(c), 1, -mean(x.row(c)));
  return x;
}

Signals standardized(Signals x) {
  x = centred(std::move(x));
  for (std::size_t c = 0; c < x.rows(); ++c) {
    rescale(x.row(c), 1 / std::sqrt(mean_product(x.row(c), x.row(c)) + 1e-6F), 0);
  }
  return x;
}

Signals power_spectra(const Signals& x, std::size_t fft_size) {
  const float gain = 1 / std::sqrt(static_cast<float>(x.columns()));
  return transform_channels(x, fft_size, gain, Keep::power);
}

Signals autocorrelation(const Signals& spectra, std::size_t length, std::size_t lags) {
  // It is the inverse transform of the power (Wiener and Khinchin). The power is real and even, so
  // that is the real part of the forward transform of one half, with the inner bins counted twice.
  const std::size_t last = spectra.columns() - 1;
  const Signals sums = transform_channels(spectra, 2 * last, 2, Keep::complex);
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
