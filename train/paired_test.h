// Whether one model is better than another, from their predictions for the same files.
#pragma once

#include <neuma/train/monitor.h>
#include <neuma/train/resampling.h>

#include <optional>

namespace neuma::train {

struct PairedOptions {
  std::string first = "the first", second = "the second";  // What messages call the two.
  /// Whether cases that only one of them has are left out. Else they are an error.
  bool takes_common = false;
  std::size_t resamples = 10'000;
  Monitor* monitor = &Monitor::silent();
};

struct PairedResult {
  struct Figure {
    std::string name;
    double first, second;
    std::optional<Interval> interval;  // Of the second less the first. None for too few groups.
    double p;                          // See `sign_flip_test`.
  };
  std::vector<Figure> figures;  // The headline figure first.
  std::size_t cases, groups;
};

/// Pairs the cases by name, in whatever order they come. They must agree in their truths. Cases
/// that either table has in one group are in one group.
PairedResult paired_test(const Predictions& first, const Predictions& second,
                         const PairedOptions& options = {});

}  // namespace neuma::train
