// Four parts under a tune, new parts for a four-part piece, or a new chorale.
//
//     const nn::ModelFile model = load_model("chorale");
//     chorale::Network network(model);
//     midi::write("out.mid", chorale::harmonize(network, midi::read("tune.mid")).score);
#pragma once

#include <neuma/midi/key.h>
#include <neuma/tasks/chorale/sampler.h>

#include <optional>

namespace neuma::chorale {

/// A voice, some bars, or some bars of a voice. Bars count from 1, a pick-up included.
struct Kept {
  std::optional<int> voice;
  int first_bar = 1, last_bar = most_steps;
};

/// Reads "soprano", "5", "1-4" or "bass:1-4".
Kept parse_kept(std::string_view text);

struct Options : Sampling {
  /// What stays of a four-part piece, or which voice and bars of a tune. By default, the tune.
  std::vector<Kept> keep;
  /// The channel, from 0, that has a song's tune. By default it is found.
  std::optional<int> channel;
  /// By default it is found, and may change; a new chorale's follows from the seed.
  std::optional<midi::Key> key;
  /// Puts a played tune on exact ticks, as notation needs. A typed one is there already.
  bool quantize = false;
  /// Uses `pseudo_gibbs` even where the network could fill gaps.
  bool gibbs = false;
};

struct Harmony {
  midi::Score score;     // A track of tempos and signatures, then one for each voice, top down.
  std::size_t kept = 0;  // So many of its notes were given. They come first.
  std::string source;    // Where the tune was found and who sings it, if there was a choice.
  midi::Key key;         // The one that it starts in.
};

/// Kept notes come back with their own pitches, times, velocities, bends, pedals and mix. The score
/// has a key and a time signature. A pick-up follows silence, or is a short first bar.
Harmony harmonize(Network& network, const midi::Score& score, const Options& options = {});
/// In 4/4, with a cadence in every second bar.
Harmony compose(Network& network, int bars, const Options& options = {});

}  // namespace neuma::chorale
