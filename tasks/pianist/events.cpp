#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/pianist/events.h>

#include <algorithm>
#include <array>

namespace neuma::pianist {
namespace {

/// A score does not say whether a key or the pedal came first within a tick. In recordings the
/// pedal does, and catches the note, so the press moves a tick earlier. In typed music most presses
/// fall on a strike, and are meant for the new note alone.
void settle_ties(midi::Score& score) {
  const std::vector<midi::Note> notes = midi::pitched_notes(score);
  midi::sort_by_time(score.controls);
  const auto is_press = [](const midi::Control& move) {
    return move.is(midi::Control::sustain) && move.value >= 64;
  };
  std::size_t presses = 0, with_strike = 0;
  auto next = notes.begin();
  for (const midi::Control& move : score.controls) {
    if (!is_press(move)) continue;
    while (next != notes.end() && next->start < move.time) ++next;
    ++presses;
    if (next != notes.end() && next->start == move.time) ++with_strike;
  }
  if (2 * with_strike > presses) return;
  midi::Ticks before;
  for (midi::Control& move : score.controls) {
    if (is_press(move) && move.time > before) --move.time.count;
    before = move.time;
  }
}

/// The score with a single channel on each port, so that any sustain pedal there holds any note.
midi::Score on_one_piano(midi::Score score) {
  std::erase_if(score.notes, [](const midi::Note& note) { return note.is_drum(); });
  for (midi::Note& note : score.notes) note.channel = 0;
  std::vector<bool> has_pedal(score.address_count());
  for (const midi::Control& control : score.controls) {
    if (control.is(midi::Control::sustain)) has_pedal[control.address()] = true;
  }
  std::erase_if(score.controls, [&](const midi::Control& control) {
    return !has_pedal[control.address()] ||
           !(control.is(midi::Control::sustain) || control.is(midi::Control::reset_controllers) ||
             control.is(midi::Control::all_sound_off));
  });
  for (midi::Control& control : score.controls) control.channel = 0;
  settle_ties(score);
  return score;
}

/// By start, in ticks of 10 ms. No two of one pitch overlap.
std::vector<midi::Note> sounding_notes(const midi::Score& score) {
  const midi::TempoMap tempo(score);
  std::vector<midi::Note> notes = midi::pitched_notes(midi::apply_sustain(on_one_piano(score)));
  std::array<midi::Note*, midi::pitch_count> latest{};
  for (midi::Note& note : notes) {
    if (tempo.seconds(note.end) > longest_piece)
      fail("expected at most ", longest_piece.count / 3600, " hours of music, found more");
    note.start.count = tempo.steps(note.start, ticks_per_second);
    note.end.count = std::max(tempo.steps(note.end, ticks_per_second), note.start.count + 1);
    midi::Note*& before = latest[note.pitch];
    if (before != nullptr) before->end = std::min(before->end, note.start);
    before = &note;
  }
  std::erase_if(notes, [](const midi::Note& note) { return note.start == note.end; });
  return notes;
}

}  // namespace

std::vector<Event> to_events(const midi::Score& score) {
  struct Change {
    std::int64_t tick;
    Event event;
    int bin;
  };
  std::vector<Change> changes;
  for (const midi::Note& note : sounding_notes(score)) {
    changes.push_back({note.start.count, Event::on(note.pitch), note.velocity / 4});
    changes.push_back({note.end.count, Event::off(note.pitch), 0});
  }
  // Flipping the bit that tells an end from a start puts the ends first.
  midi::sort_by(changes, [](const Change& c) { return c.tick * 256 + (c.event.id ^ first_off); });

  std::vector<Event> events;
  std::int64_t now = 0;
  int bin = -1;
  for (const Change& change : changes) {
    while (now < change.tick) {
      const auto ticks = static_cast<int>(std::min<std::int64_t>(change.tick - now, longest_wait));
      events.push_back(Event::wait(ticks));
      now += ticks;
    }
    if (change.event.kind() == Event::Kind::on && change.bin != bin) {
      bin = change.bin;
      events.push_back(Event::velocity(bin));
    }
    events.push_back(change.event);
  }
  return events;
}

midi::Score to_score(std::span<const Event> events) {
  // A beat lasts half a second, unless a score says otherwise.
  midi::Score score{.ppq = ticks_per_second / 2, .tracks = {{.name = "Piano"}}};
  std::array<std::size_t, midi::pitch_count> sounding{};  // A note's place plus one, or zero.
  midi::Ticks now;
  int bin = velocity_bins / 2;
  const auto release = [&](int pitch) {
    if (sounding[pitch] == 0) return;
    midi::Note& note = score.notes[sounding[pitch] - 1];
    note.end = std::max(now, note.start + midi::Ticks(1));
    sounding[pitch] = 0;
  };
  for (const Event event : events) {
    switch (event.kind()) {
      case Event::Kind::wait: now.count += event.value(); break;
      case Event::Kind::velocity: bin = event.value(); break;
      case Event::Kind::off: release(event.value()); break;
      case Event::Kind::on:
        release(event.value());
        score.notes.push_back({.start = now,
                               .pitch = static_cast<std::uint8_t>(event.value()),
                               .velocity = static_cast<std::uint8_t>(4 * bin + 2)});
        sounding[event.value()] = score.notes.size();
    }
  }
  for (int pitch = 0; pitch < midi::pitch_count; ++pitch) release(pitch);
  return score;
}

}  // namespace neuma::pianist
