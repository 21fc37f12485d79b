// Whether two corpora use the same pitches and durations. Where a of the m notes of one and b of
// the n of the other are of some kind, with p = (a + b) / (m + n),
//
//     z = (a / m - b / n) / sqrt(p (1 - p) (1 / m + 1 / n)),
//
// and a whole table's chi-squared is the sum of (1 - p) z^2 over its kinds.
#pragma once

#include <neuma/midi/score.h>
#include <neuma/train/folder.h>
#include <neuma/train/report/page.h>

namespace neuma::corpus {

/// Pitched notes, by pitch and by the nearest note value.
class NoteCounts {
 public:
  static constexpr std::size_t durations = 15;

  void add(const midi::Score& score);
  /// Reads on all threads.
  void add_files(std::span<const train::LabelledFile> list, train::Monitor& monitor, bool strict);

  std::size_t at(std::size_t pitch, std::size_t duration) const {
    return counts_[pitch * durations + duration];
  }
  std::size_t files = 0, notes = 0;

 private:
  std::vector<std::size_t> counts_ = std::vector<std::size_t>(midi::pitch_count * durations);
};

/// The tests of one table. A p below about 1e-308 is 0.
struct ShareTests {
  struct Kind {
    std::string name;  // "C#4", "1/2" (in quarter notes) or "C#4 1/2".
    std::size_t a, b;
    double z = 0, p = 1;  // Two-sided.
  };

  std::string name;
  std::vector<Kind> kinds;  // Those that either corpus has.
  double chi_squared = 0, p = 1;
  double cramers_v = 0;  // The size of the difference, from 0 to 1.

  std::size_t degrees() const { return kinds.size() - 1; }
};

struct Comparison {
  NoteCounts a, b;
  std::vector<ShareTests> tables;  // "pitch", "duration" and "pair".

  /// Both must have notes.
  Comparison(NoteCounts first, NoteCounts second);

  std::string text() const;
  Json json() const;
  train::Page page(const std::string& name_a, const std::string& name_b) const;
};

/// The probability of a chi-squared at least this large.
double chi_squared_tail(double chi_squared, std::size_t degrees);

}  // namespace neuma::corpus
