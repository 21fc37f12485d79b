// Between ticks and seconds. With tempo m_k microseconds a beat from tick t_k on,
//
//     seconds(t) = (e_k + (t - t_k) m_k) / (ppq 10^6),    e_(k+1) = e_k + (t_(k+1) - t_k) m_k.
//
// The numerator is a whole number, so no error builds up over a long piece.
#pragma once

#include <neuma/midi/score.h>

namespace neuma::midi {

class TempoMap {
 public:
  /// The tempo is 120 bpm until the score says otherwise.
  explicit TempoMap(const Score& score);

  Seconds seconds(Ticks time) const;
  /// The time in whole steps of 1 / `per_second` seconds, exactly, with halves rounding up.
  std::int64_t steps(Ticks time, int per_second) const;
  /// The nearest tick, from 0 to `latest_tick`.
  Ticks ticks(Seconds time) const;

  double bpm_at(Ticks time) const;
  /// The mean tempo from the start to `end`, each weighted by the seconds that it lasts.
  double mean_bpm(Ticks end) const;
  /// The tempo that lasts the most beats before `end`.
  double main_bpm(Ticks end) const;
  /// How often the tempo takes a new value after the start.
  std::size_t changes() const { return spans_.size() - 1; }

 private:
  struct Span {
    std::int64_t start, microseconds, elapsed;  // t_k, m_k, e_k
  };
  const Span& span_at(Ticks time) const;
  std::int64_t elapsed(Ticks time) const;

  std::vector<Span> spans_;
  std::int64_t ppq_, one_second_;
};

}  // namespace neuma::midi
