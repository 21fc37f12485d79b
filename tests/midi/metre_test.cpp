#include <neuma/base/random.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::midi;

namespace {

struct Playing {
  double stretch = 1, delay = 0, jitter = 0;  // The last two in the score's quarter notes.
  bool has_pick_up = false;
};

/// Sixteen bars of a bass, chords on the other beats, and a tune, in a score at 120 bpm.
Score dance(int beats, const Playing& playing = {}) {
  Score score{.tracks = {{}}};
  Random random(5);
  const auto play = [&](double beat, double length, int pitch) {
    const double place = (beat + (playing.has_pick_up ? 1 : 0)) * playing.stretch + playing.delay;
    const Ticks start(std::llround(480 * (place + playing.jitter * random.normal())));
    const Ticks held(std::llround(470 * length * playing.stretch));
    score.notes.push_back({start, start + held, static_cast<std::uint8_t>(pitch)});
  };
  if (playing.has_pick_up) play(-1, 1, 67);
  for (int bar = 0; bar < 16; ++bar) {
    const int root = std::array{0, 5, 7, 0, 2, 7, 5, 7}[bar % 8], start = bar * beats;
    play(start, 1, 36 + root);
    for (int beat = 1; beat < beats; ++beat) {
      for (const int pitch : {52, 55}) play(start + beat, 0.5, pitch + root);
    }
    play(start, beats - 1, 72 + root);
    play(start + beats - 1, 0.5, 74 + root);
    play(start + beats - 0.5, 0.5, 76 + root);
  }
  return score;
}

Score signed_as(Score score, int numerator, int denominator) {
  score.time_signatures = {{Ticks(0), numerator, denominator}};
  return score;
}

}  // namespace

TEST_CASE("a missing or false time signature gives way to the notes, and a true one stays") {
  const std::vector<TimeSignature> waltz = {{Ticks(0), 3, 4}};
  for (const Score& score : {dance(3), signed_as(dance(3), 4, 4), signed_as(dance(3), 1, 4)}) {
    CHECK(in_bars(score)->time_signatures == waltz);
    CHECK(in_bars(score)->notes == score.notes);
  }
  CHECK(in_bars(signed_as(dance(4), 3, 4))->time_signatures.back().numerator == 4);
  for (const auto& [beats, numerator, denominator] : {std::array{4, 2, 2}, {4, 2, 4}, {5, 5, 4}}) {
    const Score score = signed_as(dance(beats), numerator, denominator);
    CHECK(in_bars(score)->time_signatures == score.time_signatures);
  }
}

TEST_CASE("a pick-up becomes a short first bar") {
  CHECK(in_bars(signed_as(dance(3, {.has_pick_up = true}), 3, 4))->time_signatures ==
        std::vector<TimeSignature>{{Ticks(0), 1, 4}, {Ticks(480), 3, 4}});
}

TEST_CASE("music played to another click keeps its seconds, and gets its own tempo and bars") {
  for (const auto& [bpm, delay, jitter] :
       {std::array{137.0, 1.37, 0.02}, {90.0, 0.0, 0.0}, {120.0, 2.4, 0.02}, {104.0, 0.0, 0.0}}) {
    const Score played = signed_as(dance(3, {120 / bpm, delay, jitter}), 4, 4);
    const Score barred = in_bars(played).value();
    const TempoMap before(played), after(barred);
    CHECK(after.bpm_at(barred.notes_end()) == doctest::Approx(bpm).epsilon(0.002));
    const TimeSignature signature = barred.time_signatures.back();
    CHECK(bar_length(signature) == 3);
    for (std::size_t n = 0; n < played.notes.size(); ++n) {
      const Note& note = barred.notes[n];
      REQUIRE(std::abs((after.seconds(note.start) - before.seconds(played.notes[n].start)).count) <
              0.001);
      if (note.pitch < 48)
        REQUIRE(std::abs(std::remainder(barred.beats(note.start - signature.time), 3)) < 0.1);
    }
  }
}

TEST_CASE("free playing has no bars") {
  Score score{.tracks = {{}}};
  Random random(1);
  Ticks now;
  for (int n = 0; n < 150; ++n) {
    now.count += std::llround(230 * (1 + 0.2 * std::sin(n / 7.0) + 0.08 * random.normal()));
    score.notes.push_back({now, now + Ticks(200), static_cast<std::uint8_t>(60 + n % 5)});
  }
  CHECK(!in_bars(score));
  CHECK(!in_bars(Score()));
}

TEST_CASE("a closing ritardando is not the prevailing tempo") {
  Score score = dance(4);
  score.tempos = {{Ticks(0), 400'000}, {Ticks(60 * 480), 900'000}};
  CHECK(prevailing_tempo(score, score.notes_end()).microseconds == 400'000);
}
