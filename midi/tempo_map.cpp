#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi {

TempoMap::TempoMap(const Score& score) : ppq_(score.ppq), one_second_(ppq_ * 1'000'000) {
  spans_.push_back({0, Tempo{}.microseconds, 0});
  for (std::size_t i = 0; i < score.tempos.size(); ++i) {
    const Tempo& tempo = score.tempos[i];
    const bool overruled = i + 1 < score.tempos.size() && score.tempos[i + 1].time == tempo.time;
    const Span last = spans_.back();
    if (overruled || tempo.microseconds == last.microseconds) continue;
    if (tempo.time.count == 0) spans_.clear();
    spans_.push_back({tempo.time.count, tempo.microseconds,
                      last.elapsed + (tempo.time.count - last.start) * last.microseconds});
  }
}

const TempoMap::Span& TempoMap::span_at(Ticks time) const {
  // A binary search whose only branch depends on the size, which the CPU predicts.
  const Span* first = spans_.data();
  for (std::size_t size = spans_.size(); size > 1; size -= size / 2) {
    first += first[size / 2].start <= time.count ? size / 2 : 0;
  }
  return *first;
}

std::int64_t TempoMap::elapsed(Ticks time) const {
  const Span& span = span_at(time);
  return span.elapsed + (time.count - span.start) * span.microseconds;
}

Seconds TempoMap::seconds(Ticks time) const {
  return Seconds(static_cast<double>(elapsed(time)) / static_cast<double>(one_second_));
}

std::int64_t TempoMap::steps(Ticks time, int per_second) const {
  const std::int64_t total = elapsed(time);
  return total / one_second_ * per_second +
         (total % one_second_ * per_second + one_second_ / 2) / one_second_;
}

Ticks TempoMap::ticks(Seconds time) const {
  const double target = time.count > 0 ? time.count * one_second_ : 0;
  const Span& span = std::partition_point(
      spans_.begin(), spans_.end(), [&](const Span& other) { return other.elapsed <= target; })[-1];
  const double tick = span.start + std::round((target - span.elapsed) / span.microseconds);
  return tick < latest_tick.count ? Ticks(static_cast<std::int64_t>(tick)) : latest_tick;
}

double TempoMap::bpm_at(Ticks time) const { return 60e6 / span_at(time).microseconds; }

double TempoMap::mean_bpm(Ticks end) const {
  return end.count > 0 ? 60.0 * end.count / ppq_ / seconds(end).count : bpm_at(end);
}

double TempoMap::main_bpm(Ticks end) const {
  std::vector<std::int64_t> tempos;
  for (const Span& span : spans_) tempos.push_back(span.microseconds);
  std::int64_t best = tempos[0], longest = 0, current = 0, length = 0;
  for (const std::uint32_t k : rising_order(tempos)) {
    if (tempos[k] != current) length = 0;
    current = tempos[k];
    const std::int64_t until = k + 1 < spans_.size() ? spans_[k + 1].start : end.count;
    length += std::min(until, end.count) - std::min(spans_[k].start, end.count);
    if (length > longest) {
      longest = length;
      best = current;
    }
  }
  return 60e6 / best;
}

}  // namespace neuma::midi
