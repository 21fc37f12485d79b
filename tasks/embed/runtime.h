// All that an exported header includes. What it calls needs no heap, exceptions, RTTI or threads.
#pragma once

#include <neuma/audio/stream.h>
#include <neuma/nn/exchange/runtime.h>
#include <neuma/tasks/embed/tally.h>

#include <array>

namespace neuma::embed {

/// The bytes of a `Listener`'s counters, where a pointer has 32 bits.
inline constexpr std::size_t listener_counters = 512;

/// From samples to a label, for a network on beat matrices. It is too large for a stack.
template <class Network, const audio::beat::Tables& tables, std::size_t labels>
class Listener {
 public:
  Listener() { reset(); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// Takes mono samples from -1 to 1, in blocks of any size. True if they completed 30 s of
  /// sound, so that there are new scores.
  bool push(std::span<const float> samples) {
    if (counters_.ended && !samples.empty()) {
      counters_.tally.clear();
      counters_.ended = false;
    }
    const std::size_t before = blocks();
    audio::beat::push(tables, counters_.beat, samples, [&](auto matrix) { score(matrix); });
    return blocks() > before;
  }
  /// Ends the recording. True if what was left of it gave new scores.
  bool flush() {
    const std::size_t before = blocks();
    audio::beat::finish(tables, counters_.beat, [&](auto matrix) { score(matrix); });
    counters_.ended = true;
    return blocks() > before;
  }
  /// Forgets the recording.
  void reset() {
    counters_ = {audio::beat::start(tables, memory_),
                 {sums_, latest_, mean_, tables.gate.needs_music}};
    counters_.tally.clear();
  }

  std::size_t blocks() const { return counters_.tally.blocks; }
  /// Of the recording so far, and of its last block alone.
  std::span<const float> scores() const { return mean_; }
  std::span<const float> latest() const { return latest_; }
  /// Silence gives no block, and so no label: `label()` then means nothing.
  bool has_label() const { return blocks() > 0; }
  std::size_t label() const { return counters_.tally.best(); }

 private:
  void score(std::span<const float> matrix) {
    counters_.tally.add(network_.run(matrix.data()), counters_.beat.gate.block().weight());
  }

  struct alignas(64) Counters {
    audio::beat::State beat;
    Tally tally;
    bool ended = false;  // The recording is over, and the next sample starts another.
  };
  static_assert(sizeof(void*) > 4 || sizeof(Counters) == listener_counters);

  Network network_;
  Counters counters_;
  double sums_[labels] = {};
  float latest_[labels] = {}, mean_[labels] = {};
  alignas(64) float memory_[audio::beat::memory_size(tables)] = {};
};

}  // namespace neuma::embed
