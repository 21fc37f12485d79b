#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/midi/plausible_key.h>
#include <neuma/midi/retiming.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/chorale/arrangement.h>
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/transcription.h>
#include <neuma/tasks/chorale/tune.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

int sharps_of(midi::Key key) { return transposed_key(0, 12 + key.tonic + (key.minor ? 3 : 0)); }

midi::Key key_of(const midi::Score& score) {
  const std::optional<midi::KeyEstimate> estimate = midi::find_key(score);
  return midi::plausible_key(score, estimate ? std::optional(estimate->key) : std::nullopt);
}

/// Many programs write C major whatever the key, so a signature stays only if it is another, and
/// within a sharp of the notes' own, as a mode's is.
bool has_true_signature(const midi::Score& score, midi::Key key) {
  return std::ranges::any_of(score.key_signatures, [&](const midi::KeySignature& signature) {
    return signature.sharps != 0 && pitch_class(signature.sharps - sharps_of(key) + 1) <= 2;
  });
}

/// Those of `voices` whose counterparts in `typed` have their place in the grid, by start.
Voice kept_notes(const Given& voices, const Given& typed, const Grid& open,
                 const Timeline& timeline) {
  Voice kept;
  for (int voice = 0; voice < voice_count; ++voice) {
    for (std::size_t n = 0; n < typed.voices[voice].size(); ++n) {
      const int step = std::min(timeline.step_at(typed.voices[voice][n].start), open.steps() - 1);
      if (open[{step, voice}] == unknown) continue;
      kept.push_back(voices.voices[voice][n]);
      kept.back().track = static_cast<std::uint16_t>(voice + 1);
    }
  }
  std::ranges::stable_sort(kept, {}, &midi::Note::start);
  return kept;
}

/// The pitch so many octaves higher, or as near to that as MIDI allows.
Symbol raised(int pitch, int octaves) {
  return static_cast<Symbol>(pitch + 12 * std::clamp(octaves, -(pitch / 12), (127 - pitch) / 12));
}

/// Fills the sketch, with the network seeing its notes `octaves` higher. Returns the new notes as
/// the network saw them, each on the track of its voice.
Voice write_parts(Network& network, const Sketch& sketch, const Ranges& ranges, int octaves,
                  const Options& options) {
  const Plan plan = options.strictness > 0 ? plan_for(sketch, ranges) : Plan{ranges};
  Grid grid = sketch.grid;
  for (Chord& chord : grid.chords) {
    for (Symbol& symbol : chord) symbol = is_pitch(symbol) ? raised(symbol, octaves) : symbol;
  }
  const auto sampler = network.fills_gaps() && !options.gibbs ? fill_gaps : pseudo_gibbs;
  with_workers([&] { sampler(network, grid, plan, options); });

  const auto time_of = [&](int step) {
    return midi::Ticks(std::llround(sketch.timeline.ticks[step]));
  };
  Voice notes;
  for (int voice = 0; voice < voice_count; ++voice) {
    for (int step = 0; step < grid.steps(); ++step) {
      if (sketch.grid[{step, voice}] != unknown || !is_pitch(grid[{step, voice}])) continue;
      int end = step + 1;
      while (end < grid.steps() && grid[{end, voice}] == hold) ++end;
      notes.push_back({.start = time_of(step),
                       .end = time_of(end),
                       .pitch = grid[{step, voice}],
                       .track = static_cast<std::uint16_t>(voice + 1)});
    }
  }
  return notes;
}

Grid open_grid(const Given& typed, const Timeline& timeline, midi::Key key,
               const Options& options) {
  Grid grid{std::vector<Chord>(timeline.steps()), timeline.metadata};
  Losses ignored;  // Kept notes come back as they were.
  for (int voice = 0; voice < voice_count; ++voice) {
    write_voice(grid, voice, typed.voices[voice], timeline, ignored);
    join_notes(grid, voice);
  }
  mark_phrases(grid, typed.lead);
  for (Metadata& about : grid.metadata) {
    if (options.key || about.sharps == Metadata::no_key || about.sharps == 0)
      about.sharps = sharps_of(key);
  }
  erase_the_rest(grid, typed, options.keep);
  return grid;
}

}  // namespace

Harmony harmonize(Network& network, const midi::Score& score, const Options& options) {
  // The new voices need a tick for each sixteenth.
  if (score.ppq < 24 && score.ppq % 4 != 0) {
    midi::Score finer =
        midi::retimed(score, [](midi::Ticks time) { return midi::Ticks(4 * time.count); });
    finer.ppq *= 4;
    return harmonize(network, finer, options);
  }
  const Given given = given_by(score, options);
  const Transcription page =
      given.is_whole ? Transcription{score} : transcribe(score, given.voices[given.lead]);
  Given typed = given;
  if (!given.is_whole) typed.voices[given.lead] = page.score.notes;
  const Voice& lead = typed.voices[given.lead];
  midi::Ticks end;
  for (const Voice& voice : typed.voices) end = std::max(end, end_of(voice));

  const double sixteenth = 15 / midi::TempoMap(page.score).main_bpm(end);
  Timeline timeline =
      timeline_of(page.score, end, Pace{sixteenth, 4 * usual_length(lead) / score.ppq});
  fit_steps(timeline, lead);
  const midi::Key key = options.key ? *options.key : key_of(score);
  const std::vector<KeyChange> keys =
      options.key ? std::vector{KeyChange{0, key}} : find_keys(lead, timeline, key);
  const Grid open = open_grid(typed, timeline, key, options);

  // The network sees the music where a choir would sing it. Under a very high tune, the new voices
  // then stay there. They leave their ranges only to follow a voice that the user named.
  const int height = static_cast<int>(mean_pitch(lead)) - usual_pitches[given.lead];
  const bool follows =
      given.is_whole || (height < 0 && std::ranges::any_of(options.keep, [](auto& kept) {
                           return kept.voice.has_value();
                         }));
  const int octaves = height > 0 ? -(height / 12) : follows ? (3 - height) / 12 : 0;
  Voice written = write_parts(network,
                              {open, timeline, kept_notes(typed, typed, open, timeline), keys,
                               4 * sixteenth / score.ppq, options.seed},
                              given.is_whole ? network.ranges() : choir_ranges, octaves, options);

  const auto placed = [&](midi::Ticks time) {
    return options.quantize ? time : page.in_source(time);
  };
  for (midi::Note& note : written) {
    note.start = placed(note.start);
    note.end = placed(std::min(note.end, end));
    if (follows || given.lead != soprano || note.track == 1)
      note.pitch = raised(note.pitch, -octaves);
  }
  std::erase_if(written, [](const midi::Note& note) { return note.end <= note.start; });
  const Given& shown = options.quantize ? typed : given;
  Harmony harmony = arrange(options.quantize ? page.score : score, shown,
                            kept_notes(shown, typed, open, timeline), written);
  harmony.key = keys[0].key;
  midi::Score& result = harmony.score;
  if (!page.is_free) result.time_signatures = page.score.time_signatures;
  if (result.time_signatures.empty()) result.time_signatures = {{}};
  if (options.key || !has_true_signature(score, key)) {
    result.key_signatures.clear();
    for (const auto& [step, local] : keys) {
      const midi::Ticks time =
          step == 0 ? midi::Ticks(0) : placed(midi::Ticks(std::llround(timeline.ticks[step])));
      result.key_signatures.push_back({time, sharps_of(local), local.minor});
    }
  }
  return harmony;
}

Harmony compose(Network& network, int bars, const Options& options) {
  if (bars < 1) fail("expected at least one bar, found ", bars);
  constexpr int tonics[] = {5, 7, 9, 10, 0};
  const midi::Key key =
      options.key.value_or(midi::Key{tonics[Random(options.seed, 1).below(std::size(tonics))]});
  midi::Score frame{.tempos = {{midi::Ticks(0), 750'000}},
                    .time_signatures = {{}},
                    .key_signatures = {{midi::Ticks(0), sharps_of(key), key.minor}}};
  const auto time_of = [&](int beat) { return midi::Ticks(std::int64_t{frame.ppq} * beat); };
  const Timeline timeline = timeline_of(frame, time_of(4 * bars));
  Grid open{std::vector(timeline.steps(), Chord{unknown, unknown, unknown, unknown}),
            timeline.metadata};
  for (int bar = bars - 1; bar > 0 || bar == bars - 1; bar -= 2) {
    const int cadence = (4 * bar + 2) * steps_per_beat;
    frame.texts.push_back({time_of(4 * bar + 2), midi::Text::Kind::marker, "fermata"});
    mark_fermata(open.metadata, cadence);
    std::fill_n(&open.chords[cadence + 1], 2 * steps_per_beat - 1, Chord{hold, hold, hold, hold});
  }
  // The tune comes home.
  const Voice last = {{.start = time_of(4 * bars - 2),
                       .end = time_of(4 * bars),
                       .pitch = static_cast<std::uint8_t>(63 + pitch_class(key.tonic - 63)),
                       .track = 1}};
  open[{open.steps() - 2 * steps_per_beat, soprano}] = last[0].pitch;

  const KeyChange keys[] = {{0, key}};
  Voice written = write_parts(network, {open, timeline, last, keys, 0.75 / frame.ppq, options.seed},
                              choir_ranges, 0, options);
  written.push_back(last[0]);
  std::ranges::stable_sort(written, {}, &midi::Note::track);
  Harmony harmony = arrange(frame, {}, {}, written);
  harmony.key = key;
  return harmony;
}

}  // namespace neuma::chorale
