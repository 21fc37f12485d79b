// Batches of random stretches of performances, each step with the next as its target.
#pragma once

#include <neuma/midi/roll.h>
#include <neuma/tasks/pianist/events.h>
#include <neuma/tasks/pianist/network.h>
#include <neuma/train/feed.h>

namespace neuma::pianist {

/// A data set holds a piece as one sample: the numbers of its events, [time, 1].
std::vector<float> numbers_of(std::span<const Event> events);
std::vector<Event> events_of(const train::Sample& piece);

/// One frame of a roll as a network takes it: 1 for each of 128 keys that sounds, else 0.
void write_frame(const midi::PianoRoll& roll, std::size_t frame, int semitones, float* keys);

struct FeedOptions {
  Encoding encoding = Encoding::events;
  double frame_rate = 10;
  std::size_t batch = 16, crop = 128;
  std::size_t batches = 0;  // In an epoch. Zero is as many as would cover the pieces once.
  int transposition = 0;    // Each stretch moves by up to so many semitones.
  std::uint64_t seed = 1;
};

/// Deals out the stretches. An encoding fills them in.
class StretchFeed : public train::Feed {
 public:
  /// The semitones by which a piece may move.
  struct Room {
    int down, up;
  };
  train::Batch batch(std::size_t epoch, std::size_t step) final;

 protected:
  struct Stretch {
    std::size_t piece, first, length;
    int semitones;
    std::uint64_t number;  // Among all that are dealt.
  };

  StretchFeed(const FeedOptions& options, std::initializer_list<std::size_t> input_widths,
              std::size_t target_width);

  /// Says that the next piece has so many steps, of which all but the first are targets.
  void count_piece(std::size_t length, Room room);
  float* input(std::size_t n, std::size_t row) { return &buffers_[n][row * inputs_[n].channels]; }
  /// Writes the rows from `row` on. Many threads call it at once.
  virtual void fill(const Stretch& stretch, std::size_t row) = 0;
  /// For rows with one target each. A batch may not depend on the one before, even in its padding.
  void clear(std::size_t row, std::size_t end);

  std::vector<float> targets_;

 private:
  Stretch draw(std::uint64_t number) const;

  FeedOptions options_;
  std::vector<Room> rooms_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<std::uint32_t> lengths_;
  std::vector<std::vector<float>> buffers_;
  std::vector<nn::Input> inputs_;
};

std::unique_ptr<train::Feed> make_feed(const train::Dataset& pieces, const FeedOptions& options);

}  // namespace neuma::pianist
