// A melody that grows by the passages in which other players take it over.
#pragma once

#include <neuma/tasks/melody/strands.h>

namespace neuma::melody {

class Relay {
 public:
  /// From the tune of the main strand, which must have a note, and the finder's score for that.
  Relay(const midi::Score& score, Notes main, float main_score);

  /// Takes those passages of another strand's tune that carry the melody on, but not its fills.
  void offer(const Notes& other, float score);
  /// Whether a strand with this score could be worth lifting a tune from.
  bool is_rival(float score) const;
  const Notes& line() const { return line_; }

 private:
  std::vector<std::span<const midi::Note>> passages_taken(const Notes& other, const Notes& line,
                                                          float score) const;
  Notes without_idle_bars(const Notes& notes) const;

  int ppq_;
  std::int64_t bar_;  // In ticks.
  float main_score_;
  Notes line_;
  double main_beats_;  // How long the main strand plays.
};

}  // namespace neuma::melody
