// Chords, in any key: which pitch classes sound together, and which follow each other.
#include <neuma/audio/descriptors.h>
#include <neuma/audio/stream.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>

namespace neuma::audio {
namespace {

constexpr std::size_t classes = 12, tunings = 6;

struct ChromaTables {
  std::vector<float> in_tune;           // [tunings, bins]: 1 on a semitone, -1 between two.
  std::vector<float> weights[tunings];  // [classes, bins]
};

/// A bin counts for the pitch classes under a triangle, which is as wide as the bin in the bass.
ChromaTables make_chroma_tables() {
  ChromaTables tables;
  for (std::size_t n = 0; n < tunings; ++n) {
    tables.weights[n].resize(classes * pitched_bins);
    for (std::size_t k = 0; k < pitched_bins; ++k) {
      const auto bin = static_cast<double>(first_pitched + k);
      const double pitch = 12 * math::log(bin * beat::rate / fine_fft / 55) / math::ln2 -
                           static_cast<double>(n) / tunings;
      const double width = std::max(12 / math::ln2 / bin, 1 / 3.0), reach = width + 1 / 3.0;
      tables.in_tune.push_back(width < 0.5 ? static_cast<float>(math::cos_pi(2 * pitch)) : 0);
      for (auto note = static_cast<std::size_t>(std::ceil(pitch - reach)); note < pitch + reach;
           ++note) {
        tables.weights[n][note % classes * pitched_bins + k] =
            static_cast<float>(width / reach * (1 - std::abs(note - pitch) / reach));
      }
    }
  }
  return tables;
}

/// [classes, steps of 93 ms], less each class's mean, with a mean square of 1.
Signals chroma_of(const Signals& peaks) {
  static const ChromaTables tables = make_chroma_tables();
  float usual[pitched_bins], fits[tunings];
  for (std::size_t k = 0; k < pitched_bins; ++k) usual[k] = mean(peaks.row(k));
  for (std::size_t n = 0; n < tunings; ++n)
    fits[n] = mean_product(usual, Row(tables.in_tune).subspan(n * pitched_bins));
  const std::size_t tuning = std::ranges::max_element(fits) - fits;
  Signals chroma = centred(halved(halved(mixed(peaks, tables.weights[tuning]))));
  const float gain = 1 / std::sqrt(mean_product(chroma, chroma) + 1e-6F);
  return scaled(std::move(chroma), gain);
}

/// The mean of x[p][t] y[p + interval][t + lag].
float correlation(const Signals& x, const Signals& y, std::size_t interval, std::size_t lag) {
  float sum = 0;
  for (std::size_t p = 0; p < classes; ++p)
    sum += mean_product(x.row(p), y.row((p + interval) % classes).subspan(lag));
  return sum / classes;
}

}  // namespace

void describe_chords(const Signals& peaks, Descriptors& out) {
  const Signals chroma = chroma_of(peaks);
  for (std::size_t interval = 1; interval <= 6; ++interval)
    out.add(correlation(chroma, chroma, interval, 0));
  // The 19 chords of three notes, each turned so that its smallest step comes first.
  for (std::size_t step = 1; step <= 4; ++step) {
    Signals above(chroma.shape());
    for (std::size_t p = 0; p < classes; ++p)
      std::ranges::copy(chroma.row((p + step) % classes), &above(p, 0));
    const Signals pairs = product(std::move(above), chroma);
    for (std::size_t third = 2 * step; third == 2 * step || third + step < classes; ++third)
      out.add(correlation(pairs, chroma, third, 0));
  }
  out.end_group("tonality: chords");

  for (const std::size_t lag : {1, 2, 4, 8, 16, 32}) {
    for (std::size_t interval = 0; interval < classes; ++interval)
      out.add(correlation(chroma, chroma, interval, std::min(lag, chroma.columns() / 2)));
  }
  out.end_group("tonality: progressions");
}

}  // namespace neuma::audio
