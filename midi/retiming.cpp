#include <neuma/midi/retiming.h>

namespace neuma::midi {

Score retimed(Score score, FunctionRef<Ticks(Ticks)> move) {
  const auto move_all = [&](auto& events) {
    for (auto& event : events) event.time = event.time.count == 0 ? event.time : move(event.time);
  };
  for (Note& note : score.notes) {
    note.start = move(note.start);
    note.end = move(note.end);
  }
  move_all(score.controls);
  move_all(score.texts);
  move_all(score.exclusives);
  move_all(score.tempos);
  move_all(score.time_signatures);
  move_all(score.key_signatures);
  for (Track& track : score.tracks) track.end = move(track.end);
  return score;
}

}  // namespace neuma::midi
