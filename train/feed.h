#pragma once

#include <neuma/nn/program.h>
#include <neuma/train/dataset.h>

namespace neuma::train {

struct Batch {
  std::span<const nn::Input> inputs;
  nn::Targets targets;
  /// Where a feed carries state: the steps of these sequences in the batches before. 0 starts anew.
  std::uint64_t position = 0;
};

/// A source of batches for `fit`.
class Feed {
 public:
  virtual ~Feed() = default;

  std::size_t batches = 0;     // In an epoch.
  std::size_t samples = 0;     // The most in a batch.
  std::size_t time = 1;        // The most steps in a sample, for inputs of any length.
  bool has_classes = false;    // Whether an accuracy is worth measuring.
  bool carries_state = false;  // Whether batches are chunks of longer sequences.

  /// Valid until the next call. It must depend on nothing but its arguments, so that a run can
  /// resume at any step. Validation always asks for epoch 0.
  virtual Batch batch(std::size_t epoch, std::size_t step) = 0;
};

/// Batches of a data set, with the targets that a model and a loss need: class numbers for
/// cross-entropy, else one-hot rows (for a single output, 0 or 1), or the samples' own. A sample's
/// one target is repeated for each step of the output. Shorter sequences are padded.
class DatasetFeed final : public Feed {
 public:
  struct Options {
    std::size_t batch = 32;
    bool shuffle = true;
    std::uint64_t seed = 1;
    std::size_t crop = 0;  // If above zero, random stretches of so many steps.
    std::vector<float> class_weights;
    std::size_t chunk = 0;  // If above zero, each batch comes in chunks of so many steps.
  };

  /// The data and the graph must outlive it.
  DatasetFeed(const Dataset& data, const nn::Graph& graph, const nn::AnyLoss& loss,
              Options options);
  Batch batch(std::size_t epoch, std::size_t step) override;

 private:
  void check_sample(const Sample& sample) const;
  void write_targets(const Sample& sample, std::size_t first_step, std::size_t length,
                     std::span<float> rows) const;

  const Dataset& data_;
  const nn::Graph& graph_;
  Options options_;
  bool class_numbers_;
  std::size_t width_;                     // Targets per step of the output.
  std::size_t stretch_ = 1, chunks_ = 1;  // The most steps taken of a sample, and their chunks.
  std::vector<std::size_t> order_;
  std::size_t ordered_for_ = SIZE_MAX;
  PagedFloats x_;
  std::vector<float> targets_, weights_;
  std::vector<std::uint32_t> lengths_;
  nn::Input input_{nullptr, 0, 0, 0};
};

}  // namespace neuma::train
