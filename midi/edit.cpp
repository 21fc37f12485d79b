#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/order.h>

#include <algorithm>
#include <array>

namespace neuma::midi {
namespace {

/// The events within the slice, after the last one before it.
template <class Event>
std::vector<Event> slice_map(const std::vector<Event>& events, Ticks from, Ticks to) {
  std::vector<Event> kept;
  for (Event event : events) {
    if (event.time >= to) break;
    if (event.time <= from) kept.clear();
    event.time = std::max(event.time, from) - from;
    kept.push_back(event);
  }
  return kept;
}

std::vector<Control> slice_controls(std::vector<Control> controls, Ticks from, Ticks to) {
  sort_by_time(controls);
  // Going backwards, the first of each kind that lies before the slice is the one in force.
  std::vector<Control> kept;
  std::array<std::array<bool, 256 + 2>, channel_count> known{};
  for (auto control = controls.rbegin(); control != controls.rend(); ++control) {
    if (control->time >= to) continue;
    if (control->time < from) {
      const bool numbered = control->kind == Control::Kind::controller;
      const int slot = numbered ? control->number : 255 + static_cast<int>(control->kind);
      if (known[control->channel][slot]) continue;
      known[control->channel][slot] = true;
    }
    control->time = std::max(control->time, from) - from;
    kept.push_back(*control);
  }
  std::reverse(kept.begin(), kept.end());
  sort_by(kept, [](const Control& control) { return control.track; });
  return kept;
}

struct Pedalling {
  Ticks down, up;
};

std::array<std::vector<Pedalling>, channel_count> pedallings_of(const Score& score) {
  std::vector<Control> moves;
  for (const Control& control : score.controls) {
    if (control.is(Control::sustain)) moves.push_back(control);
  }
  sort_by_time(moves);
  const Ticks end = score.end();
  std::array<std::vector<Pedalling>, channel_count> pedallings;
  std::array<bool, channel_count> was_down{};
  for (const Control& move : moves) {
    const bool down = move.value >= 64;
    if (down && !was_down[move.channel]) pedallings[move.channel].push_back({move.time, end});
    if (!down && was_down[move.channel]) pedallings[move.channel].back().up = move.time;
    was_down[move.channel] = down;
  }
  return pedallings;
}

}  // namespace

Score transpose(Score score, int semitones) {
  for (Note& note : score.notes) {
    if (note.is_drum()) continue;
    const std::int64_t pitch = std::int64_t{note.pitch} + semitones;
    if (pitch < 0 || pitch >= pitch_count) {
      fail("transposing by ", semitones, " takes pitch ", int{note.pitch}, " outside 0 to 127");
    }
    note.pitch = pitch;
  }
  if (semitones % 12 == 0) return score;
  for (KeySignature& key : score.key_signatures) {
    // A semitone is seven steps round the circle of fifths. The result has 5 flats to 6 sharps.
    key.sharps = (key.sharps + 7 * (semitones % 12 + 12) + 5) % 12 - 5;
  }
  return score;
}

Score slice(const Score& score, Ticks from, Ticks to) {
  if (from < Ticks(0) || to < from) fail("cannot slice from tick ", from.count, " to ", to.count);
  const auto inside = [&](Ticks time) { return std::clamp(time, from, to) - from; };
  Score result{.format = score.format, .ppq = score.ppq, .tracks = score.tracks};
  for (Track& track : result.tracks) track.end = inside(track.end);
  for (Note note : score.notes) {
    if (from == to || note.start >= to || (note.start < from && note.end <= from)) continue;
    note.start = inside(note.start);
    note.end = inside(note.end);
    result.notes.push_back(note);
  }
  for (const Text& text : score.texts) {
    if (text.time < from || text.time >= to) continue;
    result.texts.push_back(text);
    result.texts.back().time = inside(text.time);
  }
  result.controls = slice_controls(score.controls, from, to);
  result.tempos = slice_map(score.tempos, from, to);
  result.time_signatures = slice_map(score.time_signatures, from, to);
  result.key_signatures = slice_map(score.key_signatures, from, to);
  return result;
}

Score apply_sustain(Score score) {
  const auto pedallings = pedallings_of(score);
  std::vector<std::int64_t> starts;
  for (const Note& note : score.notes) starts.push_back(note.start.count);
  const std::vector<std::uint32_t> order = rising_order(starts);

  std::vector<Ticks> next_strike(channel_count * pitch_count, latest_tick);
  for (auto i = order.rbegin(); i != order.rend(); ++i) {
    Note& note = score.notes[*i];
    const std::vector<Pedalling>& pedal = pedallings[note.channel];
    const auto after = std::partition_point(pedal.begin(), pedal.end(),
                                            [&](const Pedalling& p) { return p.down < note.end; });
    Ticks& strike = next_strike[note.channel * pitch_count + note.pitch];
    if (after != pedal.begin() && !note.is_drum()) {
      note.end = std::max(note.end, std::min(after[-1].up, strike));
    }
    strike = note.start;
  }
  std::erase_if(score.controls,
                [](const Control& control) { return control.is(Control::sustain); });
  return score;
}

}  // namespace neuma::midi
