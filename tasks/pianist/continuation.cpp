#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/pianist/continuation.h>

#include <algorithm>
#include <cmath>

namespace neuma::pianist {
namespace {

using midi::Note;
using midi::Seconds;
using midi::Ticks;

/// The first tick that is not kept.
Ticks find_cut(const midi::Score& piece, std::optional<double> at) {
  const std::vector<Note> notes = midi::pitched_notes(piece);
  if (notes.empty()) fail("there are no pitched notes to go on from");
  const midi::TempoMap map(piece);
  Ticks cut = piece.notes_end();
  for (const Note& note : piece.notes) cut = std::max(cut, note.start + Ticks(1));
  if (at) {
    // Lengths are shown to a tenth of a second, and a user may type what was shown.
    const double length = map.seconds(piece.end()).count;
    if (!(*at <= length + 0.05))
      fail("--at is ", *at, " s, but the piece ends at ", fixed(length, 2));
    cut = map.ticks(Seconds(*at));
    if (map.seconds(cut).count < *at - 1e-9) ++cut.count;
    if (cut <= notes[0].start) {
      fail("--at is ", *at, " s, but the first note comes at ",
           fixed(map.seconds(notes[0].start).count, 2), ", so there is nothing to go on from");
    }
  }
  if (map.seconds(cut) > longest_piece)
    fail("expected at most ", longest_piece.count / 3600, " hours of music, found more");
  return cut;
}

/// What began before the cut. A key that is still down there keeps its later end.
midi::Score prompt_of(const midi::Score& piece, Ticks cut) {
  midi::Score prompt = midi::slice(piece, Ticks(0), cut);
  prompt.notes = piece.notes;
  std::erase_if(prompt.notes, [&](const Note& note) { return note.start >= cut; });
  prompt.format = 1;
  if (prompt.tracks.size() >= midi::most_tracks) fail("there is no room for another track");
  for (const Note& note : prompt.notes)
    prompt.tracks.resize(std::max<std::size_t>(prompt.tracks.size(), note.track + 1));
  // A coarse division would blur the new notes' timing, so from here on a tick is at most 10 ms.
  const std::int64_t slowest = std::int64_t{prompt.ppq} * 1'000'000 / ticks_per_second;
  if ((prompt.tempos.empty() ? midi::Tempo() : prompt.tempos.back()).microseconds > slowest)
    prompt.tempos.push_back({cut, static_cast<std::int32_t>(slowest)});
  return prompt;
}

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

/// A channel of its own keeps the prompt's pedals, bends and fades off the new notes. They sound
/// like the prompt if that has one instrument, and else like a piano.
Note new_voice(const midi::Score& prompt) {
  const std::vector<Note> notes = midi::pitched_notes(prompt);
  Note voice = notes.back();
  voice.track = static_cast<std::uint16_t>(prompt.tracks.size());
  std::array<bool, midi::channel_count> taken{};
  taken[midi::drum_channel] = true;
  for (const midi::Control& control : prompt.controls) taken[control.channel] = true;
  bool one_instrument = true;
  for (const Note& note : notes) {
    taken[note.channel] = true;
    one_instrument &= note.program == voice.program;
  }
  if (auto* const unused = std::find(taken.begin(), taken.end(), false); unused != taken.end()) {
    voice.channel = static_cast<std::uint8_t>(unused - taken.begin());
    if (!one_instrument) voice.program = 0;
  }
  return voice;
}

/// A new channel would jump to the usual volume and the centre. It gets the highest volume of the
/// prompt's last channel, since that may have faded, and its last pan.
void match_mix(midi::Score& score, const Note& voice, Ticks time) {
  const int channel = midi::pitched_notes(score).back().channel;
  if (channel == voice.channel) return;
  std::optional<midi::Control> volume, pan;
  for (const midi::Control& control : score.controls) {
    if (control.channel != channel) continue;
    if (control.is(midi::Control::volume) && control.value > (volume ? volume->value : 0))
      volume = control;
    if (control.is(midi::Control::pan) && (!pan || control.time >= pan->time)) pan = control;
  }
  for (const std::optional<midi::Control>& set : {volume, pan}) {
    if (set)
      score.controls.push_back(
          {time, set->kind, set->number, set->value, voice.channel, voice.track});
  }
}

/// Lifts the sustain, sostenuto and soft pedals wherever they are down.
void lift_pedals(midi::Score& score, Ticks time) {
  std::vector<midi::Control> moves = score.controls;
  midi::sort_by_time(moves);
  for (const std::uint8_t pedal : {64, 66, 67}) {
    std::array<midi::Control, midi::channel_count> last{};
    for (const midi::Control& move : moves) {
      if (move.is(pedal)) last[move.channel] = move;
    }
    for (midi::Control& move : last) {
      if (move.value == 0) continue;
      move.time = time;
      move.value = 0;
      score.controls.push_back(move);
    }
  }
}

}  // namespace

Continuation play_on(const Pianist& pianist, const midi::Score& piece, const PlayOptions& options) {
  if (!(options.seconds > 0 && options.seconds <= longest_piece.count))
    fail("expected up to ", longest_piece.count, " seconds to play, found ", options.seconds);
  const Ticks cut = find_cut(piece, options.at);
  midi::Score score = prompt_of(piece, cut);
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
  match_mix(score, voice, cut);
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
