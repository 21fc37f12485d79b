#pragma once

#include <neuma/base/disjoint_sets.h>
#include <neuma/base/json.h>
#include <neuma/base/lazy_vector.h>
#include <neuma/nn/tensor.h>

#include <memory>
#include <vector>

namespace neuma::train {

inline constexpr int no_label = -1;

struct Sample {
  std::span<const float> x;  // Of the data set's `shape`.
  /// Real targets, if any: one row, or one for each step of the model's output.
  std::span<const float> y;
  int label = no_label;
  std::size_t source = 0;
  double start = 0;  // Where it lies in its source, in seconds.
  /// A variation of a real sample: it is trained on beside that one, and never scored.
  bool augmented = false;
  float weight = 1;  // Its share in its source's score, beside the source's other samples.
};

/// Where the makers of a data set put a source, if they divided it.
enum class Part { none, training, validation, test };

/// Where samples come from: a file, or a row of a table.
struct Source {
  std::string path;  // As the user would write it.
  std::string name;  // Within the data folder: what a table of folds calls it.
  Part part = Part::none;
};

/// Samples and what is known about them. Copies and subsets share the samples' values.
struct Dataset {
  nn::Shape shape;  // [channels], or [time, channels], where time may be `nn::any_length`.
  LazyVector<Sample> samples;
  LazyVector<Source> sources;
  std::vector<std::string> labels;   // The classes' names; none for regression.
  std::vector<std::string> columns;  // The channels' names, if they have any.
  Json features;                     // How the values were computed. It is saved with a model.
  std::size_t unread = 0;            // The files that were left out because of an error.
  /// The files that gave no samples, such as silent ones. They are no sources and in no subset, and
  /// a score of the whole data set counts each as not answered.
  struct Blank {
    std::string path, name;
    int label = no_label;
  };
  std::vector<Blank> without_evidence;
  std::vector<int> given_folds;  // For each source, from 0, if the recipe itself read them.
  /// For each source, what its copies are known by, if the task has such a thing.
  std::shared_ptr<const std::vector<std::vector<std::uint32_t>>> fingerprints;
  /// Goes with them: for each of some fingerprints, the first of its copies, or itself.
  std::vector<std::size_t> (*find_copies)(std::span<const std::vector<std::uint32_t>>) = nullptr;

  /// Rows of `x`, each a source of its own, with the number of its class or with real targets.
  static Dataset of_classes(const nn::Tensor& x, std::span<const int> classes,
                            std::vector<std::string> names = {});
  static Dataset of_targets(const nn::Tensor& x, const nn::Tensor& y);

  /// Gives `values` a place that lasts as long as any copy of this data set.
  std::span<const float> keep(std::vector<float> values);
  /// Gives each sample its row of `values` as its `x`, or as its `y`. They must last.
  void set_rows(std::span<const float> Sample::*field, std::span<const float> values);
  void set_labels(std::vector<int> classes);
  /// Adds a source in a group of its own, and returns its number.
  std::size_t add_source(std::string path, std::string name);
  /// Puts two sources in one group, with all that are grouped with either. A group, such as an
  /// artist's files or the copies of a piece, never straddles a split. False if they already were.
  bool join(std::size_t a, std::size_t b);
  /// Joins the sources whose keys are equal and not zero, such as hashes of an artist's name. The
  /// keys are kept, to find the groups that other data shares.
  void group_by(std::vector<std::uint64_t> keys);
  const auto& group_keys() const { return group_keys_; }
  void ungroup() { groups_ = {}; }
  /// For each source, the lowest-numbered source of its group.
  std::vector<std::size_t> groups() const;

  std::size_t size() const { return samples.size(); }
  std::size_t steps(const Sample& sample) const { return sample.x.size() / shape.step_size(); }
  /// Those that have samples here.
  std::size_t count_sources() const;
  /// These samples only. Sources and labels keep their numbers.
  Dataset subset(std::span<const std::size_t> chosen) const;
  /// All samples, [samples, ...], which must be equally long.
  nn::Tensor inputs() const;
  std::vector<int> classes() const;
  /// The samples in each class.
  std::vector<std::size_t> counts() const;
  /// Of the values, targets and labels, in order; not of the paths.
  std::uint64_t hash() const;

 private:
  std::shared_ptr<std::vector<std::vector<float>>> storage_;
  std::shared_ptr<DisjointSets> groups_;  // Copies share them, until one joins more.
  std::vector<std::shared_ptr<const std::vector<std::uint64_t>>> group_keys_;
};

}  // namespace neuma::train
