#include <neuma/midi/order.h>
#include <neuma/tasks/chorale/gestures.h>

namespace neuma::chorale {
namespace {

using midi::Control;

/// The bend, the modulation wheel, and the sustain, sostenuto and soft pedals. Zero is at rest.
constexpr Control gestures[] = {{.kind = Control::Kind::bend},
                                {.number = 1},
                                {.number = Control::sustain},
                                {.number = 66},
                                {.number = 67}};
constexpr std::uint8_t reset_all = 121;
using Positions = std::array<std::int16_t, std::size(gestures)>;

/// Parameters are chosen by controllers 98 to 101 and set by 6 and 38. One is the range of a bend.
bool sets_parameter(const Control& control) {
  return control.is(6) || control.is(38) ||
         (control.kind == Control::Kind::controller && control.number >= 98 &&
          control.number <= 101);
}

void apply(const Control& control, Positions& positions) {
  if (control.is(reset_all)) positions = {};
  for (std::size_t n = 0; n < positions.size(); ++n) {
    if (control.kind != gestures[n].kind) continue;
    if (control.kind == Control::Kind::bend || control.number == gestures[n].number)
      positions[n] = control.value;
  }
}

/// From this time on, a voice follows this channel.
struct Cue {
  static constexpr int no_channel = midi::channel_count;
  midi::Ticks time;
  int channel;
};

void follow(std::span<const Control> controls, std::span<const Cue> cues, int home, int voice,
            std::vector<Control>& result) {
  const auto send = [&](Control control, midi::Ticks time, std::int16_t value) {
    result.push_back({time, control.kind, control.number, value, static_cast<std::uint8_t>(voice),
                      static_cast<std::uint16_t>(voice + 1)});
  };
  Positions played[Cue::no_channel + 1] = {}, sent = {};
  int channel = cues[0].channel;
  while (!controls.empty() || !cues.empty()) {
    midi::Ticks time;
    if (cues.empty() || (!controls.empty() && controls[0].time < cues[0].time)) {
      const Control& control = controls[0];
      time = control.time;
      apply(control, played[control.channel]);
      if (control.channel == home && sets_parameter(control)) send(control, time, control.value);
      controls = controls.subspan(1);
    } else {
      time = cues[0].time;
      channel = cues[0].channel;
      cues = cues.subspan(1);
    }
    for (std::size_t n = 0; n < sent.size(); ++n) {
      if (sent[n] != played[channel][n]) send(gestures[n], time, sent[n] = played[channel][n]);
    }
  }
}

}  // namespace

std::vector<Control> carry_gestures(std::vector<Control> controls, const Voice& kept,
                                    const Voice& written) {
  midi::sort_by_time(controls);
  std::vector<Control> result;
  for (int voice = 0; voice < voice_count; ++voice) {
    std::vector<Cue> cues;
    for (const midi::Note& note : kept) {
      if (note.track == voice + 1) cues.push_back({note.start, note.channel});
    }
    if (cues.empty()) continue;
    const int home = cues[0].channel;
    for (const midi::Note& note : written) {
      if (note.track == voice + 1) cues.push_back({note.start, Cue::no_channel});
    }
    midi::sort_by_time(cues);
    follow(controls, cues, home, voice, result);
  }
  return result;
}

}  // namespace neuma::chorale
