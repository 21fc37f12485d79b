#include <neuma/base/random.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <array>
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

/// The lengths are in sixteenths, and the last one goes on.
Score line(const std::vector<std::uint8_t>& pitches, const std::vector<int>& lengths) {
  Score score{.tracks = {{}}};
  for (std::size_t n = 0; n < pitches.size(); ++n) {
    const Ticks start = score.notes_end();
    score.notes.push_back(
        {start, start + Ticks(120 * lengths[std::min(n, lengths.size() - 1)]), pitches[n]});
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

TEST_CASE("a few bars overrule a false time signature, and keep a true one") {
  Score waltz = dance(3);
  std::erase_if(waltz.notes, [](const Note& note) { return note.start >= Ticks(2 * 1440); });
  for (const Score& score : {waltz, signed_as(waltz, 4, 4), signed_as(waltz, 3, 4)})
    CHECK(in_bars(score)->time_signatures == std::vector<TimeSignature>{{Ticks(0), 3, 4}});
}

TEST_CASE("a single line shows its metre and its pick-up") {
  // Happy Birthday, and the Irish Washerwoman.
  const Score birthday =
      line({62, 62, 64, 62, 67, 66, 62, 62, 64, 62, 69, 67, 62,
            62, 74, 71, 67, 66, 64, 72, 72, 71, 67, 69, 67},
           {3, 1, 4, 4, 4, 8, 3, 1, 4, 4, 4, 8, 3, 1, 4, 4, 4, 4, 4, 3, 1, 4, 4, 4, 8});
  Score jig = line({74, 72, 71, 67, 67, 62, 67, 67, 71, 67, 71, 74, 72,
                    71, 72, 69, 69, 64, 69, 69, 72, 69, 72, 76, 74, 72},
                   {1, 1, 2});
  jig.tempos = {{Ticks(0), 375'000}};
  using Signatures = std::vector<TimeSignature>;
  for (const Score& score : {birthday, signed_as(birthday, 3, 4), signed_as(birthday, 4, 4)}) {
    CHECK(find_metre(score) == Signatures{{Ticks(0), 1, 4}, {Ticks(480), 3, 4}});
    CHECK(in_bars(score)->time_signatures == find_metre(score));
  }
  CHECK(find_metre(signed_as(jig, 6, 8)) == Signatures{{Ticks(0), 1, 8}, {Ticks(240), 6, 8}});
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
