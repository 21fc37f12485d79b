#include <neuma/midi/edit.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/midi/order.h>
#include <neuma/midi/quantization.h>
#include <neuma/midi/roll.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::midi;

namespace {

Note note(int start, int end, std::uint8_t pitch = 60, std::uint8_t velocity = 80) {
  return {Ticks(start), Ticks(end), pitch, velocity};
}

Control pedal(int time, std::int16_t value) {
  return {.time = Ticks(time), .number = Control::sustain, .value = value};
}

std::vector<float> left_channel(const Score& score) {
  std::vector<float> samples;
  synthesise(score, 8000, [&](std::span<const float> block) {
    for (std::size_t i = 0; i < block.size(); i += 2) samples.push_back(block[i]);
  });
  return samples;
}

double strength_at(const std::vector<float>& samples, double hertz) {
  double sine = 0, cosine = 0;
  for (std::size_t n = 0; n < samples.size(); ++n) {
    sine += samples[n] * std::sin(6.283185307 * hertz * n / 8000);
    cosine += samples[n] * std::cos(6.283185307 * hertz * n / 8000);
  }
  return std::hypot(sine, cosine);
}

}  // namespace

TEST_CASE("the radix sort is stable over the whole range of keys") {
  const std::int64_t keys[] = {5, INT64_MAX, -1, 5, INT64_MIN, 4};
  CHECK(rising_order(keys) == std::vector<std::uint32_t>{4, 2, 5, 0, 3, 1});
}

TEST_CASE("the tempo map converts exactly, both ways") {
  const TempoMap map(Score{
      .ppq = 100, .tempos = {{Ticks(100), 7}, {Ticks(100), 1'000'000}, {Ticks(150), 1'000'000}}});
  CHECK(map.seconds(Ticks(300)).count == 2.5);
  CHECK(map.ticks(Seconds(2.5)).count == 300);
  CHECK(map.ticks(Seconds(1e300)) == latest_tick);
  CHECK(map.steps(Ticks(1), 100) == 1);
  CHECK(map.steps(latest_tick, 100) == latest_tick.count - 50);
  CHECK(map.changes() == 1);
  CHECK(map.main_bpm(Ticks(150)) == 120);
  CHECK(map.main_bpm(Ticks(300)) == 60);
  CHECK(map.mean_bpm(Ticks(300)) == 72);
}

TEST_CASE("transposing moves notes and signatures, but not drums") {
  Score score{.notes = {note(0, 1), note(0, 1)}, .key_signatures = {{Ticks(0), -7, true}}};
  score.notes[1].channel = drum_channel;
  const Score moved = transpose(score, -3);
  CHECK(moved.notes[0].pitch == 57);
  CHECK(moved.notes[1].pitch == 60);
  CHECK(moved.key_signatures[0].sharps == -4);
  CHECK(test::fails_with("outside 0 to 127", [&] { transpose(score, 68); }));
}

TEST_CASE("a slice keeps what is in force at its start") {
  const Score score{.notes = {note(0, 10), note(5, 15), note(18, 30), note(20, 21)},
                    .controls = {pedal(1, 0), pedal(2, 127), pedal(20, 0)},
                    .tempos = {{Ticks(0), 1}, {Ticks(5), 2}, {Ticks(12), 3}}};
  const Score part = slice(score, Ticks(10), Ticks(20));
  CHECK(part.notes == std::vector{note(0, 5), note(8, 10)});
  CHECK(part.controls == std::vector{pedal(0, 127)});
  CHECK(part.tempos == std::vector<Tempo>{{Ticks(0), 2}, {Ticks(2), 3}});
}

TEST_CASE("the pedal holds a note until it rises or the key is struck again") {
  const Score score{.notes = {note(0, 5, 50), note(0, 10), note(20, 25), note(30, 60, 70)},
                    .controls = {pedal(5, 64), pedal(50, 63)}};
  CHECK(apply_sustain(score).notes ==
        std::vector{note(0, 5, 50), note(0, 20), note(20, 50), note(30, 60, 70)});
}

TEST_CASE("the piano roll shows every note, and checks its size first") {
  Score score{.notes = {note(0, 960, 60, 10), note(480, 490, 60, 20), note(960, 960, 72, 30)}};
  const PianoRoll roll = piano_roll(score, 4);
  REQUIRE(roll.frames == 5);
  CHECK(roll.at(1, 60) == 10);
  CHECK(roll.at(3, 60) == 20);
  CHECK(roll.at(4, 60) == 0);
  CHECK(chroma(roll)[4 * 12] == 30);
  score.notes[0].end = latest_tick;
  CHECK(test::fails_with("over the limit", [&] { piano_roll(score, 4); }));
}

TEST_CASE("quantization tells a grid from dither and from free playing") {
  const auto with_onsets = [](const auto& onset) {
    Score score;
    for (int i = 1; i <= 960; ++i) score.notes.push_back(note(onset(i), onset(i) + 1));
    return quantization_of(score);
  };
  CHECK(with_onsets([](int i) { return i * 120; }).kind == Quantization::Kind::clean);
  CHECK_FALSE(with_onsets([](int i) { return i * 120; }).triplets);
  CHECK(with_onsets([](int i) { return i * 160; }).triplets);
  CHECK(with_onsets([](int i) { return i * 240 + i % 9 - 4; }).kind ==
        Quantization::Kind::dithered);
  CHECK(with_onsets([](int i) { return i * 77; }).kind == Quantization::Kind::none);
}

TEST_CASE("copies are found through a new division, a transposition and a cut") {
  const Score song = melody::synthetic_song(1).score;
  Score finer = song;
  finer.ppq *= 2;
  for (Note& each : finer.notes) each.start = Ticks(2 * each.start.count + 77);
  const Score excerpt = slice(transpose(song, 3), Ticks(9600), Ticks(28800));
  Score other;
  for (int i = 0; i < 200; ++i) other.notes.push_back(note(i * 99, i * 99 + 9, 40 + i * i % 37));
  const Fingerprint pieces[] = {{},
                                fingerprint_of(song),
                                fingerprint_of(other),
                                fingerprint_of(excerpt),
                                fingerprint_of(finer),
                                fingerprint_of({})};
  const Copies copies = find_copies(pieces);
  CHECK(copies.exact == std::vector<std::size_t>{0, 1, 2, 3, 1, 5});
  CHECK(copies.near == std::vector<std::size_t>{0, 1, 2, 1, 1, 5});
}

TEST_CASE("the synthesiser is in tune, bends, falls silent and never clips") {
  Score score{.notes = {note(0, 960, 69)}};
  const std::vector<float> plain = left_channel(score);
  CHECK(plain.size() == 3 * 8000);
  CHECK(strength_at(plain, 440) > 5 * strength_at(plain, 446));
  CHECK(std::abs(plain.back()) < 1e-4);
  score.controls = {{.kind = Control::Kind::bend, .value = -8192}};
  CHECK(strength_at(left_channel(score), 392) > 5 * strength_at(plain, 392));

  score.notes.assign(200, note(0, 10, 40, 127));
  for (const float sample : left_channel(score)) REQUIRE(std::abs(sample) < 1);
  score.notes[0].end = latest_tick;
  CHECK(test::fails_with("hours", [&] { left_channel(score); }));
}
