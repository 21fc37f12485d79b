#include <neuma/base/error.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/pianist/continuation.h>
#include <neuma/tasks/pianist/prompt.h>

#include <algorithm>
#include <cmath>

namespace neuma::pianist {
namespace {

using midi::Note;
using midi::Seconds;
using midi::Ticks;

/// The events up to tick `from`, with what sounds at the cut left sounding.
std::vector<Event> events_until(midi::Score prompt, Ticks cut, int from) {
  const Ticks later = midi::TempoMap(prompt).ticks(Seconds((from + 2.0) / ticks_per_second));
  for (Note& note : prompt.notes) {
    if (note.end > cut) note.end = later;
  }
  prompt.tracks[0].end = later;
  std::vector<Event> events = to_events(prompt);
  std::size_t kept = 0;
  for (int now = 0; kept < events.size(); ++kept) {
    now += events[kept].kind() == Event::Kind::wait ? events[kept].value() : 0;
    if (now > from) break;
  }
  events.resize(kept);
  return events;
}

}  // namespace

Continuation play_on(const Pianist& pianist, const midi::Score& piece, const PlayOptions& options) {
  if (!(options.seconds > 0 && options.seconds <= longest_piece.count))
    fail("expected up to ", longest_piece.count, " seconds to play, found ", options.seconds);
  const Ticks cut = find_cut(piece, options.at);
  midi::Score score = prompt_of(piece, cut);
  // A coarse division would blur the new notes' timing, so from here on a tick is at most 10 ms.
  const std::int64_t slowest = std::int64_t{score.ppq} * 1'000'000 / ticks_per_second;
  if ((score.tempos.empty() ? midi::Tempo() : score.tempos.back()).microseconds > slowest)
    score.tempos.push_back({cut, static_cast<std::int32_t>(slowest)});
  const midi::TempoMap map(score);
  const double at = map.seconds(cut).count;
  const auto from = static_cast<int>(map.steps(cut, ticks_per_second));
  const int to =
      from + static_cast<int>(std::max(std::lround(options.seconds * ticks_per_second), 1L));

  std::vector<Event> events = events_until(score, cut, from);
  const std::size_t old_notes = to_score(events).notes.size();
  improvise(pianist, events, from, to, options.sampling, *options.monitor);
  const std::vector<Note> played = to_score(events).notes;

  const auto place = [&](Ticks tick) {
    return map.ticks(Seconds(at + static_cast<double>(tick.count - from) / ticks_per_second));
  };
  std::array<Ticks, midi::pitch_count> release;
  release.fill(cut);
  for (const Note& note : std::span(played).first(old_notes))
    release[note.pitch] = std::max(cut, place(note.end));
  // The pedal rises with the last note that it alone holds, but does not blur the new ones long.
  std::array<Ticks, midi::pitch_count> pedalled = release;
  for (Note& note : score.notes) {
    if (note.end <= cut) continue;
    note.end = note.is_drum() ? cut : release[note.pitch];
    if (!note.is_drum()) pedalled[note.pitch] = cut;
  }
  lift_pedals(score, std::min(*std::max_element(pedalled.begin(), pedalled.end()),
                              place(Ticks(from + ticks_per_second))));

  Note voice = new_voice(score);
  prepare_channel(score, voice, cut);
  for (const Note& note : std::span(played).subspan(old_notes)) {
    voice.start = place(note.start);
    voice.end = std::max(place(note.end), voice.start + Ticks(1));
    voice.pitch = note.pitch;
    voice.velocity = note.velocity;
    score.notes.push_back(voice);
  }
  score.tracks.push_back({"Continuation", place(Ticks(to))});
  return {std::move(score), at, played.size() - old_notes};
}

}  // namespace neuma::pianist
