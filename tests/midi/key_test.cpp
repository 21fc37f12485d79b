#include <neuma/base/random.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/key.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::midi;

namespace {

using Pitches = std::vector<int>;

/// A beat for each chord.
Score chords(const std::vector<Pitches>& beats) {
  Score score;
  for (std::int64_t i = 0; i < std::ssize(beats); ++i) {
    for (const int pitch : beats[i])
      score.notes.push_back(
          {Ticks(480 * i), Ticks(480 * i + 470), static_cast<std::uint8_t>(pitch)});
  }
  return score;
}

Score line(const Pitches& pitches) {
  std::vector<Pitches> beats;
  for (const int pitch : pitches) beats.push_back({pitch});
  return chords(beats);
}

std::string key_of(const Score& score) {
  const auto found = find_key(score);
  return found ? found->key.name() : "none";
}

Score twinkle() {
  return line({60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 64, 62, 62, 60, 67, 67, 65, 65, 64, 64, 62,
               67, 67, 65, 65, 64, 64, 62, 60, 60, 67, 67, 69, 69, 67, 65, 65, 64, 64, 62, 62, 60});
}

}  // namespace

TEST_CASE("plain tunes, scales and cadences get their keys") {
  CHECK(key_of(twinkle()) == "C:maj");
  CHECK(key_of(line({64, 62, 60, 62, 64, 64, 64, 62, 62, 62, 64, 67, 67})) == "C:maj");
  CHECK(key_of(line({66, 66, 67, 69, 69, 67, 66, 64, 62, 62, 64, 66, 66, 64, 64})) == "D:maj");
  CHECK(key_of(line({64, 64, 71, 71, 69, 67, 66, 64, 62, 64, 66, 67, 69, 71})) == "E:min");
  CHECK(key_of(line({60, 62, 64, 65, 67, 69, 71, 72})) == "C:maj");
  CHECK(key_of(line({57, 59, 60, 62, 64, 65, 67, 69})) == "A:min");
  CHECK(key_of(line({57, 59, 60, 62, 64, 65, 68, 69})) == "A:min");
  CHECK(key_of(line({60, 64, 67, 72, 67, 64, 60})) == "C:maj");
  CHECK(key_of(line({62, 65, 69, 74, 69, 65, 62})) == "D:min");
  CHECK(key_of(chords({{43, 59, 62, 67}, {48, 60, 64, 67}, {50, 57, 62, 66}, {43, 59, 62, 67}})) ==
        "G:maj");
  CHECK(key_of(chords({{45, 60, 64, 69}, {50, 62, 65, 69}, {52, 59, 64, 68}, {45, 60, 64, 69}})) ==
        "A:min");
}

TEST_CASE("a key follows a transposition, and its confidence stays") {
  for (const Score& score : {twinkle(), melody::synthetic_song(3).score}) {
    const KeyEstimate found = find_key(score).value();
    for (int semitones = -6; semitones <= 6; ++semitones) {
      const KeyEstimate moved = find_key(transpose(score, semitones)).value();
      CHECK(moved.key == Key{(found.key.tonic + 12 + semitones) % 12, found.key.minor});
      CHECK(moved.confidence == doctest::Approx(found.confidence).epsilon(1e-4));
    }
  }
}

TEST_CASE("too few notes get no key, and confidence follows the evidence") {
  CHECK(key_of(line({60})) == "none");
  CHECK(key_of(line({60, 62, 64})) == "none");
  CHECK(key_of(line({60, 67, 60, 67, 72, 67, 60, 67, 60})) == "none");
  CHECK(key_of(line({60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71})) == "none");
  Random random(1);
  Pitches noise(300);
  for (int& pitch : noise) pitch = 48 + static_cast<int>(random.below(36));
  CHECK(key_of(line(noise)) == "none");

  const double few = find_key(line({60, 60, 67, 67, 69})).value().confidence;
  CHECK(few < 0.6);
  Score one_chord;
  for (int n = 0; n < 32; ++n) {
    for (const std::uint8_t pitch : {60, 64, 67})
      one_chord.notes.push_back({Ticks(480 * n), Ticks(480 * n + 480), pitch});
  }
  CHECK(key_of(one_chord) == "C:maj");
  CHECK(find_key(one_chord).value().confidence < 0.95);
  CHECK(find_key(twinkle()).value().confidence > 0.9);
}

TEST_CASE("keys are found, with their changes") {
  for (int seed = 0; seed < 12; ++seed) {
    const melody::SyntheticSong song = melody::synthetic_song(seed);
    const KeyEstimate found = find_key(song.score).value();
    CHECK(found.key.name() == song.key.name());
    CHECK(found.changes == 0);
  }
  melody::SyntheticSong song = melody::synthetic_song(1);
  for (Note& late : song.score.notes)
    late.pitch += late.start.count > song.score.end().count * 3 / 4;
  CHECK(find_key(song.score)->changes == 1);
  CHECK(find_key(song.score)->key == song.key);
  CHECK_FALSE(find_key(Score{}));
}

TEST_CASE("keys compare by pitch class") {
  CHECK(parse_key("Gb:maj") == parse_key("f# Major"));
  CHECK(parse_key("bbm") == Key{10, true});
  CHECK(parse_key("B-flat minor") == Key{10, true});
  CHECK_FALSE(parse_key("Dance"));
  for (int i = 0; i < 24; ++i) CHECK(parse_key(Key{i % 12, i >= 12}.name())->index() == i);
}
