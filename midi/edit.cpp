#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/instrument.h>
#include <neuma/midi/order.h>

#include <algorithm>
#include <bitset>
#include <map>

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

/// What lies before the slice lands on one tick, where the order of the tracks would replace that
/// of time. So the events of one `place` move into the first of their tracks.
template <class Event, class Place>
std::vector<Event> gather_at_start(std::vector<Event> events, Ticks from, const Place& place) {
  std::map<int, std::uint16_t> first_tracks;
  for (const Event& event : events) {
    if (event.time > from) break;
    std::uint16_t& track = first_tracks.try_emplace(place(event), event.track).first->second;
    track = std::min(track, event.track);
  }
  for (Event& event : events) {
    if (event.time < from) event.track = first_tracks[place(event)];
    event.time = std::max(event.time, from) - from;
  }
  sort_by(events, [](const Event& event) { return event.track; });
  return events;
}

std::vector<Exclusive> slice_exclusives(const Score& score, Ticks from, Ticks to) {
  std::vector<Exclusive> messages = in_order_of_arrival(score.exclusives);
  std::erase_if(messages, [&](const Exclusive& message) { return message.time >= to; });
  return gather_at_start(std::move(messages), from, [](const Exclusive& m) { return m.port; });
}

std::vector<Control> slice_controls(const Score& score, Ticks from, Ticks to) {
  if (score.controls.empty()) return {};
  std::vector<Control> controls = score.controls, kept;
  sort_by_time(controls);
  const Resets resets(score);
  // Going backwards, the first of each kind that lies before the slice is the one in force.
  std::vector<std::bitset<256 + 2>> known(score.address_count());
  for (auto control = controls.rbegin(); control != controls.rend(); ++control) {
    if (control->time >= to || control->time < resets.last(control->port, from)) continue;
    // But what a data entry means depends on all that went before it.
    if (control->time < from && !sets_parameter(*control) &&
        !control->is(Control::reset_controllers)) {
      const bool numbered = control->kind == Control::Kind::controller;
      const int slot = numbered ? control->number : 255 + static_cast<int>(control->kind);
      auto& slots = known[control->address()];
      if (slots[slot]) continue;
      slots[slot] = true;
      // And a program is that of the bank, in two bytes, which was selected when it came.
      if (control->kind == Control::Kind::program)
        slots[Control::bank] = slots[Control::bank + 32] = false;
    }
    kept.push_back(*control);
  }
  std::reverse(kept.begin(), kept.end());
  return gather_at_start(std::move(kept), from, [](const Control& c) { return c.address(); });
}

/// When one pedal of one channel is down.
class Pedal {
 public:
  struct Press {
    Ticks down, up;
  };

  /// Until it rises, it counts as down up to `end`.
  void move(bool down, Ticks time, Ticks end) {
    if (down && !is_down_) presses_.push_back({time, end});
    if (!down && is_down_) presses_.back().up = time;
    is_down_ = down;
  }

  Press last_before(Ticks time) const {
    const auto after = std::partition_point(presses_.begin(), presses_.end(),
                                            [&](const Press& press) { return press.down < time; });
    return after == presses_.begin() ? Press{} : after[-1];
  }

 private:
  std::vector<Press> presses_;
  bool is_down_ = false;
};

/// `times` rise.
Ticks first_after(const std::vector<Ticks>& times, Ticks time) {
  const auto after = std::upper_bound(times.begin(), times.end(), time);
  return after == times.end() ? latest_tick : *after;
}

bool is_holding_pedal(const Control& control) {
  return control.is(Control::sustain) || control.is(Control::sostenuto);
}

struct Dampers {
  Pedal sustain, sostenuto;
  std::vector<Ticks> silences;
};

std::vector<Dampers> dampers_of(const Score& score) {
  std::vector<Dampers> dampers(score.address_count());
  Instruments instruments(score, [](const Control& control) {
    return is_holding_pedal(control) || control.is(Control::all_sound_off) ||
           control.is(Control::reset_controllers);
  });
  const Ticks end = score.end();
  instruments.advance(latest_tick, [&](int address, const Control& control) {
    const ChannelState& channel = instruments.channel(address);
    dampers[address].sustain.move(channel.is_down(Control::sustain), control.time, end);
    dampers[address].sostenuto.move(channel.is_down(Control::sostenuto), control.time, end);
    if (control.is(Control::all_sound_off)) dampers[address].silences.push_back(control.time);
  });
  return dampers;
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
  result.controls = slice_controls(score, from, to);
  result.exclusives = slice_exclusives(score, from, to);
  result.tempos = slice_map(score.tempos, from, to);
  result.time_signatures = slice_map(score.time_signatures, from, to);
  result.key_signatures = slice_map(score.key_signatures, from, to);
  return result;
}

Score apply_sustain(Score score) {
  score = apply_notes_off(std::move(score));
  const std::vector<Dampers> dampers = dampers_of(score);
  std::vector<std::int64_t> starts;
  for (const Note& note : score.notes) starts.push_back(note.start.count);
  const std::vector<std::uint32_t> order = rising_order(starts);

  std::vector<Ticks> next_strike(dampers.size() * pitch_count, latest_tick);
  for (auto i = order.rbegin(); i != order.rend(); ++i) {
    Note& note = score.notes[*i];
    if (note.is_drum()) continue;
    const Dampers& channel = dampers[note.address()];
    Ticks held = note.end;
    if (const Pedal::Press press = channel.sostenuto.last_before(held); press.down > note.start)
      held = std::max(held, press.up);
    held = std::max(held, channel.sustain.last_before(held).up);
    Ticks& strike = next_strike[note.address() * pitch_count + note.pitch];
    note.end =
        std::max(note.end, std::min({held, strike, first_after(channel.silences, note.start)}));
    strike = note.start;
  }
  // Without its pedal, a held note would be cut off by the next "all notes off".
  std::erase_if(score.controls, [](const Control& control) {
    return is_holding_pedal(control) ||
           (releases_keys(control) && !control.is(Control::all_sound_off) &&
            control.time > Ticks(0));
  });
  return score;
}

Score apply_notes_off(Score score) {
  // Most files have none, or only before and after the music.
  Ticks first = latest_tick, last;
  for (const Note& note : score.notes) {
    first = std::min(first, note.start);
    last = std::max(last, note.end);
  }
  const auto interrupts = [&](Ticks time) { return time > first && time < last; };
  if (std::ranges::none_of(score.exclusives,
                           [&](const Exclusive& m) { return interrupts(m.time) && reset_of(m); }) &&
      std::ranges::none_of(
          score.controls, [&](const Control& c) { return releases_keys(c) && interrupts(c.time); }))
    return score;

  std::vector<std::vector<Ticks>> times(score.address_count());
  Instruments instruments(score, [](const Control& control) { return releases_keys(control); });
  instruments.advance(latest_tick, [&](int address, const Control& control) {
    if (releases_keys(control) && interrupts(control.time)) times[address].push_back(control.time);
  });
  for (Note& note : score.notes) {
    const std::vector<Ticks>& own = times[note.address()];
    if (!own.empty()) note.end = std::min(note.end, first_after(own, note.start));
  }
  return score;
}

}  // namespace neuma::midi
