// A polyphase filter, which follows Kaiser, "Nonrecursive digital filter design using the I0-sinh
// window function".
#include <neuma/audio/resampler.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace neuma::audio {
namespace {

constexpr double attenuation = 90;  // dB
constexpr double widest_passband = 0.91;
constexpr std::uint64_t most_exact_coefficients = 1 << 17;
// Blending filters that are 1/512 of a period of the lower rate apart errs by under -100 dB.
constexpr double blended_phases = 512;

/// I0(x) = sum over k of ((x/2)^k / k!)^2, to ten digits for x up to 9.
double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; k <= 20; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

/// One row of taps, for a position `fraction` past the sample at index taps/2 - 1. `cutoff` is a
/// share of half the input rate.
void design_filter(std::span<float> taps, double fraction, double cutoff) {
  constexpr double beta = 0.1102 * (attenuation - 8.7);
  const double half = static_cast<double>(taps.size()) / 2;
  const double peak = bessel_i0(beta);
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const double t = static_cast<double>(i) - (half - 1) - fraction;
    const double sinc = t == 0 ? cutoff : math::sin_pi(cutoff * t) / (math::pi * t);
    const double window = bessel_i0(beta * std::sqrt(1 - t * t / (half * half))) / peak;
    taps[i] = static_cast<float>(sinc * window);
  }
}

}  // namespace

Resampler::Resampler(int from_rate, int to_rate, double highest, Aliases aliases) {
  for (const int rate : {from_rate, to_rate}) {
    if (rate >= lowest_rate && rate <= highest_rate) continue;
    fail("expected a sample rate of ", lowest_rate, " to ", highest_rate, " Hz, found ", rate);
  }
  const int common = std::gcd(from_rate, to_rate);
  const std::uint32_t up = to_rate / common;
  const std::uint32_t down = from_rate / common;
  tables_ = {up, down};
  if (up == down) return;

  // The edges of the pass and stop bands, as shares of half the input rate.
  const double limit = std::min(1.0, static_cast<double>(up) / down);
  const double pass = std::clamp(2 * highest / from_rate, limit / 2, widest_passband * limit);
  const double stop = aliases == Aliases::none ? limit : 2 * limit - pass;
  const double length = (attenuation - 7.95) / (2.285 * math::pi * (stop - pass));
  const auto taps = 16 * static_cast<std::uint32_t>(std::ceil(length / 16));
  const auto enough = static_cast<std::uint32_t>(std::ceil(blended_phases * limit));
  const bool exact = std::uint64_t{up} * taps <= most_exact_coefficients;
  const std::uint32_t phases = exact ? up : std::min(up, enough);

  filters_.resize(std::size_t{phases + 1} * taps);
  for (std::size_t p = 0; p <= phases; ++p) {
    design_filter({&filters_[p * taps], taps}, static_cast<double>(p) / phases, (pass + stop) / 2);
  }
  tables_ = {up, down, phases, taps, filters_.data()};
  buffer_.resize(2 * taps + 2048);
  state_ = {buffer_};
}

std::vector<float> Resampler::whole(std::span<const float> samples) const {
  if (tables_.taps == 0) return {samples.begin(), samples.end()};
  std::vector<float> result((samples.size() * std::uint64_t{tables_.up} + tables_.down - 1) /
                            tables_.down);
  // One long run is faster than a stream's short ones. Silence on either side centres the filter.
  std::vector<float> padded;
  padded.reserve(samples.size() + tables_.taps);
  padded.resize(tables_.taps / 2 - 1);
  padded.insert(padded.end(), samples.begin(), samples.end());
  padded.resize(samples.size() + tables_.taps);
  ResamplerPosition start = {};
  const FlushDenormals flush;
  kernels<SampleKernels>().resample(tables_, start, padded.data(), padded.size(), result.data(),
                                    result.size());
  return result;
}

std::vector<float> resample(std::span<const float> samples, int from_rate, int to_rate,
                            double highest) {
  return Resampler(from_rate, to_rate, highest).whole(samples);
}

}  // namespace neuma::audio
