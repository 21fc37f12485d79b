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

std::unique_ptr<train::Feed> make_feed(const train::Dataset& pieces, const FeedOptions& options);

}  // namespace neuma::pianist
