#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/midi/notation/sheet.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::midi;
using namespace neuma::midi::notation;

namespace {

/// Notes one after another, with lengths in 48ths of a quarter note. Pitch 0 is a rest.
Score tune(std::vector<int> pitches, std::vector<int> lengths = {48}, TimeSignature metre = {},
           KeySignature key = {}) {
  Score score{.time_signatures = {metre}, .key_signatures = {key}};
  Ticks now;
  for (std::size_t n = 0; n < pitches.size(); ++n) {
    const Ticks end = now + Ticks(10 * lengths[n % lengths.size()]);
    if (pitches[n] > 0) score.notes.push_back({now, end, static_cast<std::uint8_t>(pitches[n])});
    now = end;
  }
  return score;
}

void add(Score& score, int start, int end, std::initializer_list<std::uint8_t> pitches) {
  for (const auto pitch : pitches)
    score.notes.push_back({Ticks(10 * start), Ticks(10 * end), pitch});
}

std::string names_in(const Voice& voice) {
  constexpr const char* signs[] = {"bb", "b", "", "#", "x"};
  std::string text;
  for (const Chord& chord : voice) {
    for (const Tone& tone : chord.tones)
      text += cat("CDEFGAB"[tone.letter()], signs[tone.alteration() + 2], tone.octave());
    text += ' ';
  }
  return std::string(trim(text));
}

std::string spelled(std::vector<int> pitches, int sharps, bool minor = false) {
  const Score score = tune(std::move(pitches), {48}, {}, {Ticks(0), sharps, minor});
  return names_in(sheet_of(score, Staves::by_part).players[0].staves[0][0]);
}

/// Such as "4. 8~ | 2 r2", with a "t" for each value in a triplet and a "_" for a beam.
std::string rhythm_of(const Score& score) {
  const Sheet sheet = sheet_of(score, Staves::by_part);
  std::string text;
  for (const Bar& bar : sheet.bars) {
    int beam = 0;
    for (const Value& value : values_of(sheet.players[0].staves[0][0], bar)) {
      text +=
          cat(beam > 0 && beam == value.beamed ? "_" : " ", value.chord ? "" : "r",
              1 << (value.flags() + 2), value.is_dotted() ? "." : "", value.is_triplet() ? "t" : "",
              value.chord && value.end < value.chord->end ? "~" : "");
      beam = value.beamed;
    }
    text += " |";
  }
  return text.substr(1, text.size() - 3);
}

std::string rhythm_of(const std::vector<int>& lengths, int numerator = 4, int denominator = 4) {
  return rhythm_of(
      tune(std::vector(lengths.size(), 72), lengths, {Ticks(0), numerator, denominator}));
}

int count_of(std::string_view text, std::string_view piece) {
  int count = 0;
  for (auto at = text.find(piece); at != text.npos; at = text.find(piece, at + 1)) ++count;
  return count;
}

TEST_CASE("pitches are spelled in their key, and chromatic notes lead to the next letter") {
  CHECK(spelled({60, 61, 62, 63, 64, 65, 67, 64, 60}, 0) == "C4 C#4 D4 D#4 E4 F4 G4 E4 C4");
  CHECK(spelled({72, 71, 70, 69, 68, 67, 64, 60}, 0) == "C5 B4 Bb4 A4 Ab4 G4 E4 C4");
  CHECK(spelled({62, 61, 62, 70, 69}, -1, true) == "D4 C#4 D4 Bb4 A4");
  CHECK(spelled({68, 67, 68, 71}, 5, true) == "G#4 Fx4 G#4 B4");
  CHECK(spelled({61, 60, 61}, 4, true) == "C#4 B#3 C#4");
  CHECK(spelled({66, 70, 71, 73}, -6) == "Gb4 Bb4 Cb5 Db5");
}

TEST_CASE("a missing key signature is found, and so is a false C major") {
  Score score = tune({64, 66, 68, 69, 71, 73, 75, 76, 71, 68, 64, 63, 64});
  CHECK(sheet_of(score, Staves::by_part).bars[0].key.sharps == 4);
  score.key_signatures.clear();
  CHECK(sheet_of(score, Staves::by_part).bars[0].key.sharps == 4);
}

TEST_CASE("note values show the beats") {
  CHECK(rhythm_of({72, 24, 36, 12, 96, 144}) == "4. 8 8._16 4~ | 4 2.");
  CHECK(rhythm_of({48, 96, 48, 72, 48, 72}) == "4 2 4 | 4. 8~ 8 4.");
  CHECK(rhythm_of({24, 24, 24, 24, 16, 16, 16, 32, 16}) == "8_8_8_8 8t_8t_8t 4t 8t");
  CHECK(rhythm_of({32, 32, 32, 24, 8, 8, 8, 48}) == "4t 4t 4t 8_16t_16t_16t 4");
  CHECK(rhythm_of({24, 24, 24, 48, 24, 48, 48, 48, 144}, 6, 8) == "8_8_8 4 8 | 4 8~ 8 4 | 2.");
  CHECK(rhythm_of({216}, 9, 8) == "2.~ 4.");
  CHECK(rhythm_of({24, 24, 24, 24, 24}, 5, 8) == "8_8 8_8_8");
  CHECK(rhythm_of({240}, 5, 4) == "1~ 4");
  CHECK(rhythm_of(tune({60, 0, 60}, {24, 168, 192})) == "8 r8 r4 r2 | 1");
}

TEST_CASE("a pick-up is a short first bar, whether it follows silence or has its own signature") {
  Score score = tune({0, 67, 72, 72}, {96, 48, 144, 96}, {Ticks(0), 3, 4});
  CHECK(rhythm_of(score) == "4 | 2. | 2");
  score = tune({67, 72, 72}, {48, 144, 96}, {Ticks(0), 1, 4});
  score.time_signatures.push_back({Ticks(480), 3, 4});
  CHECK(rhythm_of(score) == "4 | 2. | 2");
  const std::string xml = to_musicxml(score, "");
  CHECK(count_of(xml, "<measure number='0' implicit='yes'>") == 1);
  CHECK(count_of(xml, "<time>") == 1);
}

TEST_CASE("playing is quantized, with a click or without") {
  const std::vector<int> pitches = {60, 64, 65, 67, 72, 71, 69, 67, 65, 64, 62, 60};
  std::vector<int> long_tune;
  for (int n = 0; n < 4; ++n) long_tune.insert(long_tune.end(), pitches.begin(), pitches.end());
  long_tune.push_back(60);
  const Score typed = tune(long_tune, {48, 24, 24, 48, 96, 16, 16, 16, 24, 24, 36, 12});
  Random random(1);
  for (const bool is_free : {false, true}) {
    Score played = typed;
    const auto as_played = [&](double t) {
      return Ticks(std::llround(is_free ? 1.3 * t + 350 * std::sin(t / 1700) : t));
    };
    for (Note& note : played.notes) {
      const auto start = static_cast<double>(note.start.count);
      note.end = as_played(start + 0.8 * static_cast<double>(note.duration().count));
      note.start = as_played(start + static_cast<double>(random.below(24)));
    }
    const Sheet sheet = sheet_of(played, Staves::by_part);
    CHECK(sheet.bars[0].words.starts_with("Freely") == is_free);
    const Voice& voice = sheet.players[0].staves[0][0];
    REQUIRE(voice.size() == typed.notes.size());
    for (std::size_t n = 0; n < voice.size(); ++n)
      CHECK(10 * (voice[n].end - voice[n].start) == typed.notes[n].duration().count);
  }
}

TEST_CASE("a piano has a staff for each hand, with chords, and voices where lengths differ") {
  Score score = tune({76, 74, 72}, {48}, {Ticks(0), 3, 4});
  add(score, 0, 48, {36});
  add(score, 48, 96, {55, 60, 64});
  add(score, 96, 144, {55, 60, 64});
  add(score, 144, 288, {43, 79});
  add(score, 144, 192, {71});
  add(score, 192, 288, {74});
  const std::vector<Staff> staves = sheet_of(score, Staves::by_instrument).players.at(0).staves;
  REQUIRE(staves.size() == 2);
  CHECK(names_in(staves[0].at(0)) == "E5 D5 C5 G5");
  CHECK(names_in(staves[0].at(1)) == "B4 D5");
  CHECK(names_in(staves[1].at(0)) == "C2 E4C4G3 E4C4G3 G2");
}

TEST_CASE("an Alberti bass stays in the left hand, and a tune around middle C in the right") {
  Score score = tune({60, 67, 64, 67, 60, 67, 64, 67}, {24});
  add(score, 0, 96, {72});
  add(score, 96, 192, {76});
  const auto staves_of = [](const Score& piece) {
    return sheet_of(piece, Staves::by_instrument).players.at(0).staves;
  };
  CHECK(names_in(staves_of(score).at(1).at(0)) == "C4 G4 E4 G4 C4 G4 E4 G4");
  CHECK(staves_of(tune({60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 64, 62, 62, 60})).at(1).empty());
}

TEST_CASE("a typed note that is let go early has its whole value, and a very short one a dot") {
  Score score = tune({}, {48}, {Ticks(0), 3, 4});
  add(score, 0, 136, {60});
  add(score, 144, 152, {62});
  add(score, 168, 288, {64});
  CHECK(rhythm_of(score) == "2. | 8_8~ 2");
  CHECK(count_of(to_musicxml(score, ""), "<staccato/>") == 1);
}

TEST_CASE("the page has accidentals, clefs, bar rests, fermatas and words, and names stay text") {
  Score score =
      tune({67, 65, 65, 66, 0, 67, 65, 66}, {48, 48, 48, 48, 192, 48, 144, 192}, {}, {Ticks(0), 1});
  score.tracks = {{"Tenor"}};
  score.texts = {{Ticks(0), Text::Kind::lyric, "<la>"},
                 {Ticks(1440), Text::Kind::marker, "fermata"}};
  const std::string xml = to_musicxml(score, "R&B\1\xEF\xBF\xBF", Staves::by_part);
  CHECK(count_of(xml, "<accidental>natural") == 2);
  CHECK(count_of(xml, "<accidental>sharp") == 2);
  for (const char* piece :
       {"<clef-octave-change>-1", "<rest measure='yes'/>", "<fermata/>", "light-heavy",
        "<per-minute>120<", "<text>&lt;la&gt;<", "<work-title>R&amp;B\\x01\xEF\xBF\xBD<"})
    CHECK_MESSAGE(count_of(xml, piece) == 1, piece);
}

TEST_CASE("any notes give bars that are full, in values that exist") {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random.below(limit)); };
    Score score;
    for (int n = 0; n < 3; ++n)
      score.time_signatures.push_back(
          {Ticks(n * 2000 + n * below(900)), 1 + below(12), 1 << below(6)});
    const int grain = std::array{1, 30, 40, 120}[seed % 4];
    for (int n = below(60); n >= 0; --n) {
      const Ticks start(below(8000) / grain * grain);
      score.notes.push_back({start, start + Ticks(below(900) / grain * grain),
                             static_cast<std::uint8_t>(13 + below(115))});
    }
    const Sheet sheet = sheet_of(score, Staves::by_instrument);
    bool is_sound = true;
    for (const Staff& staff : sheet.players[0].staves) {
      for (const Voice& voice : staff) {
        for (const Chord& chord : voice)
          is_sound = is_sound && chord.start < chord.end && chord.start >= sheet.bars[0].start &&
                     chord.end <= sheet.bars.back().end;
        for (const Bar& bar : sheet.bars) {
          int now = bar.start;
          for (const Value& value : values_of(voice, bar)) {
            const int drawn = (value.is_dotted() ? 576 : 384) >> (value.flags() + 3);
            is_sound = is_sound && value.start == now && value.flags() <= 4 &&
                       drawn * 2 == (value.end - value.start) * (value.is_triplet() ? 3 : 2);
            now = value.end;
          }
          is_sound = is_sound && now == bar.end;
        }
      }
    }
    CHECK_MESSAGE(is_sound, seed);
  }
}

TEST_CASE("silence and endless music are refused") {
  CHECK(test::fails_with("no pitched notes", [] { to_musicxml({}, ""); }));
  CHECK(test::fails_with("no pitched notes", [] { to_musicxml(tune({11}), ""); }));
  CHECK(test::fails_with("at most 100000", [] { to_musicxml(tune({60}, {48 * 200'000}), ""); }));
}

}  // namespace
