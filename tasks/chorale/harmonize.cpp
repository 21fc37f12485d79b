#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/midi/key.h>
#include <neuma/midi/programs.h>
#include <neuma/tasks/chorale/gestures.h>
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/tune.h>
#include <neuma/tasks/melody/tune.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

constexpr std::uint8_t choir_program = 52;

/// The voices that a score gives; those that it does not are empty.
struct Given {
  std::array<Voice, voice_count> voices;
  int lead = soprano;  // The one whose beat and phrases the others follow.
  bool is_whole = false;
  std::string source;
};

/// The melody of the piece, or of the channel that the options name.
Voice find_tune(midi::Score score, const Options& options, std::string& source) {
  if (options.channel) {
    std::erase_if(score.notes, [&](const midi::Note& note) {
      return note.is_drum() || note.channel != *options.channel;
    });
    if (score.notes.empty()) fail("channel ", *options.channel + 1, " has no pitched notes");
  }
  const melody::Ranking ranking = melody::load_finder().rank(score);
  const std::size_t main = ranking.chosen.value_or(0);
  melody::Tune tune = melody::follow(score, ranking, main);
  const melody::Candidate& part = ranking.candidates[main];
  if (ranking.candidates.size() > 1) {
    source = cat(ranking.chosen ? "the tune is" : "no part is clearly a tune; the likeliest is",
                 " channel ", part.channel + 1, ", track ", part.track + 1, " (",
                 midi::program_name(part.program), ')');
  }
  if (tune.parts.size() > 1)
    source += cat(", and passes through ", counted(tune.parts.size() - 1, "other part"));
  return std::move(tune.notes);
}

Given given_by(const midi::Score& score, const Options& options) {
  const std::vector<Voice> voices = voices_of(score);
  if (voices.empty()) fail("it has no pitched notes, so there is no tune to harmonize");
  Given given;
  given.is_whole = !options.keep.empty() && !options.channel && voices.size() == voice_count;
  if (given.is_whole) {
    std::copy(voices.begin(), voices.end(), given.voices.begin());
    return given;
  }
  std::optional<int> named;
  for (const Kept& kept : options.keep) {
    if (named && kept.voice && kept.voice != named)
      fail("keeping several voices takes a piece with 4, and this has ", voices.size());
    if (kept.voice) named = kept.voice;
  }
  given.lead = named.value_or(soprano);
  given.voices[given.lead] = find_tune(score, options, given.source);
  if (given.lead != soprano && !options.channel &&
      given.voices[given.lead].size() != midi::pitched_notes(score).size())
    fail("keeping the ", voice_names[given.lead], " takes a single line, or a piece with 4 voices");
  return given;
}

/// For each step, whether `keep` names it.
std::vector<bool> steps_to_keep(const Grid& grid, int voice, std::span<const Kept> keep) {
  std::vector<bool> steps(grid.steps(), keep.empty());
  for (const Kept& kept : keep) {
    int bar = 1;
    for (int step = 0; step < grid.steps(); ++step) {
      bar += step > 0 && grid.metadata[step].position == 0 ? 1 : 0;
      if (kept.voice.value_or(voice) == voice && bar >= kept.first_bar && bar <= kept.last_bar)
        steps[step] = true;
    }
    if (kept.first_bar > bar) fail("cannot keep bar ", kept.first_bar, ": the last is ", bar);
  }
  // A note that reaches into those steps stays whole.
  for (int step = grid.steps() - 1; step > 0; --step) {
    if (steps[step] && grid[{step, voice}] == hold) steps[step - 1] = true;
  }
  for (int step = 1; step < grid.steps(); ++step) {
    if (steps[step - 1] && grid[{step, voice}] == hold) steps[step] = true;
  }
  return steps;
}

/// Makes `unknown` what is not kept, except where all are silent, and returns the notes that stay,
/// each on the track of its voice.
Voice erase_the_rest(Grid& grid, const Given& given, const Timeline& timeline,
                     std::span<const Kept> keep) {
  const Grid whole = grid;
  Voice kept;
  for (int voice = 0; voice < voice_count; ++voice) {
    const std::vector<bool> stays = given.voices[voice].empty() ? std::vector<bool>(grid.steps())
                                                                : steps_to_keep(whole, voice, keep);
    for (int step = 0; step < grid.steps(); ++step) {
      if (!stays[step] && whole.chords[step] != Chord{rest, rest, rest, rest})
        grid[{step, voice}] = unknown;
    }
    for (midi::Note note : given.voices[voice]) {
      note.track = static_cast<std::uint16_t>(voice + 1);
      if (stays[std::min(timeline.step_at(note.start), grid.steps() - 1)]) kept.push_back(note);
    }
  }
  return kept;
}

/// Into 0 to 127, by octaves.
std::uint8_t playable(int pitch) {
  while (pitch < 0) pitch += 12;
  while (pitch > 127) pitch -= 12;
  return static_cast<std::uint8_t>(pitch);
}

void transpose(Grid& grid, int semitones) {
  for (Chord& chord : grid.chords) {
    for (Symbol& symbol : chord) symbol = is_pitch(symbol) ? playable(symbol + semitones) : symbol;
  }
  for (Metadata& about : grid.metadata) about.sharps = transposed_key(about.sharps, semitones);
}

void sample(Network& network, Grid& grid, const Options& options) {
  const auto sampler = network.fills_gaps() && !options.gibbs ? fill_gaps : pseudo_gibbs;
  with_workers([&] { sampler(network, grid, options); });
}

/// The notes that `grid` has where `open` is unknown. Each is like `style` in all else.
Voice written_notes(const Grid& open, const Grid& grid, const Timeline& timeline,
                    const std::array<midi::Note, voice_count>& styles) {
  const auto time_of = [&](int step) { return midi::Ticks(std::llround(timeline.ticks[step])); };
  Voice notes;
  for (int voice = 0; voice < voice_count; ++voice) {
    for (int step = 0; step < grid.steps(); ++step) {
      if (open[{step, voice}] != unknown || !is_pitch(grid[{step, voice}])) continue;
      int end = step + 1;
      while (end < grid.steps() && grid[{end, voice}] == hold) ++end;
      if (time_of(end) == time_of(step)) continue;  // Two steps on one tick.
      notes.push_back({time_of(step), time_of(end), grid[{step, voice}], styles[voice].velocity,
                       static_cast<std::uint8_t>(voice), styles[voice].program,
                       static_cast<std::uint16_t>(voice + 1)});
    }
  }
  return notes;
}

/// With the tempos, signatures, markers and lyrics of `source`.
Harmony assemble(const midi::Score& source, const Voice& kept, const Voice& written) {
  Harmony harmony{{.ppq = source.ppq,
                   .tracks = {{}, {"Soprano"}, {"Alto"}, {"Tenor"}, {"Bass"}},
                   .notes = kept,
                   .tempos = source.tempos,
                   .time_signatures = source.time_signatures,
                   .key_signatures = source.key_signatures},
                  kept.size()};
  midi::Score& score = harmony.score;
  for (midi::Note& note : score.notes) {
    note.channel = static_cast<std::uint8_t>(note.track - 1);
    note.port = 0;
  }
  score.notes.insert(score.notes.end(), written.begin(), written.end());
  for (const midi::Text& text : source.texts) {
    using Kind = midi::Text::Kind;
    if (text.kind == Kind::marker || text.kind == Kind::lyric || text.kind == Kind::copyright)
      score.texts.push_back({text.time, text.kind, text.bytes});
  }
  return harmony;
}

/// A new note has the mix of the note that it replaces or, in a new voice, of the tune: so the
/// voices stay in balance.
std::vector<midi::Control> controls_for(const midi::Score& source, const Given& given,
                                        const Voice& kept, const Voice& written) {
  std::vector<midi::Control> controls;
  for (int voice = 0; voice < voice_count; ++voice) {
    const Voice& model = given.voices[given.voices[voice].empty() ? given.lead : voice];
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

int mean_of(const Voice& notes, std::uint8_t midi::Note::*field) {
  std::size_t sum = 0;
  for (const midi::Note& note : notes) sum += note.*field;
  return static_cast<int>((sum + notes.size() / 2) / notes.size());
}

/// A new voice sounds like the one it replaces, or is a choir a little softer than the tune.
std::array<midi::Note, voice_count> styles_for(const Given& given) {
  std::array<midi::Note, voice_count> styles;
  const int loudness = mean_of(given.voices[given.lead], &midi::Note::velocity);
  for (int voice = 0; voice < voice_count; ++voice) {
    const Voice& own = given.voices[voice];
    styles[voice].program = own.empty() ? choir_program : own[0].program;
    styles[voice].velocity = static_cast<std::uint8_t>(
        own.empty() ? loudness - loudness / 6 : mean_of(own, &midi::Note::velocity));
  }
  return styles;
}

/// The same music with four times the ticks.
midi::Score finer(midi::Score score) {
  const auto stretch = [](auto& events) {
    for (auto& event : events) event.time.count *= steps_per_beat;
  };
  score.ppq *= steps_per_beat;
  for (midi::Note& note : score.notes) {
    note.start.count *= steps_per_beat;
    note.end.count *= steps_per_beat;
  }
  stretch(score.controls);
  stretch(score.texts);
  stretch(score.tempos);
  stretch(score.time_signatures);
  stretch(score.key_signatures);
  return score;
}

int sharps_of(midi::Key key) { return transposed_key(0, 12 + key.tonic + (key.minor ? 3 : 0)); }

Grid grid_for(const midi::Score& score, const Given& given, const Timeline& timeline) {
  Grid grid{std::vector<Chord>(timeline.steps()), timeline.metadata};
  Losses ignored;  // Kept notes come back as they were.
  for (int voice = 0; voice < voice_count; ++voice) {
    write_voice(grid, voice, given.voices[voice], timeline, ignored);
    join_notes(grid, voice);
  }
  if (std::none_of(grid.metadata.begin(), grid.metadata.end(),
                   [](const Metadata& about) { return about.fermata; }))
    mark_phrases(grid, given.lead);
  // Many programs write C major whatever the key.
  const std::optional<midi::KeyEstimate> estimate = midi::find_key(score);
  const midi::Key of_last_note{given.voices[given.lead].back().pitch % 12};
  const int found = sharps_of(estimate ? estimate->key : of_last_note);
  for (Metadata& about : grid.metadata) {
    if (about.sharps == Metadata::no_key || about.sharps == 0) about.sharps = found;
  }
  return grid;
}

}  // namespace

Kept parse_kept(std::string_view text) {
  Kept kept;
  std::string bars = lower(trim(text));
  const std::size_t colon = bars.find(':');
  for (int voice = 0; voice < voice_count; ++voice) {
    if (bars.substr(0, colon) == voice_names[voice]) kept.voice = voice;
  }
  if (kept.voice && colon == std::string::npos) return kept;
  if (kept.voice) bars.erase(0, colon + 1);
  const std::size_t dash = bars.find('-');
  const std::int64_t first = parse_integer(trim(bars.substr(0, dash))).value_or(0);
  const std::int64_t last = parse_integer(trim(bars.substr(dash + 1))).value_or(0);
  if (first < 1 || last < first || last > most_steps)
    fail("expected soprano, alto, tenor, bass, bars such as 1-4, or bass:1-4, found \"", text, '"');
  return {kept.voice, static_cast<int>(first), static_cast<int>(last)};
}

Harmony harmonize(Network& network, const midi::Score& score, const Options& options) {
  // The new voices need a tick for each sixteenth.
  if (score.ppq < 24 && score.ppq % steps_per_beat != 0)
    return harmonize(network, finer(score), options);
  const Given given = given_by(score, options);
  const Voice& lead = given.voices[given.lead];
  midi::Ticks end;
  for (const Voice& voice : given.voices) {
    for (const midi::Note& note : voice)
      end = std::max({end, note.end, note.start + midi::Ticks(1)});
  }
  const Timeline timeline =
      given.is_whole ? timeline_of(score, end, Beat::felt) : timeline_for(score, lead, end);
  Grid open = grid_for(score, given, timeline);
  const Voice kept = erase_the_rest(open, given, timeline, options.keep);

  // The network sees the music where a choir would sing it. Under a very high tune, the new voices
  // then stay there rather than follow it up.
  const int height = mean_of(lead, &midi::Note::pitch) - usual_pitches[given.lead];
  const int lift = std::clamp(height, -3, 3) - height;
  const bool only_tune = !given.is_whole && given.lead == soprano && options.keep.empty();
  const int octaves_down = only_tune ? std::max(0, (5 - lift) / 12) : 0;
  Grid grid = open;
  transpose(grid, lift);
  sample(network, grid, options);
  transpose(grid, -lift - 12 * octaves_down);

  const Voice written = written_notes(open, grid, timeline, styles_for(given));
  Harmony harmony = assemble(score, kept, written);
  harmony.score.controls = controls_for(score, given, kept, written);
  harmony.source = given.source;
  return harmony;
}

Harmony compose(Network& network, int bars, const Options& options) {
  if (bars < 1) fail("expected at least one bar, found ", bars);
  midi::Score frame{.tempos = {{midi::Ticks(0), 750'000}}, .time_signatures = {{}}};
  const auto start_of = [&](int beat) { return midi::Ticks(std::int64_t{frame.ppq} * beat); };
  const Timeline timeline = timeline_of(frame, start_of(4 * bars), Beat::quarter);
  const Grid open{std::vector(timeline.steps(), Chord{unknown, unknown, unknown, unknown}),
                  timeline.metadata};
  Grid grid = open;
  const auto hold_for = [&](int beats, int beat, int voice) {
    for (int step = 1; step < beats * steps_per_beat; ++step)
      grid[{beat * steps_per_beat + step, voice}] = hold;
  };
  const auto sing = [&](int beat, int voice, int pitch) {
    grid[{beat * steps_per_beat, voice}] = static_cast<Symbol>(pitch);
    hold_for(1, beat, voice);
  };

  // The network knows only intervals, and left alone it wanders from key to key. So the bass starts
  // on the tonic, and every second phrase, like the last, closes on it from the dominant.
  constexpr int tonics[] = {65, 67, 69, 70, 72};
  const int tonic = tonics[Random(options.seed, 1).below(std::size(tonics))];
  const int root = tonic - (tonic < 69 ? 12 : 24);
  sing(0, bass, root);
  for (int bar = bars - 1; bar > 0 || bar == bars - 1; bar -= 2) {
    const int cadence = 4 * bar + 2;
    frame.texts.push_back({start_of(cadence), midi::Text::Kind::marker, "fermata"});
    mark_fermata(grid.metadata, cadence * steps_per_beat);
    for (int voice = 0; voice < voice_count; ++voice) hold_for(2, cadence, voice);
    if ((bars - 1 - bar) % 4 != 0) continue;
    sing(cadence - 1, bass, root + (tonic < 69 ? -5 : 7));
    sing(cadence, bass, root);
    if (bar == bars - 1) sing(cadence, soprano, tonic);
  }
  for (Metadata& about : grid.metadata) about.sharps = sharps_of({tonic % 12});
  sample(network, grid, options);

  std::array<midi::Note, voice_count> styles;
  styles.fill({.program = choir_program});
  Harmony harmony = assemble(frame, {}, written_notes(open, grid, timeline, styles));
  const midi::Key key = midi::find_key(harmony.score).value_or(midi::KeyEstimate()).key;
  harmony.score.key_signatures = {{midi::Ticks(0), sharps_of(key), key.minor}};
  return harmony;
}

}  // namespace neuma::chorale
