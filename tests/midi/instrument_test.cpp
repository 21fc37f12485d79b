// Files are spelled out in bytes, so that the writer cannot make up for the reader.
#include <neuma/base/bytes.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/instrument.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::midi;

namespace {

/// Each track is pairs of hexadecimal digits. A beat has 96 ticks.
Score score_of(std::initializer_list<std::string> tracks) {
  std::string file = "MThd";
  for (const int number : {0, 6, 1, static_cast<int>(tracks.size()), 96})
    append_unsigned(file, number, 2, Endian::big);
  for (const std::string& track : tracks) {
    const std::vector<std::string> digits = split(track + "00 FF 2F 00", ' ');
    file += "MTrk";
    append_unsigned(file, digits.size(), 4, Endian::big);
    for (const std::string& pair : digits) file += static_cast<char>(std::stoi(pair, nullptr, 16));
  }
  return parse(file, {.strict = true});
}

const std::string gm_on = "00 F0 05 7E 7F 09 01 F7 ", gm2_on = "00 F0 05 7E 7F 09 03 F7 ",
                  gs_reset = "00 F0 0A 41 10 42 12 40 00 7F 00 41 F7 ",
                  xg_on = "00 F0 08 43 10 4C 00 00 7E 00 F7 ",
                  gs_drums_on_1 = "00 F0 0A 41 10 42 12 40 11 15 02 18 F7 ",
                  gs_no_drums_on_10 = "00 F0 0A 41 10 42 12 40 10 15 00 1B F7 ";
const std::string rest_16 = "10 FF 01 00 ", port_2 = "00 FF 21 01 01 ";
// A note of 16 ticks on channel 1 or 10: middle C, or the key of the kick drum.
const std::string c_on_1 = "00 90 3C 40 10 3C 00 ", c_on_10 = "00 99 3C 40 10 3C 00 ",
                  kick_on_1 = "00 90 24 40 10 24 00 ", kick_on_10 = "00 99 24 40 10 24 00 ";

std::string kinds_of(const Score& score) {
  std::string kinds;
  for (const Note& note : score.notes) kinds += note.is_drum() ? 'd' : 'p';
  return kinds;
}

/// A letter for each note, which must outlast writing, and slicing at any note.
std::string kinds(std::initializer_list<std::string> tracks) {
  const Score score = score_of(tracks), copy = parse(encode(score));
  CHECK(copy.notes == score.notes);
  CHECK(copy.exclusives == score.exclusives);
  for (const Note& note : score.notes) {
    const Score rest = slice(score, note.start, latest_tick);
    CHECK(parse(encode(rest)).notes == rest.notes);
  }
  return kinds_of(score);
}

std::string ends_of(const Score& score) {
  std::vector<std::string> ends;
  for (const Note& note : score.notes) ends.push_back(cat(note.end.count));
  return join(ends, " ");
}

/// With the pedals, in a piece that goes on for 96 ticks more.
std::string ends(const std::string& first, const std::string& second = "") {
  const Score score = score_of({first + "60 FF 01 00 ", second});
  CHECK(ends_of(apply_sustain(parse(encode(score)))) == ends_of(apply_sustain(score)));
  CHECK(ends_of(parse(encode(apply_sustain(score)))) == ends_of(apply_sustain(score)));
  return ends_of(apply_sustain(score));
}

double detuning_at_end(const Score& score, int address) {
  Instruments instruments(score);
  instruments.advance(latest_tick);
  return instruments.detuning(address);
}

/// With the bend fully down. It must be the same in a written slice that starts after all of it.
double detuning(const std::string& first, const std::string& second = "", int channel = 0) {
  const Score score = score_of({first + cat("00 E", channel, " 00 00 "), second});
  const Score rest = parse(encode(slice(score, score.end() + Ticks(1), latest_tick)));
  CHECK(detuning_at_end(rest, channel) == detuning_at_end(score, channel));
  return detuning_at_end(score, channel);
}

/// The left side of the sound, at 8000 Hz.
std::vector<float> sound_of(const Score& score) {
  std::vector<float> samples;
  synthesise(score, 8000, [&](std::span<const float> block) {
    for (std::size_t i = 0; i < block.size(); i += 2) samples.push_back(block[i]);
  });
  return samples;
}

}  // namespace

TEST_CASE("GS messages move the drums, until a reset") {
  CHECK(kinds({c_on_1 + c_on_10}) == "pd");
  CHECK(kinds({gs_reset + gs_drums_on_1 + gs_no_drums_on_10, c_on_1 + c_on_10}) == "dp");
  CHECK(kinds({c_on_1 + gs_drums_on_1 + c_on_1}) == "pd");
  for (const std::string& reset : {gm_on, gm2_on, gs_reset, xg_on})
    CHECK(kinds({gs_drums_on_1 + gs_no_drums_on_10 + c_on_1 + reset + c_on_1 + c_on_10}) == "dpd");
  // The drums' part is told to listen to channel 1.
  CHECK(kinds({"00 F0 0A 41 10 42 12 40 10 02 00 2E F7 " + c_on_1}) == "d");
  // In two packets, and escaped.
  CHECK(kinds({"00 F0 04 41 10 42 12 00 F7 06 40 11 15 02 18 F7 " + c_on_1}) == "d");
  CHECK(kinds({"00 F7 0B F0 41 10 42 12 40 11 15 02 18 F7 " + c_on_1}) == "d");
}

TEST_CASE("XG's and GM2's banks move the drums from the next program change") {
  CHECK(kinds({xg_on + "00 C0 00 00 B0 00 7F " + c_on_1 + "00 C0 00 " + c_on_1 +
               "00 B0 00 00 00 C0 00 " + c_on_1}) == "pdp");
  CHECK(kinds_of(score_of({xg_on + "00 B0 00 7F " + c_on_1})) == "p");
  CHECK(kinds_of(parse(encode(score_of({xg_on + "00 B0 00 7F " + c_on_1})))) == "p");
  CHECK(kinds({xg_on + "00 B0 00 7E 00 C0 00 00 B9 00 00 00 C9 00 " + c_on_1 + c_on_10}) == "dp");
  CHECK(kinds({xg_on + "00 F0 08 43 10 4C 08 00 07 02 F7 00 F0 08 43 10 4C 08 09 07 00 F7 " +
               c_on_1 + c_on_10}) == "dp");
  CHECK(kinds({gm2_on + "00 B0 00 78 00 C0 00 00 B9 00 79 00 C9 00 " + c_on_1 + c_on_10}) == "dp");
}

TEST_CASE("drums are found whatever the order of a tick's messages, and whichever reset came") {
  const std::string xg_drums_on_1 = "00 F0 08 43 10 4C 08 00 07 02 F7 ",
                    bank_0 = "00 B0 00 00 00 C0 00 ", bank_120 = "00 B0 00 78 00 C0 00 ",
                    bank_127 = "00 B0 00 7F 00 C0 00 ";
  CHECK(kinds({gs_drums_on_1 + c_on_1, gs_reset}) == "d");
  CHECK(kinds({gs_drums_on_1 + gs_reset + c_on_1}) == "p");
  CHECK(kinds({xg_on + bank_0 + xg_drums_on_1 + c_on_1 + bank_0 + c_on_1}) == "dp");
  CHECK(kinds({xg_drums_on_1 + rest_16 + bank_127 + c_on_1}) == "d");
  CHECK(kinds({xg_on + gs_reset + bank_127 + kick_on_1}) == "d");
  // XG's message for a part's bank.
  CHECK(kinds({xg_on + "00 F0 0A 43 10 4C 08 00 01 7F 00 00 F7 " + c_on_1}) == "d");
  for (const std::string& reset : {std::string(), gm_on, gs_reset, xg_on}) {
    CHECK(kinds({reset + bank_120 + c_on_1 + bank_0 + c_on_1}) == "dp");
    // GS's drums' part listens to channel 1, where its kits are in bank 0.
    CHECK(kinds({reset + "00 F0 0A 41 10 42 12 40 10 02 00 2E F7 " + rest_16 + bank_0 + c_on_1}) ==
          "d");
  }
}

TEST_CASE("banks that mean something else move no drums") {
  // The MT-32's sounds.
  for (const std::string& reset : {std::string(), gm_on, gs_reset, xg_on + gs_reset})
    CHECK(kinds({reset + "00 B0 00 7F 00 C0 30 " + c_on_1}) == "p");
  CHECK(kinds({gs_reset + "00 B0 00 7F 00 C0 00 " + kick_on_1}) == "p");
  // A GS kit, in a file for any instrument.
  CHECK(kinds({gm_on + gs_reset + xg_on + "00 B9 00 00 00 C9 20 " + c_on_10}) == "d");
  CHECK(kinds({xg_on + "00 B9 00 00 00 C9 00 " + kick_on_10}) == "d");
  // Without a reset, the notes decide.
  CHECK(kinds({"00 B0 00 7F 00 C0 00 " + kick_on_1}) == "d");
}

TEST_CASE("the writer declares drums that were moved by hand") {
  const Score score{
      .notes = {{.end = Ticks(9), .channel = 9},
                {.end = Ticks(9), .channel = 10, .kind = Note::Kind::drum},
                {.start = Ticks(9), .end = Ticks(18), .channel = 9, .kind = Note::Kind::pitched}}};
  const std::string file = encode(score);
  CHECK(kinds_of(parse(file)) == "ddp");
  CHECK(parts_of(score).size() == 3);
  CHECK(file.find("\xF0\x0A\x41\x10\x42\x12\x40\x1A\x15\x02\x0F\xF7") != std::string::npos);
  CHECK(transpose(score, 1).notes[1].pitch == 60);
  CHECK(transpose(score, 1).notes[2].pitch == 61);
}

TEST_CASE("ports share nothing") {
  const std::string out_a = "00 FF 09 01 41 ", out_b = "00 FF 09 01 42 ", pedal = "00 B0 40 7F ";
  CHECK(ends(pedal + c_on_1, port_2 + c_on_1) == "112 16");
  CHECK(ends(out_a + pedal + c_on_1, out_b + c_on_1) == "112 16");
  CHECK(ends(out_b + pedal, out_b + c_on_1) == "96");
  CHECK(ends(pedal + port_2, port_2 + c_on_1) == "96");
  CHECK(kinds({gs_drums_on_1 + c_on_1, port_2 + c_on_1}) == "dp");
  CHECK(kinds({gs_drums_on_1 + c_on_1 + port_2 + c_on_1}) == "dp");
  CHECK(score_of({"00 C0 49 ", port_2 + c_on_1}).notes[0].program == 0);
  CHECK(parse(encode(score_of({out_a, out_b + c_on_1}))).tracks[1].device == "B");
}

TEST_CASE("controllers and resets end and hold notes") {
  const std::string held = "00 B0 40 7F " + c_on_1 + rest_16, d_on_1 = "00 90 3E 40 10 3E 00 ";
  CHECK(ends(held + "00 B0 79 00 " + d_on_1) == "32 48");
  CHECK(ends(held + gm_on + d_on_1) == "32 48");
  CHECK(ends(held + "00 B0 78 00 " + d_on_1) == "32 144");
  for (const std::string controller : {"7B", "7C", "7D", "7E", "7F"}) {
    const std::string notes_off = "10 B0 " + controller + " 00 ";
    CHECK(ends(held + notes_off) == "144");
    CHECK(ends("00 90 3C 40 " + notes_off + rest_16 + c_on_1) == "16 48");
    CHECK(ends("00 90 3C 40 40 3C 00 ", notes_off) == "16");
    CHECK(ends("00 90 3C 40 40 3C 00 ", port_2 + notes_off) == "64");
  }
  // The sostenuto holds only the keys that it finds down, to the very message.
  CHECK(ends("00 90 3C 40 00 B0 42 7F 10 80 3C 00 " + d_on_1 + "10 B0 42 00 ") == "48 32");
  CHECK(ends("00 B0 42 7F " + c_on_1 + "10 B0 42 00 ") == "16");
}

TEST_CASE("a reset within the music takes the programs away") {
  CHECK(score_of({"00 C0 49 " + rest_16 + gm_on + c_on_1}).notes[0].program == 73);
  Score score = score_of({"00 C0 49 " + c_on_1 + gm_on + c_on_1});
  CHECK(score.notes[1].program == 0);
  score.notes[1].program = 73;
  CHECK(parse(encode(score)).notes == score.notes);
}

TEST_CASE("registered parameters set the bend's range and the tuning") {
  const std::string range = "01 B0 65 00 00 64 00 ", null = "01 B0 65 7F 00 64 7F ";
  CHECK(detuning("") == -2);
  CHECK(detuning("00 B0 06 0C ") == -2);
  CHECK(detuning(range + "00 06 0C " + null + "01 06 01 ") == -12);
  CHECK(detuning(range + "00 06 0C 00 26 32 ") == -12.5);
  CHECK(detuning(range + "00 06 01 00 26 63 00 60 00 ") == -2);
  CHECK(detuning(range + "00 06 0C 01 63 01 00 62 08 01 06 40 ") == -12);
  CHECK(detuning(range + "00 06 0C 01 79 00 01 06 03 ") == -12);
  CHECK(detuning(range + "00 06 0C " + rest_16 + gs_reset) == -2);
  CHECK(detuning(rest_16 + "00 B0 06 07 ", range) == -7);
  CHECK(detuning("00 B0 65 00 00 64 02 00 06 45 01 64 01 00 06 60 ") == -2 + 5 + 0.5);

  Score score{.controls = tuning_controls(-3.25, {})};
  for (const Control& control : bend_range_controls(7.5, {})) score.controls.push_back(control);
  score.controls.push_back({.kind = Control::Kind::bend, .value = -8192});
  CHECK(detuning_at_end(score, 0) == -10.75);
}

TEST_CASE("an MPE zone has a range of 48, and follows its first channel") {
  const std::string zone = "00 B0 65 00 00 64 06 00 06 03 ";
  CHECK(detuning(zone) == -2);
  CHECK(detuning(zone, "", 3) == -48);
  CHECK(detuning(zone, "", 4) == -2);
  CHECK(detuning(zone + "00 E0 00 00 00 B1 65 00 00 64 00 00 06 18 ", "", 3) == -26);
  CHECK(ends(zone + "00 40 7F 00 92 3C 40 10 3C 00 00 94 3C 40 10 3C 00 ") == "128 32");
}

TEST_CASE("the synthesiser follows tuning, ports and all sound off") {
  const std::vector<float> c = sound_of(score_of({c_on_1}));
  CHECK(sound_of(score_of({"00 B0 07 00 ", port_2 + c_on_1})) == c);
  const auto crossings = [](const std::vector<float>& samples) {
    double count = 0;
    for (std::size_t i = 1; i < 2000; ++i) count += samples[i - 1] < 0 && samples[i] >= 0 ? 1 : 0;
    return count;
  };
  const std::string flute = "00 C0 49 00 90 45 40 60 45 00 ";
  const std::vector<float> higher = sound_of(score_of({"00 B0 65 00 00 64 02 00 06 4C " + flute}));
  CHECK(crossings(higher) == doctest::Approx(880 / 4.0).epsilon(0.02));

  const auto late_peak = [](const std::string& track) {
    const std::vector<float> samples = sound_of(score_of({track}));
    return test::largest_difference(std::span(samples).subspan(4000, 400), std::vector<float>(400));
  };
  const std::string crash = "00 99 31 7F 01 31 00 ";
  CHECK(late_peak(crash + "01 B9 78 00 ") < late_peak(crash) / 10);
}
