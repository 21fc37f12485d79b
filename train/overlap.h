// Leakage: what the data that scores a model has in common with the data that it learned from.
#pragma once

#include <neuma/train/dataset.h>

#include <optional>

namespace neuma::train {

struct Overlap {
  std::size_t samples = 0;          // Of the test data: those that training has too.
  std::size_t groups = 0;           // Of the training data: those that reach into the test data.
  std::size_t grouped_samples = 0;  // Of the test data: those in such a group.
  std::string example;              // The name of a test source in such a group.
};

/// `copies` marks the test sources that are known to be near copies of training sources.
Overlap find_overlap(const Dataset& test, const Dataset& training, const std::vector<bool>& copies);

/// The same for the sources in fold 0 with the others, by the data's own groups. Copies are groups.
Overlap find_overlap_within(const Dataset& data, std::span<const int> folds);

/// The groups whose sources lie in more than one of these folds.
std::size_t count_divided_groups(const Dataset& data, std::span<const int> folds);

/// What a model keeps to recognise its training data, whatever that is then called or labelled: a
/// hash of each source's values or, of many, the smallest hashes, which are a random sample
/// (MinHash: Broder, "On the resemblance and containment of documents"). Empty where the values are
/// so few that other data would repeat them by chance, as in a truth table.
std::string sketch_of(const Dataset& training);

struct Recognised {
  std::size_t sources = 0;
  bool is_estimate = false;  // From a sample.
};

/// The sources of `data` that were in the sketched data.
Recognised recognise(const Dataset& data, std::string_view sketch);

}  // namespace neuma::train
