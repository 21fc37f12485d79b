// All that an exported header includes. What it calls needs no heap, exceptions, RTTI or threads.
#pragma once

#include <neuma/audio/stream.h>
#include <neuma/nn/exchange/runtime.h>
#include <neuma/tasks/embed/tally.h>
#include <neuma/tasks/sound/windows.h>

#include <array>

namespace neuma::embed {

/// What a `Listener` does by its kind of front end. `counters` are the bytes of its state and its
/// tally, where a pointer has 32 bits.
template <class Tables>
struct ListenerTraits;

/// A block is 30 s of sound.
template <>
struct ListenerTraits<audio::beat::Tables> {
  using State = audio::beat::State;
  static constexpr std::size_t counters = 512;
  static constexpr auto memory_size = audio::beat::memory_size;
  static constexpr auto start = audio::beat::start;
  static constexpr auto push = audio::beat::push;
  static constexpr auto finish = audio::beat::finish;

  static constexpr bool tempers(const audio::beat::Tables& tables) {
    return tables.gate.needs_music;
  }
  static void score(const audio::beat::Tables& /*tables*/, const State& state,
                    std::span<const float> matrix, auto& network, Tally& tally) {
    tally.add(network.run(matrix.data()), state.gate.block().weight());
  }
};

/// A block is a sliding window that is not silence.
template <>
struct ListenerTraits<sound::Tables> {
  using State = sound::State;
  static constexpr std::size_t counters = 192;
  static constexpr auto memory_size = sound::memory_size;
  static constexpr auto start = sound::start;
  static constexpr auto push = sound::push;
  static constexpr auto finish = sound::finish;

  static constexpr bool tempers(const sound::Tables& /*tables*/) { return false; }
  static void score(const sound::Tables& tables, const State& /*state*/,
                    const sound::Window& window, auto& network, Tally& tally) {
    sound::log_level(network.input(), window.powers.data(), window.powers.size(),
                     sound::peak_of(window.powers), tables.range);
    tally.add(network.run(network.input()), window.weight);
  }
};

/// From samples to a label, for a network on beat matrices or on windows of log-mel frames. It is
/// too large for a stack. Scores that are not those of `classes`, but tags or numbers, are never
/// tempered.
template <class Network, const auto& tables, std::size_t labels, bool classes = true>
class Listener {
  using Traits = ListenerTraits<std::remove_cvref_t<decltype(tables)>>;

 public:
  Listener() { reset(); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// Takes mono samples from -1 to 1, any number at a time. True if they completed a block, so
  /// that there are new scores.
  bool push(std::span<const float> samples) {
    if (counters_.ended && !samples.empty()) {
      counters_.tally.clear();
      counters_.ended = false;
    }
    const std::size_t before = blocks();
    Traits::push(tables, counters_.state, samples, [&](const auto& block) { score(block); });
    return blocks() > before;
  }
  /// Ends the recording. True if what was left of it gave new scores.
  bool flush() {
    const std::size_t before = blocks();
    Traits::finish(tables, counters_.state, [&](const auto& block) { score(block); });
    counters_.ended = true;
    return blocks() > before;
  }
  /// Forgets the recording.
  void reset() {
    counters_ = {Traits::start(tables, std::span(memory_)),
                 {sums_, latest_, mean_, classes && Traits::tempers(tables)}};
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
  void score(const auto& block) {
    Traits::score(tables, counters_.state, block, network_, counters_.tally);
  }

  struct alignas(64) Counters {
    typename Traits::State state;
    Tally tally;
    bool ended = false;  // The recording is over, and the next sample starts another.
  };
  static_assert(sizeof(void*) > 4 || sizeof(Counters) == Traits::counters);

  Network network_;
  Counters counters_;
  double sums_[labels] = {};
  float latest_[labels] = {}, mean_[labels] = {};
  alignas(64) float memory_[Traits::memory_size(tables, audio::frames_at_once)] = {};
};

}  // namespace neuma::embed
