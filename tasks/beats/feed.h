// Batches of stretches of examples, each cut, stretched, mixed and degraded in a way of its own.
#pragma once

#include <neuma/base/random.h>
#include <neuma/tasks/beats/example.h>
#include <neuma/tasks/beats/network.h>
#include <neuma/train/feed.h>

namespace neuma::beats {

class BeatFeed final : public train::Feed {
 public:
  /// Each has its share of a batch, however many examples it holds.
  enum Pool { songs, recordings, synthetic, pulseless, pool_count };

  BeatFeed(std::size_t batch, std::size_t steps, std::uint64_t seed);

  /// One without beats goes among the `pulseless`. Its numbers must outlive the feed.
  void add(Example example, Pool pool);
  train::Batch batch(std::size_t epoch, std::size_t step) override;

 private:
  struct Entry {
    Example example;
    double sound_power, drum_power;  // The means.
  };
  struct Canvas {
    std::span<Frame> powers;
    std::span<Activation> targets;  // Empty for sound in the background.
  };

  Pool draw_pool(Random& random) const;
  static std::size_t paint(const Entry& entry, Pool pool, double level, Canvas canvas,
                           Random& random);
  void fill(Pool pool, double level, Canvas canvas, Random& random) const;

  std::uint64_t seed_;
  std::vector<Entry> entries_;
  std::array<std::vector<std::size_t>, pool_count> pools_;  // A long entry is there several times.
  std::vector<float> features_;
  std::vector<Activation> targets_;
  nn::Input input_;
};

}  // namespace neuma::beats
