#include <neuma/base/random.h>
#include <neuma/midi/file.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::midi;

namespace {

/// The bytes that pairs of hexadecimal digits spell.
std::string hex(std::string_view digits) {
  std::string bytes;
  for (const std::string& pair : split(digits, ' '))
    bytes += static_cast<char>(std::stoi(pair, nullptr, 16));
  return bytes;
}

std::string header(int format, int tracks, int division = 96) {
  std::string bytes = "MThd" + hex("00 00 00 06");
  for (const int number : {format, tracks, division})
    append_unsigned(bytes, number, 2, Endian::big);
  return bytes;
}

std::string chunk(std::string type, const std::string& body, int length_error = 0) {
  append_unsigned(type, body.size() + length_error, 4, Endian::big);
  return type + body;
}

std::string track(std::string_view events, int length_error = 0) {
  return chunk("MTrk", hex(events) + hex("00 FF 2F 00"), length_error);
}

constexpr const char* middle_c = "00 90 3C 40 60 80 3C 00";

/// "pitch:start-end ..." and then the names of the repairs.
std::string summary(const std::string& file) {
  const Score score = parse(file);
  std::vector<std::string> words;
  for (const Note& note : score.notes) {
    words.push_back(cat(int{note.pitch}, ':', note.start.count, '-', note.end.count));
  }
  for (const Repair& repair : score.repairs) words.emplace_back(name_of(repair.fault));
  if (!score.repairs.empty()) {
    CHECK(test::fails_with(problem_of(score.repairs[0].fault),
                           [&] { parse(file, {.strict = true}); }));
  }
  return join(words, " ");
}

std::string summary_of_track(std::string_view events) {
  return summary(header(0, 1) + track(events));
}

}  // namespace

TEST_CASE("notes pair first in, first out, and odd pairs are kept") {
  CHECK(summary_of_track("00 90 3C 40 0A 3C 40 0A 3C 00 0A 3C 00") == "60:0-20 60:10-30");
  CHECK(summary_of_track("00 80 3C 00 05 90 3C 40 00 3C 00") == "60:5-5");
  CHECK(summary_of_track("00 90 3C 40 00 3C 40 10 81 3C 00") == "60:0-16 60:0-16 no-note-off");
}

TEST_CASE("faults within a track are repaired") {
  CHECK(summary_of_track("00 90 3C 40 00 FF 01 00 10 3C 00") == "60:0-16 stale-status");
  CHECK(summary_of_track("00 F0 03 90 FF F7 00 F2 01 02 00 90 3C 40 01 3C 00") ==
        "60:0-1 system-message");
  CHECK(summary_of_track("05 90 BC 40 05 90 3C FF 05 3C 00") == "60:10-15 data-byte");
  CHECK(summary_of_track("80 80 80 80 01 90 3C 40 01 3C 00") == "60:1-2 long-number");
  CHECK(summary_of_track("00 FF 51 01 07 00 FF 51 03 00 00 00") == "short-meta bad-tempo");
  CHECK(summary_of_track("00 FF 59 02 08 00 00 FF 58 02 00 02") == "bad-key bad-time-signature");
  CHECK(summary(header(1, 2) + track("00 3C 40") + track(middle_c)) ==
        "60:0-96 no-status track-length");
  CHECK(summary(header(0, 1) + chunk("MTrk", hex(middle_c))) == "60:0-96 no-end-of-track");
}

TEST_CASE("tracks are found whatever lies around them") {
  const std::string one = track(middle_c);
  CHECK(summary(std::string(128, '\0') + header(0, 1) + one) == "60:0-96 wrapper");
  CHECK(summary(header(0, 1) + chunk("XFIH", one) + one) == "60:0-96");
  CHECK(summary(header(1, 1) + one + one) == "60:0-96 60:0-96 track-count");
  CHECK(summary(header(1, 5) + one) == "60:0-96 track-count");
  CHECK(summary(header(1, 2) + one + "junk" + one) == "60:0-96 60:0-96 skipped-bytes");
  CHECK(summary(header(1, 1) + one + "junk" + one) == "60:0-96 skipped-bytes");
  for (const int error : {-12, -3, 5, 20, 1000}) {
    CHECK(summary(header(1, 2) + track(middle_c, error) + one) == "60:0-96 60:0-96 track-length");
  }
  CHECK(parse(header(1, 1) + one + track("00 FF 03 01 20")).tracks.size() == 1);
}

TEST_CASE("what is not MIDI is refused by name") {
  CHECK(test::fails_with("empty", [] { parse(""); }));
  CHECK(test::fails_with("not a MIDI", [] { parse("PK\3\4" + header(0, 1) + track(middle_c)); }));
  CHECK(test::fails_with("cut off", [] { parse("MThd"); }));
  CHECK(test::fails_with("division is 0", [] { parse(header(0, 0, 0)); }));
  CHECK(test::fails_with("SMPTE", [] { parse(header(0, 0, 0xFFFF)); }));
}

TEST_CASE("time follows tempos in any track, format 2 and SMPTE frames") {
  const auto seconds = [](const std::string& file) {
    const Score score = parse(file);
    return TempoMap(score).seconds(score.notes_end()).count;
  };
  const std::string slow = "00 FF 51 03 0F 42 40";
  CHECK(seconds(header(1, 2) + track(middle_c) + track(slow)) == 1);
  CHECK(seconds(header(2, 2) + track(cat(slow, ' ', middle_c)) + track(middle_c)) == 1.5);
  CHECK(seconds(header(1, 2, 0xE728) + track(middle_c) + track("00 FF 51 03 00 42 40")) == 0.096);
  CHECK(seconds(header(0, 1, 0xE304) + track(middle_c)) == doctest::Approx(0.8008));
}

TEST_CASE("a track's own program wins, else its channel's") {
  const Score score =
      parse(header(1, 3) + track(middle_c) + track("00 C0 05") + track(cat("01 C0 07 ", middle_c)));
  CHECK(score.notes[0].program == 5);
  CHECK(score.notes[1].program == 7);
}

TEST_CASE("what is written reads back") {
  Score score = melody::synthetic_song(1).score;
  const Ticks far(std::int64_t{1} << 33);
  score.notes.push_back({.start = far, .end = far, .track = 5});
  score.notes.push_back({.start = far, .end = far + Ticks(9), .track = 5});
  score.tempos.push_back({Ticks(7), 123'456});
  score.time_signatures = {{Ticks(0), 6, 8}};
  score.key_signatures = {{Ticks(3), -4, true}};
  score.texts = {{Ticks(5), Text::Kind::marker, "caf\xE9", 1}};
  score.controls = {{.time = Ticks(1), .kind = Control::Kind::bend, .value = -8192}};
  const Score copy = parse(encode(score), {.strict = true});
  CHECK(copy.notes == score.notes);
  CHECK(copy.tempos == score.tempos);
  CHECK(copy.time_signatures == score.time_signatures);
  CHECK(copy.key_signatures == score.key_signatures);
  CHECK(copy.texts[0] == score.texts[0]);
  CHECK(copy.controls[0] == score.controls[0]);
  CHECK(copy.tracks[0].name == "Melody");

  score.notes[0].pitch = 128;
  CHECK(test::fails_with("from 0 to 127, found 128", [&] { encode(score); }));
}

TEST_CASE("a damaged file is refused, or gives a score that can be written") {
  const std::string whole = header(1, 2) + track("00 FF 51 03 0F 42 40 00 F0 01 F7 00 C0 05") +
                            track("00 90 3C 40 81 00 3E 40 00 E0 00 40 60 80 3C 00");
  Random random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string bytes = whole.substr(0, whole.size() - random.below(trial % 2 == 0 ? 1 : 40));
    for (int i = 0; i < 3; ++i) {
      const std::size_t place = random.below(bytes.size());
      bytes[place] = static_cast<char>(random.bits());
    }
    Score score;
    try {
      score = parse(bytes);
    } catch (const Error&) {
      continue;
    }
    REQUIRE(parse(encode(score), {.strict = true}).notes == score.notes);
  }
}
