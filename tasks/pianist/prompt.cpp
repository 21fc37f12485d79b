#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/file.h>
#include <neuma/midi/instrument.h>
#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/pianist/events.h>
#include <neuma/tasks/pianist/prompt.h>

#include <algorithm>

namespace neuma::pianist {

using midi::Control;
using midi::Note;
using midi::Seconds;
using midi::Ticks;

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
      fail("`at` is ", *at, " s, but the piece ends at ", fixed(length, 2));
    cut = map.ticks(Seconds(*at));
    if (map.seconds(cut).count < *at - 1e-9) ++cut.count;
    if (cut <= notes[0].start) {
      fail("`at` is ", *at, " s, but the first note comes at ",
           fixed(map.seconds(notes[0].start).count, 2), ", so there is nothing to go on from");
    }
  }
  if (map.seconds(cut) > longest_piece)
    fail("expected at most ", longest_piece.count / 3600, " hours of music, found more");
  return cut;
}

midi::Score prompt_of(const midi::Score& piece, Ticks cut) {
  midi::Score prompt = midi::slice(piece, Ticks(0), cut);
  prompt.notes = piece.notes;
  std::erase_if(prompt.notes, [&](const Note& note) { return note.start >= cut; });
  // Other messages could have faded a part or the whole instrument, in ways that we cannot undo.
  std::erase_if(prompt.exclusives, [](const midi::Exclusive& message) {
    return !midi::reset_of(message) && midi::part_settings_of(message).empty();
  });
  prompt.format = 1;
  if (prompt.tracks.size() >= midi::most_tracks) fail("there is no room for another track");
  for (const Note& note : prompt.notes)
    prompt.tracks.resize(std::max<std::size_t>(prompt.tracks.size(), note.track + 1));
  return prompt;
}

Note new_voice(const midi::Score& prompt) {
  const std::vector<Note> notes = midi::pitched_notes(prompt);
  Note voice = notes.back();
  voice.track = static_cast<std::uint16_t>(prompt.tracks.size());
  enum Use { unused, set_up, taken };
  std::array<Use, midi::channel_count> uses{};
  for (const Control& control : prompt.controls) uses[control.channel] = set_up;
  for (const Control& control : prompt.controls) {
    // Its bank may hold drums, or lack the program.
    if (control.is(Control::bank) && control.value != 0) uses[control.channel] = taken;
  }
  for (const midi::Exclusive& message : prompt.exclusives) {
    for (const midi::PartSetting& setting : midi::part_settings_of(message)) {
      uses[setting.part] = taken;
      if (setting.kind == midi::PartSetting::Kind::channel && setting.value < midi::channel_count)
        uses[setting.value] = taken;
    }
  }
  for (const Note& note : prompt.notes) uses[note.channel] = taken;
  uses[midi::drum_channel] = taken;
  if (const auto freest = std::ranges::min_element(uses); *freest != taken) {
    voice.channel = static_cast<std::uint8_t>(freest - uses.begin());
    const auto differs = [&](const Note& note) { return note.program != voice.program; };
    if (std::any_of(notes.begin(), notes.end(), differs)) voice.program = 0;
  }
  return voice;
}

void prepare_channel(midi::Score& score, const Note& voice, Ticks time) {
  const std::vector<Note> notes = midi::pitched_notes(score);
  const int source = notes.back().address();
  midi::Instruments instruments(score);
  const midi::ChannelState &model = instruments.channel(source),
                           &now = instruments.channel(voice.address());
  midi::ChannelState wanted;
  std::uint8_t loudest = 0;
  for (const Note& note : notes) {
    instruments.advance(note.start);
    if (note.address() == source) loudest = std::max(loudest, model.controllers[Control::volume]);
  }
  constexpr int least_audible = 32;
  if (loudest >= least_audible) wanted.controllers[Control::volume] = loudest;
  wanted.controllers[Control::pan] = model.controllers[Control::pan];
  const double tuning = model.tuning();
  instruments.advance(time);

  const auto control = [&](Control::Kind kind, std::uint8_t number, std::int16_t value) {
    return Control{time, kind, number, value, voice.channel, voice.track, voice.port};
  };
  for (const std::uint8_t number :
       {Control::volume, Control::expression, Control::pan, Control::modulation}) {
    if (now.controllers[number] != wanted.controllers[number])
      score.controls.push_back(
          control(Control::Kind::controller, number, wanted.controllers[number]));
  }
  Control unbend = control(Control::Kind::bend, 0, 0);
  if (now.tuning() != tuning) {
    for (const Control& step : midi::tuning_controls(tuning, unbend))
      score.controls.push_back(step);
  }
  if (now.bend != 0) score.controls.push_back(unbend);
  if (now.manager < 0) return;
  unbend.channel = static_cast<std::uint8_t>(now.manager);
  score.controls.push_back(unbend);
}

void lift_pedals(midi::Score& score, Ticks time) {
  std::vector<Control> moves = score.controls;
  midi::sort_by_time(moves);
  for (const std::uint8_t pedal : {Control::sustain, Control::sostenuto, Control::soft}) {
    std::vector<Control> last(score.address_count());
    for (const Control& move : moves) {
      if (move.is(pedal)) last[move.address()] = move;
    }
    for (Control& move : last) {
      if (move.value == 0) continue;
      move.time = time;
      move.value = 0;
      score.controls.push_back(move);
    }
  }
}

}  // namespace neuma::pianist
