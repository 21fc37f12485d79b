#include <neuma/base/bytes.h>
#include <neuma/base/random.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/file.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/midi/key.h>
#include <neuma/midi/quantization.h>
#include <neuma/midi/roll.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tests/fuzz/targets.h>

#include <cmath>

namespace neuma::fuzz {
namespace {

using namespace midi;
using namespace std::string_view_literals;

/// A hash that ignores the order of the notes, and which end goes with which start on one key.
std::uint64_t hash_of_notes(const Score& score) {
  std::uint64_t sum = 0;
  for (const Note& note : score.notes) {
    const std::uint64_t key =
        mix(std::uint64_t{note.track} << 19 | note.address() << 7 | note.pitch);
    sum += mix(mix(key + note.start.count) + (note.velocity << 8 | note.program));
    sum += mix(key - note.end.count);
  }
  return sum;
}

void write_back(const Score& score) {
  const Score again = parse(encode(score), {.strict = true});
  require(hash_of_notes(again) == hash_of_notes(score), "notes survive writing");
  require(again.tempos == score.tempos && again.time_signatures == score.time_signatures &&
              again.key_signatures == score.key_signatures,
          "tempos and signatures survive writing");
  require(again.end() >= score.end(), "writing keeps the length");
}

void measure(const Score& score) {
  const TempoMap map(score);
  const double seconds = map.seconds(score.end()).count;
  require(seconds >= 0 && map.mean_bpm(score.end()) > 0 && map.main_bpm(score.end()) > 0,
          "time runs forward");
  const PianoRoll roll = piano_roll(score, 8 / (seconds + 1));
  require(roll.frames <= 9 && chroma(roll).size() == 12 * roll.frames, "a roll ends in time");
  const std::optional<KeyEstimate> key = find_key(score);
  require(!key || roll.frames > 0, "only pitched notes have a key");
  require(!key || (key->confidence > 0 && key->confidence <= 1), "confidence is a probability");
  std::size_t notes = 0;
  for (const Part& part : parts_of(score)) notes += part.notes.size();
  require(notes == score.notes.size(), "each note is in one part");
  if (score.ppq < 1000) quantization_of(score);  // It visits every tick of a beat.
  fingerprint_of(score);
}

void listen(const Score& score) {
  const Score start = slice(score, Ticks(0), TempoMap(score).ticks(Seconds(0.5)));
  if (TempoMap(start).seconds(start.end()).count > 1) return;
  synthesise(start, lowest_rate, [](std::span<const float> block) {
    bool within = true;
    for (const float sample : block) within &= std::abs(sample) <= 1;
    require(within, "sound stays within full scale");
  });
}

void use_midi(std::string_view bytes) {
  const Score score = parse(bytes);
  require(succeeds([&] { parse(bytes, {.strict = true}); }) == score.repairs.empty(),
          "strict reading refuses just the files that need repair");
  surely([&] {
    for (const Note& note : score.notes) {
      require(note.start <= note.end && note.track < score.tracks.size(), "a note is in a track");
    }
    for (const Repair& repair : score.repairs) describe(repair);
    write_back(score);
    measure(score);
    const Ticks third(score.end().count / 3);
    write_back(slice(apply_sustain(score), third, third + third));
    // Sound takes a hundred times as long as all else.
    if (hash(bytes) % 64 == 0) listen(score);
  });
}

Score random_score(std::uint64_t seed, int tracks) {
  Random random(seed);
  Score score{.format = tracks > 1, .ppq = 96, .tracks = {{"lead"}}};
  score.tempos = {{Ticks(0), 400'000}, {Ticks(200), 650'000}};
  score.time_signatures = {{Ticks(0), 6, 8}};
  score.key_signatures = {{Ticks(0), -3, true}};
  score.texts = {{Ticks(5), Text::Kind::lyric, "la"}};
  score.controls = {{Ticks(9), Control::Kind::controller, Control::sustain, 127},
                    {Ticks(20), Control::Kind::bend, 0, -300},
                    {Ticks(150), Control::Kind::controller, Control::sustain, 0}};
  score.exclusives = {{Ticks(0), "\x7E\x7F\x09\x03"}, {Ticks(90), gs_drums_message(1, true)}};
  for (int i = 0; i < 14; ++i) {
    Note& note = score.notes.emplace_back();
    note.start = Ticks(24 * i);
    note.end = note.start + Ticks(random.below(200));
    note.pitch = 48 + random.below(24);
    note.track = random.below(tracks);
    note.channel = note.track == 2 ? drum_channel : note.track;
    note.program = 8 * seed;
    note.port = note.track / 2;
  }
  return score;
}

Inputs midi_samples() {
  Inputs samples = {encode(random_score(1, 1)), encode(random_score(2, 3))};
  const std::string plain = samples.back();
  samples.push_back(cat("RIFF\0\0\0\0RMIDdata\0\0\0\0"sv, plain));
  samples.push_back(std::string(plain).replace(9, 1, "\2"));         // Format 2.
  samples.push_back(std::string(plain).replace(12, 2, "\xE3\x28"));  // SMPTE time.
  return samples;
}

}  // namespace

const Target midi_target = {
    "midi", use_midi, midi_samples,
    "MThd\0\0\0\6|MTrk\0\0\0\4|\0\xFF\x2F\0|\0\xFF\x51\3|\0\xFF\x58\4|\0\xFF\x59\2|\0\xFF\3\1|"
    "\0\xF0\1\xF7|\xFF\xFF\xFF\x7F|\0\x90\x3C\x40|\0\xB0\x40\x7F|\0\xC0\1|\0\xE0\0\0|"
    "\0\xFF\x21\1\1|\0\xB0\x7B\0|\0\xB0\x42\x7F|\0\xB0\0\x78"sv};

}  // namespace neuma::fuzz
