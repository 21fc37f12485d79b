#include <neuma/tasks/chorale/arrangement.h>
#include <neuma/tasks/chorale/gestures.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

/// A new note has the mix of the note that it replaces or, in a new voice, of the tune: so the
/// voices stay in balance.
std::vector<midi::Control> controls_for(const midi::Score& source, const Given& given,
                                        const Voice& kept, const Voice& written) {
  std::vector<midi::Control> controls;
  for (int voice = 0; voice < voice_count; ++voice) {
    const Voice& model = given.voices[given.voices[voice].empty() ? given.lead : voice];
    if (model.empty()) continue;
    std::vector<Cue> cues;
    for (const midi::Note& note : kept) {
      if (note.track == voice + 1) cues.push_back({note.start, note.address(), true});
    }
    for (const midi::Note& note : written) {
      if (note.track != voice + 1) continue;
      const auto after = std::ranges::upper_bound(model.begin() + 1, model.end(), note.start, {},
                                                  &midi::Note::start);
      cues.push_back({note.start, after[-1].address(), false});
    }
    const std::vector<midi::Control> own = carry_gestures(source, std::move(cues), voice);
    controls.insert(controls.end(), own.begin(), own.end());
  }
  return controls;
}

/// A new voice sounds like the one it replaces, or is a choir a little softer than the tune.
midi::Note style_of(const Given& given, int voice) {
  constexpr std::uint8_t choir_program = 52;
  const Voice& own = given.voices[voice];
  const Voice& model = own.empty() ? given.voices[given.lead] : own;
  midi::Note style{.program = own.empty() ? choir_program : own[0].program};
  if (model.empty()) return style;
  std::size_t sum = model.size() / 2;
  for (const midi::Note& note : model) sum += note.velocity;
  const std::size_t mean = sum / model.size();
  style.velocity = static_cast<std::uint8_t>(own.empty() ? mean - mean / 6 : mean);
  return style;
}

}  // namespace

Harmony arrange(const midi::Score& source, const Given& given, const Voice& kept, Voice written) {
  for (int voice = 0; voice < voice_count; ++voice) {
    const midi::Note style = style_of(given, voice);
    for (midi::Note& note : written) {
      if (note.track != voice + 1) continue;
      note.velocity = style.velocity;
      note.program = style.program;
    }
  }
  midi::Score score{.ppq = source.ppq,
                    .tracks = {{}, {"Soprano"}, {"Alto"}, {"Tenor"}, {"Bass"}},
                    .notes = kept,
                    .controls = controls_for(source, given, kept, written),
                    .tempos = source.tempos,
                    .time_signatures = source.time_signatures,
                    .key_signatures = source.key_signatures};
  score.notes.insert(score.notes.end(), written.begin(), written.end());
  for (midi::Note& note : score.notes) {
    note.channel = static_cast<std::uint8_t>(note.track - 1);
    note.port = 0;
  }
  for (const midi::Text& text : source.texts) {
    using Kind = midi::Text::Kind;
    if (text.kind == Kind::marker || text.kind == Kind::lyric || text.kind == Kind::copyright)
      score.texts.push_back({text.time, text.kind, text.bytes});
  }
  return {std::move(score), kept.size(), given.source};
}

}  // namespace neuma::chorale
