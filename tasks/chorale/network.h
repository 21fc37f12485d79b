// Every model here gives p(a voice's symbol at a step | all the rest). They differ in their design:
// what the network is shown, and how its outputs name the symbols.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/chorale/grid.h>

namespace neuma::chorale {

class Design {
 public:
  virtual ~Design() = default;

  /// The shapes of one sample.
  virtual std::vector<nn::Shape> inputs() const = 0;
  virtual std::size_t classes(int voice) const = 0;
  /// Writes one sample to each input, and returns the pitch from which `class_of` counts.
  virtual int write(const Excerpt& excerpt, std::span<float* const> inputs) const = 0;
  /// Symbols that have the same class share its probability equally.
  virtual int class_of(int symbol, int voice, int anchor) const = 0;
};

/// The inputs of a batch of places.
class Questions {
 public:
  Questions(const Design& design, std::size_t most);

  /// Returns the anchor. Many threads may write different rows.
  int write(std::size_t row, const Excerpt& excerpt);
  /// A sample of the first input.
  std::span<float> row(std::size_t number) { return tensors_[0].row(number); }
  std::span<const nn::Input> first(std::size_t rows);

 private:
  const Design& design_;
  std::vector<nn::Tensor> tensors_;
  std::vector<nn::Input> inputs_;
};

/// ln p for each symbol.
using Distribution = std::array<float, symbol_count>;

/// A trained model, ready to be asked. The file must outlive it, and each thread needs its own.
class Network {
 public:
  /// Throws unless the file is of the recipe `chorale` or `deepbach`.
  explicit Network(const nn::ModelFile& file);

  /// Those of the corpus that it was trained on.
  const Ranges& ranges() const { return ranges_; }
  /// Whether it was trained on grids in which other places are `unknown` too.
  bool fills_gaps() const { return models_.size() == 1; }

  /// One distribution for each place, valid until the next call. It uses this thread's workers.
  std::span<const Distribution> predict(const Grid& grid, std::span<const Place> places);

 private:
  /// What one thread needs.
  struct Workspace {
    Questions questions;
    std::vector<nn::Session> sessions;  // For each model.
  };
  /// A sampler often asks again what it has asked, wherever the notes have stayed as they were.
  struct CacheEntry {
    std::uint64_t key = 0;  // A hash of the input, the anchor and the voice; 0 for none.
    Distribution answer;
  };
  /// Fills `answers_` and `keys_` from `first` on.
  void answer(Workspace& workspace, const Grid& grid, std::span<const Place> places,
              std::size_t first);
  Distribution distribution(std::span<const float> logits, int voice, int anchor) const;

  Ranges ranges_;
  std::unique_ptr<const Design> design_;
  std::vector<const nn::Model*> models_;  // One for all voices, or one for each.
  std::vector<Workspace> workspaces_;
  std::vector<Distribution> answers_;
  std::vector<std::uint64_t> keys_;  // Of each answer that is new, else 0.
  /// Direct-mapped. Threads only read it, and `predict` adds to it when they are done. A key covers
  /// one input, so only a network that `fills_gaps` has a cache: DeepBach's have three.
  std::vector<CacheEntry> cache_;
};

/// For a model's `info`.
Json to_json(const Ranges& ranges);

}  // namespace neuma::chorale
