// Batches of windows, each drawn anew and changed at random. The changes work on band powers, so no
// FFT runs during training.
#pragma once

#include <neuma/base/random.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/tasks/sound/objective.h>
#include <neuma/train/feed.h>

namespace neuma::sound {

/// Data augmentation. Each is the most that is drawn, and zero turns it off.
struct Augmentation {
  double shift = 0;  // In time, as a share of the window.
  double gain = 0;   // Decibels of a smooth equaliser; a flat gain would change nothing.
  double noise = 0;  // The share of the windows that get some.
  double speed = 0;  // The share by which the tempo and, apart from it, the pitch change.
  double masks = 0;  // The share of the frames, and of the bands, that are silenced (SpecAugment).
  double mixup = 0;  // The share of another window, and of its target.
};

class WindowFeed final : public train::Feed {
 public:
  /// The blocks and the objective must outlive it.
  WindowFeed(const train::Dataset& blocks, FrontEnd front_end, const Objective& objective,
             const Augmentation& augmentation, std::size_t batch, std::uint64_t seed);
  train::Batch batch(std::size_t epoch, std::size_t step) override;
  /// Writes one window of log levels, before mixup, and returns the number of its block.
  std::size_t draw(Random random, float* x) const;

 private:
  struct Place {
    std::size_t block, frame;
    double chance;  // Summed over this place and those before it.
  };

  void list_places();
  void make_noise();
  void cut(const Place& place, Random& random, float* x) const;
  void add_noise(Random& random, float* x) const;
  void mask(Random& random, float* x) const;

  const train::Dataset& blocks_;
  const Objective& objective_;
  FrontEnd front_end_;
  Tables tables_;
  Augmentation most_;
  std::uint64_t seed_;
  std::vector<double> centres_;  // Of the bands, in Hz.
  std::vector<Place> places_;
  std::vector<float> noise_;  // The band powers of white noise of power 1.
  std::vector<std::size_t> drawn_;
  Floats plain_, x_;
  std::vector<float> targets_;
  nn::Input input_{nullptr, 0, 0, 0};
};

}  // namespace neuma::sound
