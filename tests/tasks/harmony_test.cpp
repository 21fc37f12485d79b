// What a musician expects under tunes that are no chorales.
#include <neuma/base/random.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/bars/continuation.h>
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/chorale/transcription.h>
#include <neuma/tasks/chorale/variations.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/command.h>

#include <algorithm>
#include <cmath>
#include <set>

using namespace neuma;
using namespace neuma::chorale;
using midi::Ticks;

namespace {

using Metres = std::vector<midi::TimeSignature>;

/// Each character lasts `unit` ticks. "CDEFGAB" start at middle C and "cdefgab" an octave above;
/// "-" goes on, and "." is silent.
midi::Score typed(std::string_view text, int unit, Metres metres = {}, int bpm = 100) {
  midi::Score score{.tempos = {{{}, 60'000'000 / bpm}}, .time_signatures = std::move(metres)};
  Ticks now;
  for (const char letter : text) {
    if (letter == ' ') continue;
    if (letter == '-') score.notes.back().end = now + Ticks(unit);
    if (const std::size_t key = std::string_view("C D EF G A Bc d ef g a b").find(letter); key < 24)
      score.notes.push_back({now, now + Ticks(unit), static_cast<std::uint8_t>(60 + key)});
    now = now + Ticks(unit);
  }
  return score;
}

constexpr std::string_view twinkle = "CCGG AAG- FFEE DDC- GGFF EED- GGFF EED- CCGG AAG- FFEE DDC-";
constexpr std::string_view waltz = "G c-e g-e fed B-G B-d f-d edc G-G c-e a-g fed A-d G-c BAB c--";
constexpr std::string_view jig = "eccGcc ecegfe fddGdd fdfagf eccGcc ecegfe fefdgf eccc--";
constexpr std::string_view reel =
    "GcecGcec AcfcAcfc GcecGcec dcBAGABG GcecGcec AcfcAcfa gecefdBd c-e-c---";
constexpr std::string_view dorian = "DDFG A-AB cBAG E-C- DDFG A-cB AGEC D---";

Harmony harmony_of(const midi::Score& tune, Options options = {}) {
  static const nn::ModelFile model = load_model("chorale");
  static Network network(model);
  options.sweeps = 6;
  return harmonize(network, tune, options);
}

std::array<int, voice_count> chord_at(const midi::Score& score, std::int64_t tick) {
  std::array<int, voice_count> chord{};
  for (const midi::Note& note : score.notes) {
    if (note.start.count <= tick && tick < note.end.count) chord[note.channel] = note.pitch;
  }
  return chord;
}

std::set<int> classes_at(const midi::Score& score, std::int64_t tick) {
  std::set<int> classes;
  for (const int pitch : chord_at(score, tick)) classes.insert(pitch % 12);
  return classes;
}

void check_cadence(const midi::Score& score, int tonic, int third) {
  CHECK(std::ranges::includes(std::set{tonic, (tonic + third) % 12, (tonic + 7) % 12},
                              classes_at(score, score.notes_end().count - 1)));
  Voice line = voices_of(score)[bass];
  CHECK(line.back().pitch % 12 == tonic);
  std::erase_if(line, [&](const midi::Note& note) { return note.pitch % 12 == tonic; });
  REQUIRE(!line.empty());
  CHECK(line.back().pitch % 12 == (tonic + 7) % 12);
}

/// Early and late by turns, let go early, and at another pace that slows if it is not 1.
midi::Score played(midi::Score tune, double pace) {
  Random random(1);
  for (midi::Note& note : tune.notes) {
    const double start = start_of(note), length = pace * static_cast<double>(note.duration().count);
    const double slowing = pace == 1 ? 0 : start * start / 4e5;
    note.start = Ticks(std::llround(pace * start + slowing + random.uniform(0, 40)));
    note.end = note.start + Ticks(std::llround(0.85 * length));
  }
  return tune;
}

}  // namespace

TEST_CASE("a tune in any key closes from the dominant, with no parallels from beat to beat") {
  for (const int tonic : {0, 3, 6, 10}) {
    const Harmony harmony = harmony_of(midi::transpose(typed(twinkle, 480), tonic));
    CHECK(harmony.key == midi::Key{tonic});
    CHECK(harmony.score.key_signatures.at(0).tonic() == tonic);
    CHECK(harmony.score.time_signatures == Metres{{}});
    check_cadence(harmony.score, tonic, 4);
    // Its middle phrases pause on the dominant.
    CHECK(chord_at(harmony.score, 22 * 480)[bass] % 12 == (tonic + 7) % 12);
    int parallels = 0;
    for (int tick = 480; tick < 48 * 480; tick += 480) {
      const auto before = chord_at(harmony.score, tick - 480), now = chord_at(harmony.score, tick);
      for (int upper = 0; upper < voice_count; ++upper) {
        for (int lower = upper + 1; lower < voice_count; ++lower)
          parallels += are_parallel(before[upper], now[upper], before[lower], now[lower]) ? 1 : 0;
      }
    }
    CHECK(parallels == 0);
  }
}

TEST_CASE("the close suits the last note, wherever that falls") {
  check_cadence(harmony_of(typed("CDEFGABc", 480)).score, 0, 4);
  check_cadence(harmony_of(typed("E-G-c-e- d-c-B-A- G-A-G-F- E-F-G-DC", 240, {{}})).score, 0, 4);
  check_cadence(harmony_of(typed("CDEC EFG- AGFE FDE-", 480), {.key = midi::Key{0}}).score, 0, 4);
  const midi::Score open =
      harmony_of(typed("CDEC EFG- AGFE ECD-", 480), {.key = midi::Key{0}}).score;
  CHECK(classes_at(open, 14 * 480) == std::set{7, 11, 2});
  const midi::Score alone = harmony_of(typed("G", 480)).score;
  CHECK(classes_at(alone, 0) == std::set{7, 11, 2});
  CHECK(chord_at(alone, 0)[soprano] == 67);
}

TEST_CASE("the key is the tune's mode, follows a modulation, or is the one that is named") {
  const Harmony modal = harmony_of(typed(dorian, 480));
  CHECK(modal.key == midi::Key{2, true});
  std::size_t borrowed = 0;
  for (const midi::Note& note : modal.score.notes) {
    CHECK(note.pitch % 12 != 1);  // The leading note.
    borrowed += midi::Key{0}.has(note.pitch) ? 0 : 1;
  }
  CHECK(20 * borrowed < modal.score.notes.size());

  midi::Score twice = typed(twinkle, 480);
  for (midi::Note note : midi::transpose(twice, 3).notes)
    twice.notes.push_back({note.start + Ticks(48 * 480), note.end + Ticks(48 * 480), note.pitch});
  const midi::Score moved = harmony_of(twice).score;
  CHECK(moved.key_signatures == std::vector<midi::KeySignature>{{}, {Ticks(48 * 480), -3}});
  check_cadence(moved, 3, 4);

  const test::TemporaryFolder folder;
  const std::string tune =
      folder.write("tune.mid", midi::encode(typed("cdec edc- edcB cBc-", 480)));
  const std::string out = folder / "out.mid";
  CHECK(test::run_command({"harmonize", tune, "--key", "Am", "--sweeps", "2", "-o", out, "--json"})
            .lines()
            .back()["key"]
            .string() == "A:min");
  check_cadence(midi::read(out), 9, 3);
  REQUIRE(
      test::run_command({"harmonize", "--bars", "4", "--key", "Ebm", "--sweeps", "2", "-o", out})
          .status == 0);
  check_cadence(midi::read(out), 3, 3);
  CHECK(test::run_command({"harmonize", tune, "--key", "H", "-o", out}).says("expected a key"));
}

TEST_CASE("a few notes are harmonized and continued in the key that a musician hears") {
  const auto check_key = [](const midi::Score& tune, midi::Key key) {
    CHECK(harmony_of(tune).key.name() == key.name());
    CHECK(bars::prompt_in_bars(tune).value().key.name() == key.name());
  };
  const std::pair<std::string_view, midi::Key> tunes[] = {
      {"C", {0}},         {"GC", {0}},        {"CG", {0}},        {"CDE", {0}},
      {"EDC", {0}},       {"CEG", {0}},       {"GAB", {7}},       {"ABc", {9, true}},
      {"Ace", {9, true}}, {"EDCD EEE-", {0}}, {"GEE- FDD-", {0}}, {"e-Bc d-cB A-", {9, true}}};
  for (const auto& row : tunes) {
    INFO(row.first);
    for (const int up : {0, 3}) {
      check_key(midi::transpose(typed(row.first, 480), up),
                {(row.second.tonic + up) % 12, row.second.minor});
    }
  }
  CHECK(classes_at(harmony_of(typed("CDE", 480)).score, 960) == std::set{0, 4, 7});

  // A signature counts, unless it is C major or the notes contradict it.
  midi::Score tune = typed("GAB", 480);
  tune.key_signatures = {{Ticks(0), 1, true}};
  check_key(tune, {4, true});
  for (const int sharps : {0, -4}) {
    tune.key_signatures = {{Ticks(0), sharps}};
    check_key(tune, {7});
  }
  tune = typed("C", 480);
  tune.key_signatures = {{Ticks(0), -1}};
  check_key(tune, {5});
}

TEST_CASE("a dance has the chords that its figures spell, on its own beat") {
  const std::set tonic{0, 4, 7};
  const midi::Score quick = harmony_of(typed(reel, 120, {{{}, 2, 4}})).score;
  for (const int beat : {0, 1, 4, 5}) CHECK(classes_at(quick, 480 * beat) == tonic);
  CHECK(classes_at(quick, 960) == std::set{5, 9, 0});
  for (const midi::Note& note : quick.notes)
    CHECK((note.channel == soprano || note.start.count % 480 == 0));

  // In 6/8 and as triplets, it is the same jig.
  for (const int eighth : {240, 160}) {
    const midi::Score score = harmony_of(typed(jig, eighth,
                                               {eighth == 240 ? midi::TimeSignature{{}, 6, 8}
                                                              : midi::TimeSignature{{}, 2, 4}}))
                                  .score;
    CHECK(score.time_signatures.size() == 1);
    for (const int beat : {0, 1, 2}) CHECK(classes_at(score, 3 * eighth * beat) == tonic);
    for (const midi::Note& note : score.notes)
      CHECK((note.channel == soprano || note.start.count % (3 * eighth) == 0));
    check_cadence(score, 0, 4);
  }

  // A quick waltz has one beat in a bar.
  const midi::Score whirl = harmony_of(typed(cat("..", waltz), 480, {{{}, 3, 4}}, 180)).score;
  for (const midi::Note& note : whirl.notes)
    CHECK((note.channel == soprano || note.start.count % 1440 != 480));
}

TEST_CASE("the metre and the pick-up are found, and bar lines that are right stay") {
  const auto metre_of = [](const midi::Score& tune) {
    return transcribe(tune, tune.notes).score.time_signatures;
  };
  const Metres with_pickup = {{{}, 1, 4}, {Ticks(480), 3, 4}};
  CHECK(metre_of(typed(waltz, 480)) == with_pickup);
  CHECK(metre_of(typed(waltz, 480, {{}})) == with_pickup);
  CHECK(metre_of(typed(waltz, 480, {{{}, 3, 4}})) == with_pickup);
  CHECK(metre_of(typed(waltz, 480, with_pickup)) == with_pickup);
  CHECK(metre_of(typed(cat("..", waltz), 480, {{{}, 3, 4}})) == Metres{{{}, 3, 4}});
  CHECK(metre_of(typed(cat(jig, jig), 240)) == Metres{{{}, 6, 8}});
  CHECK(metre_of(typed(".EGA-G-E D--C--.. .EGA-c-A G------. AcdcA-GE- D-C----", 240, {{}})) ==
        Metres{{}});
}

TEST_CASE("a played tune is harmonized like the typed one, with or without a click") {
  const midi::Score tune = typed("G-G-ABc- d--cB--- A-A-A-Bc d-d-G--- c-B-A-B- c-------", 240);
  const midi::Score expected = harmony_of(tune).score;
  for (const double pace : {1.0, 1.23}) {
    const midi::Score take = played(tune, pace);
    CHECK(harmony_of(take, {.quantize = true}).score.notes == expected.notes);
    const std::vector<Voice> voices = voices_of(harmony_of(take).score);
    for (std::size_t n = 0; n < take.notes.size(); ++n)
      CHECK((voices[soprano].at(n).start == take.notes[n].start &&
             voices[soprano][n].end == take.notes[n].end));
    CHECK(voices[bass].front().start == take.notes.front().start);
    CHECK(voices[bass].back().start == take.notes.back().start);
  }
  const midi::Score dance = played(typed(waltz, 480), 1.17);
  CHECK(transcribe(dance, dance.notes).score.time_signatures.back().numerator == 3);
}

TEST_CASE("a low tune goes to the voice that can sing it, and all stay in their ranges") {
  for (const auto& [semitones, voice] :
       {std::pair{0, soprano}, {-10, tenor}, {-17, bass}, {24, soprano}}) {
    const midi::Score tune = midi::transpose(typed(twinkle, 480), semitones);
    const Harmony harmony = harmony_of(tune);
    REQUIRE(harmony.kept == tune.notes.size());
    for (std::size_t n = 0; n < harmony.score.notes.size(); ++n) {
      const midi::Note& note = harmony.score.notes[n];
      CHECK((note.channel == voice) == (n < harmony.kept));
      CHECK((n < harmony.kept ? note.pitch == tune.notes[n].pitch
                              : choir_ranges[note.channel].has(note.pitch)));
    }
    if (voice != bass) check_cadence(harmony.score, pitch_class(semitones), 4);
  }
  Options on_top;
  on_top.keep = {parse_kept("soprano")};
  const midi::Score below = harmony_of(midi::transpose(typed(twinkle, 480), -12), on_top).score;
  CHECK(chord_at(below, 0)[soprano] == 48);
  CHECK(chord_at(below, 0)[alto] <= 48);
}

TEST_CASE("variations keep a chorale's bass, under other rhythms, metres and endings") {
  Losses none;
  const Grid piece = grid_of(synthetic_chorale(2), none);
  const Ranges ranges = ranges_of({&piece, 1});
  Random random(1);
  std::set<int> bars, last_positions;
  int sixteenths = 0;
  for (int n = 0; n < 60; ++n) {
    const Grid grid = variation_of(piece, ranges, random).value();
    bars.insert(grid.metadata[0].bar);
    last_positions.insert(grid.metadata[grid.steps() - steps_per_beat].position);
    CHECK(grid.metadata.back().fermata);
    CHECK(grid.sounding({grid.steps() - 1, bass}) == piece.sounding({piece.steps() - 1, bass}));
    CHECK(transpositions(grid, ranges).has(0));
    for (int step = 1; step < grid.steps(); step += 2)
      sixteenths += is_pitch(grid[{step, grid.made_up}]) ? 1 : 0;
  }
  CHECK(bars == std::set{4, 8, 12, 16});
  CHECK(last_positions.size() > 2);
  CHECK(sixteenths > 60);
}
