// The melody as a line of notes, through whichever parts it passes.
//
//     const melody::Ranking ranking = melody::load_finder().rank(score);
//     if (ranking.chosen) {
//       const melody::Tune tune = melody::follow(score, ranking, *ranking.chosen);
//       midi::write("tune.mid", melody::extract(score, tune));
//     }
#pragma once

#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/melody/strands.h>

namespace neuma::melody {

struct Tune {
  Notes notes;  // One at a time, but for legato. Each keeps its track, channel and program.
  /// So many of them are from the candidate with this place in the ranking.
  struct Share {
    std::size_t place, notes;
  };
  std::vector<Share> parts;  // The main one, and then in the ranking's order.
};

/// Lifts the tune out of the strand of the candidate `main`, and follows it into other strands
/// where that one rests.
Tune follow(const midi::Score& score, const Ranking& ranking, std::size_t main);

/// The tune alone, with its channels' controls and the piece's tempos, signatures and lyrics. It
/// has a track for each port.
midi::Score extract(const midi::Score& score, const Tune& tune);

}  // namespace neuma::melody
