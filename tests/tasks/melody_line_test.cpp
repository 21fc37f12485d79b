#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/melody/songs.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/melody/tune.h>
#include <neuma/tests/support/command.h>
#include <neuma/tests/support/midi_transformations.h>

#include <algorithm>

using namespace neuma;
using namespace neuma::melody;
using midi::Note;
using midi::Ticks;

namespace {

constexpr int eighth = 240, bar = 8 * eighth;

Note note(std::int64_t start, std::int64_t length, int pitch, int part = 0, int program = 0) {
  return {Ticks(start),
          Ticks(start + length),
          static_cast<std::uint8_t>(pitch),
          80,
          static_cast<std::uint8_t>(part),
          static_cast<std::uint8_t>(program),
          static_cast<std::uint16_t>(part)};
}

/// From pairs of a pitch, or 0 for a rest, and a length in eighths.
Notes line(std::vector<int> pairs) {
  Notes notes;
  for (int i = 0, now = 0; i < std::ssize(pairs); now += eighth * pairs[i + 1], i += 2) {
    if (pairs[i] != 0) notes.push_back(note(now, eighth * pairs[i + 1], pairs[i]));
  }
  return notes;
}

/// Eight bars each of "Ode to Joy", "Twinkle, Twinkle" and "Au clair de la lune", which has rests.
std::vector<Notes> tunes() {
  return {line({76, 2, 76, 2, 77, 2, 79, 2, 79, 2, 77, 2, 76, 2, 74, 2, 72, 2, 72, 2,
                74, 2, 76, 2, 76, 3, 74, 1, 74, 4, 76, 2, 76, 2, 77, 2, 79, 2, 79, 2,
                77, 2, 76, 2, 74, 2, 72, 2, 72, 2, 74, 2, 76, 2, 74, 3, 72, 1, 72, 4}),
          line({72, 2,  72, 2,  79, 2,  79, 2,  81, 2,  81, 2,  79, 4,  77, 2,  77, 2,  76,
                2,  76, 2,  74, 2,  74, 2,  72, 4,  79, 2,  79, 2,  77, 2,  77, 2,  76, 2,
                76, 2,  74, 4,  79, 2,  79, 2,  77, 2,  77, 2,  76, 2,  76, 2,  74, 4}),
          line({72, 1, 72, 1, 72, 1, 74, 1, 76, 2, 74, 2, 72, 1, 76, 1, 74, 1, 74, 1, 72, 2, 0, 18,
                74, 1, 74, 1, 74, 1, 74, 1, 69, 2, 69, 2, 74, 1, 72, 1, 71, 1, 69, 1, 67, 2, 0, 2,
                72, 1, 72, 1, 72, 1, 74, 1, 76, 2, 74, 2, 72, 1, 76, 1, 74, 1, 74, 1, 72, 4})};
}

/// Eight bars in which these chords go round, on C and on G by turns.
Notes figure(std::vector<std::vector<int>> chords, int step, int part = 0, int program = 0) {
  Notes notes;
  for (int n = 0; n * step < 8 * bar; ++n) {
    for (const int pitch : chords[n % chords.size()])
      notes.push_back(note(n * step, step, pitch - (n * step / bar % 2) * 5, part, program));
  }
  return notes;
}

std::vector<Notes> left_hands(int part) {
  return {figure({{48}, {55}, {52}, {55}}, eighth, part), figure({{48, 52, 55}}, 4 * eighth, part),
          figure({{36}, {52, 55, 60}}, 2 * eighth, part),
          figure({{48}, {52}, {55}, {60}, {55}, {52}, {48}, {43}}, eighth / 2, part),
          figure({{48}}, bar, part)};
}

Notes operator+(Notes a, const Notes& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Notes band() {
  return figure({{55, 60, 64}}, bar, 13, 48) + figure({{36}, {43}}, 2 * eighth, 14, 33) +
         figure({{42}}, eighth, midi::drum_channel);
}

/// With `change(note, its number)` made to each.
template <class Change>
Notes each(Notes notes, Change change) {
  for (std::size_t n = 0; n < notes.size(); ++n) change(notes[n], static_cast<int>(n));
  return notes;
}

Notes moved(const Notes& notes, int semitones) {
  return each(notes, [&](Note& one, int) { one.pitch += semitones; });
}

Notes in_bars(Notes notes, int first, int end, int part, int program) {
  std::erase_if(
      notes, [&](auto& n) { return n.start < Ticks(first * bar) || n.start >= Ticks(end * bar); });
  return each(notes,
              [&](Note& one, int) { one.track = one.channel = part, one.program = program; });
}

std::string text_of(Notes notes) {
  sort_notes(notes);
  std::string text;
  for (const Note& one : notes) text += cat(one.start.count / 120, ':', int{one.pitch}, ' ');
  return text;
}

Tune tune_in(const midi::Score& score) {
  static const Finder finder = load_finder();
  const Ranking ranking = finder.rank(score);
  return ranking.chosen ? follow(score, ranking, *ranking.chosen) : Tune();
}

std::string found_in(const Notes& notes) { return text_of(tune_in({.notes = notes}).notes); }

}  // namespace

TEST_CASE("a line that is spread over channels or tracks comes back whole, under a band too") {
  for (const Notes& tune : tunes()) {
    const Notes mpe = each(tune, [](Note& one, int n) { one.channel = 1 + n % 8; });
    const Notes strings = each(tune, [](Note& one, int) {
      one.channel = (one.pitch - 65) / 4;
      one.program = 25;
    });
    const Notes verses = in_bars(tune, 0, 2, 0, 73) + in_bars(tune, 2, 4, 1, 73) +
                         in_bars(tune, 4, 6, 2, 73) + in_bars(tune, 6, 8, 3, 73);
    for (const Notes& spread : {mpe, strings, verses}) {
      CHECK(found_in(spread) == text_of(tune));
      CHECK(found_in(spread + band()) == text_of(tune));
    }
    Notes both_hands = tune + left_hands(0)[1];
    sort_notes(both_hands);
    CHECK(found_in(each(both_hands, [](Note& one, int n) { one.channel = n % 9; })) ==
          text_of(tune));
  }
}

TEST_CASE("a tune is followed from instrument to instrument") {
  for (const Notes& tune : tunes()) {
    for (const Notes& under : {left_hands(5)[0], left_hands(5)[4], band()}) {
      for (const int program : {0, 40, 56}) {
        const Notes first = in_bars(tune, 0, 4, 0, 73), second = in_bars(tune, 4, 8, 1, program);
        CHECK(found_in(first + second + under) == text_of(tune));
        CHECK(found_in(first + moved(second, -12) + under) == text_of(first + moved(second, -12)));
        Notes lingering = first;
        lingering.back().end = second[0].end;
        CHECK(found_in(lingering + second + under) == text_of(tune));
        CHECK(found_in(first + second + under + in_bars({second[0]}, 0, 8, 0, 73)) ==
              text_of(tune));
      }
    }
  }
}

TEST_CASE("two instruments may change places") {
  const Notes tune = tunes()[0], held = figure({{67}}, bar);
  CHECK(found_in(in_bars(tune, 0, 4, 0, 73) + in_bars(held, 4, 8, 0, 73) +
                 in_bars(held, 0, 4, 1, 40) + in_bars(tune, 4, 8, 1, 40) + left_hands(5)[4]) ==
        text_of(tune));
}

TEST_CASE("fills between the phrases are not the tune") {
  for (Notes tune : tunes()) {
    std::erase_if(tune, [](const Note& one) { return one.start.count / (bar / 2) % 4 == 3; });
    Notes fills;
    for (int n = 0; n < 16; ++n) {
      constexpr int lick[] = {84, 83, 81, 79};
      fills.push_back(note(n / 4 * 2 * bar + (12 + n % 4) * eighth, eighth, lick[n % 4], 1, 26));
    }
    CHECK(found_in(in_bars(tune, 0, 8, 0, 73) + fills + band()) == text_of(tune));
  }
}

TEST_CASE("the tune is lifted out of a piano piece, with its rests") {
  for (const Notes& tune : tunes()) {
    for (const int part : {0, 1}) {
      for (const Notes& left : left_hands(part)) {
        CHECK(found_in(tune + left) == text_of(tune));
        CHECK(found_in(tune + moved(tune, -12) + moved(left, -12)) == text_of(tune));
      }
      const Notes inner = figure({{55}, {60}, {64}, {60}}, eighth / 2);
      CHECK(found_in(tune + inner + figure({{36}}, bar, part)) == text_of(tune));
    }
  }
}

TEST_CASE("of a tune in thirds or octaves, and of a hymn on one track, the top counts") {
  for (const Notes& tune : tunes()) {
    const Notes thirds = each(tune, [](Note& one, int) {
      const int degree = one.pitch % 12;
      one.pitch -= degree == 4 || degree == 9 || degree == 11 ? 4 : 3;
    });
    CHECK(found_in(tune + thirds) == text_of(tune));
    CHECK(found_in(tune + moved(tune, -12)) == text_of(tune));
    CHECK(found_in(tune + in_bars(thirds, 4, 8, 0, 0) + band()) == text_of(tune));
    CHECK(found_in(tune + thirds + moved(thirds, -12) + moved(tune, -24)) == text_of(tune));
  }
}

TEST_CASE("block chords give the top note of every one") {
  for (const Notes& tune : tunes())
    CHECK(found_in(tune + moved(tune, -5) + moved(tune, -8)) == text_of(tune));
  const auto voice = [](int a, int b, int c) { return line({a, 8, b, 8, c, 8, a, 8}); };
  const Notes top = voice(67, 72, 74);
  CHECK(found_in(top + voice(64, 69, 71) + voice(60, 65, 67)) == text_of(top));
}

TEST_CASE("a lone line stays whole, however it leaps or overlaps") {
  for (const Notes& tune : tunes()) {
    const Notes leaping = each(tune, [](Note& one, int n) { one.pitch -= n % 3 * 12; });
    for (const Notes& lone : {tune, leaping, moved(tune, -36)}) {
      CHECK(found_in(lone) == text_of(lone));
      CHECK(found_in(each(lone, [](Note& one, int) { one.end.count += 90; })) == text_of(lone));
    }
  }
}

TEST_CASE("a tune may lie in the tenor or the bass, under chords") {
  for (const Notes& tune : tunes()) {
    for (const int part : {0, 1}) {
      for (const int step : {2 * eighth, bar}) {
        const Notes chords = figure({{76, 79, 84}}, step, part);
        CHECK(found_in(moved(tune, -12) + chords) == text_of(moved(tune, -12)));
        CHECK(found_in(moved(tune, -24) + chords) == text_of(moved(tune, -24)));
      }
    }
  }
}

TEST_CASE("silence, drums, one note and one chord have no melody") {
  const Notes one = {note(0, bar, 72)}, drums = figure({{42}}, eighth, midi::drum_channel);
  const test::TemporaryFolder folder;
  for (const Notes& notes : {Notes(), drums, one, one + drums, one + moved(one, 4)}) {
    CHECK(found_in(notes).empty());
    midi::write(folder / "little.mid", {.notes = notes});
    const Json answer =
        test::run_command({"predict", "melody", folder / "little.mid", "--json"}).lines().at(0);
    CHECK(answer["label"].is_null());
  }
}

TEST_CASE("how a piece is written down changes neither its tune nor its score") {
  const Finder finder = load_finder();
  const auto in_melody = [](const Note& one) { return one.track == 0; };
  for (const midi::Score& score :
       {share_out(synthetic_song(3).score, in_melody, 1), synthetic_song(4).score,
        midi::Score{.notes = tunes()[2] + left_hands(0)[0]}}) {
    const Notes tune = tune_in(score).notes;
    for (const test::MidiTransformation& change : test::midi_transformations(1)) {
      // One track cannot keep apart the players who share a channel.
      if (change.kind == test::MidiTransformation::Kind::format && score.tracks.size() > 5)
        continue;
      INFO(change.name);
      const midi::Score other = change.apply(score);
      CHECK(finder.rank(other).candidates[0].score == finder.rank(score).candidates[0].score);
      CHECK(std::ranges::equal(tune_in(other).notes, moved(tune, change.semitones), {},
                               &Note::pitch, &Note::pitch));
    }
  }
}

TEST_CASE("melody writes the line with each note's sound, and says where it passes") {
  const Notes tune = in_bars(tunes()[0], 0, 4, 0, 73) + in_bars(tunes()[0], 4, 8, 1, 40);
  midi::Score score{.notes = tune + band()};
  score.controls = {{.number = midi::Control::pan, .value = 9, .channel = 1, .track = 1},
                    {.number = midi::Control::pan, .value = 99, .channel = 14, .track = 14}};
  const test::TemporaryFolder folder;
  midi::write(folder / "song.mid", score);
  const Json found =
      test::run_command({"melody", folder / "song.mid", "-o", folder / "tune.mid", "--json"})
          .lines()
          .at(0);
  REQUIRE(found["parts"].items().size() == 2);
  CHECK(found["parts"].items()[0]["channel"] == found["channel"]);
  CHECK(found["parts"].items()[1]["notes"].count() == 15);
  const midi::Score written = midi::read(folder / "tune.mid");
  CHECK(written.notes == each(tune, [](Note& one, int) { one.track = 0; }));
  CHECK(std::ranges::count_if(written.controls, [](auto& c) { return c.is(midi::Control::pan); }) ==
        1);
}
