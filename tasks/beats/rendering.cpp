#include <neuma/base/math.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/beats/example.h>
#include <neuma/tasks/beats/rendering.h>
#include <neuma/tasks/beats/sounds.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

/// Each instrument, and each drum, is changed in a way of its own.
midi::Sound varied_sound(const midi::Note& note, std::uint64_t seed) {
  Random random(seed, note.is_drum() ? 1000 + note.pitch : note.address());
  midi::Sound sound = midi::sound_of(note);
  const double level = random_factor(1.8, random), decay = random_factor(2, random);
  const double tuning = random_factor(note.is_drum() ? 1.35 : 1.01, random);
  const double brightness = random.uniform(0.9, 1.12);
  double gain = level;
  for (midi::Partial& partial : sound.partials) {
    partial = {partial.hertz * tuning, partial.amplitude * gain * random_factor(1.5, random),
               partial.decay * decay};
    gain *= brightness;
  }
  sound.attack *= random_factor(2.5, random);
  sound.release *= random_factor(2, random);
  sound.noise *= level * random_factor(1.8, random);
  sound.noise_decay *= random_factor(2, random);
  sound.noise_hertz *= random_factor(2, random);
  return sound;
}

/// `drive` is that of an overdriven amplifier.
std::vector<Frame> played(const midi::Score& score, double seconds, float drive,
                          std::uint64_t seed) {
  std::vector<float> samples;
  midi::synthesise(
      score, sample_rate,
      [&](std::span<const float> block) {
        for (std::size_t n = 0; n < block.size(); n += 2) {
          const float x = block[n] + block[n + 1];
          samples.push_back(x / (1 + drive * std::abs(x)));
        }
      },
      [&](const midi::Note& note) { return varied_sound(note, seed); });
  samples.resize(static_cast<std::size_t>(seconds * sample_rate));
  return spectrogram_of(samples);
}

/// Nobody plays on the grid: each part leans ahead or lags, and each note strays.
void humanise(midi::Score& score, Random& random) {
  const midi::TempoMap map(score);
  const double looseness = random.uniform();
  const std::uint64_t seed = random.bits();
  for (midi::Note& note : score.notes) {
    const double lean = Random(seed, note.address()).uniform(-1, 1);
    const double seconds =
        looseness * looseness * (note.is_drum() ? 0.007 : 0.02) * (lean + random.normal());
    const midi::Ticks start = map.ticks(map.seconds(note.start) + midi::Seconds(seconds));
    note.end = std::max(note.end + (start - note.start), start);
    note.start = start;
    const double force = note.velocity * random_factor(1 + 0.25 * looseness, random);
    note.velocity = static_cast<std::uint8_t>(std::clamp(force, 1.0, 127.0));
  }
}

/// Ends the music before its first beat past that second, so that it dies away with no more beats.
void stop_early(midi::Score& score, std::vector<Beat>& beats, double second) {
  const auto next =
      std::ranges::find_if(beats, [&](const Beat& beat) { return beat.time > second; });
  if (next == beats.end()) return;
  const midi::Ticks end = midi::TempoMap(score).ticks(midi::Seconds(next->time));
  const midi::Ticks early(score.ppq / 8);
  std::erase_if(score.notes, [&](const midi::Note& note) { return note.start + early > end; });
  for (midi::Note& note : score.notes) note.end = std::min(note.end, end);
  beats.erase(next, beats.end());
}

/// A time signature as it is tapped: 6/8 has two beats.
struct Metre {
  int beats;
  double beat;  // In quarter notes.

  explicit Metre(const midi::TimeSignature& signature)
      : beats(signature.numerator /
              (signature.numerator % 3 == 0 && signature.numerator > 3 ? 3 : 1)),
        beat(midi::bar_length(signature) / beats) {}
};

/// Whether more notes start on the beat than at any other twelfth of it, and none is long in
/// coming.
bool keeps_to_beat(const midi::Score& score, const Metre& metre, std::size_t beats) {
  std::array<double, 12> onsets{};
  std::vector<bool> sounds(beats);
  for (const midi::Note& note : score.notes) {
    const double start = score.beats(note.start) / metre.beat;
    ++onsets[std::llround(12 * start) % 12];
    const auto last = static_cast<std::size_t>(score.beats(note.end) / metre.beat);
    for (auto n = static_cast<std::size_t>(start); n <= last && n < beats && !note.is_drum(); ++n)
      sounds[n] = true;
  }
  return std::search_n(sounds.begin(), sounds.end(), 5, false) == sounds.end() &&
         onsets[0] > 0.22 * static_cast<double>(score.notes.size()) &&
         onsets[0] > 1.1 * *std::max_element(onsets.begin() + 1, onsets.end());
}

/// A file that is written at half or at twice its tempo shows that by where its snare falls.
bool has_wrong_backbeat(const midi::Score& score, const Metre& metre, double tempo) {
  double all = 0, between = 0, on_third = 0;
  for (const midi::Note& note : score.notes) {
    if (!note.is_drum() || note.pitch < 37 || note.pitch > 40) continue;
    const std::int64_t twelfth = std::llround(12 * score.beats(note.start) / metre.beat);
    ++all;
    between += twelfth % 12 == 6;
    on_third += twelfth % 48 == 24;
  }
  return (tempo < 110 && between > 0.7 * all) || (tempo > 125 && on_third > 0.6 * all);
}

/// `from` is a bar line.
std::vector<float> render_from(const midi::Score& whole, midi::Ticks from, double seconds,
                               Random& random) {
  const midi::TempoMap whole_map(whole);
  const midi::Ticks to = std::min(whole_map.ticks(whole_map.seconds(from) + midi::Seconds(seconds)),
                                  whole.notes_end());
  const midi::TimeSignature signature = whole.time_signature_at(from);
  if (whole.time_signature_at(to - midi::Ticks(1)).time > from) return {};
  midi::Score score = midi::slice(whole, from, to);
  const midi::TempoMap map(score);
  const Metre metre(signature);
  seconds = map.seconds(to - from).count;
  const auto count = static_cast<std::size_t>(std::ceil(score.beats(to - from) / metre.beat));
  const double tempo = 60 * static_cast<double>(count) / seconds;
  if (count < 8 || !(tempo > 50 && tempo < 215) || !keeps_to_beat(score, metre, count) ||
      has_wrong_backbeat(score, metre, tempo))
    return {};

  const bool has_drums = std::ranges::any_of(score.notes, &midi::Note::is_drum);
  score.time_signatures = {{midi::Ticks(0), signature.numerator, signature.denominator}};
  const std::optional<midi::Score> read = midi::in_bars(score);
  const bool has_beat =
      read && std::abs(read->beats(read->notes_end()) - score.beats(score.notes_end())) < 0.01;
  if (!has_beat && !has_drums) return {};
  const bool has_bars =
      has_beat && metre.beats > 1 && read->time_signatures == score.time_signatures;
  std::vector<Beat> beats;
  for (std::size_t n = 0; n < count; ++n) {
    const midi::Ticks time(std::llround(static_cast<double>(n) * metre.beat * score.ppq));
    beats.push_back(
        {map.seconds(time).count, has_bars ? static_cast<int>(n % metre.beats) + 1 : 0});
  }
  // Most files without drums are for the piano, and most such recordings are not.
  if (!has_drums && random.below(3) == 0) {
    const auto strings = static_cast<std::uint8_t>(random.below(2) == 0 ? 40 : 48);
    for (midi::Note& note : score.notes) note.program = strings;
  }
  return render(std::move(score), beats, seconds, random);
}

}  // namespace

std::vector<float> render(midi::Score score, std::vector<Beat> beats, double seconds,
                          Random& random) {
  if (random.below(4) == 0) stop_early(score, beats, seconds - 2);
  humanise(score, random);
  midi::Score drums = score;
  std::erase_if(drums.notes, [](const midi::Note& note) { return !note.is_drum(); });
  std::erase_if(score.notes, [](const midi::Note& note) { return note.is_drum(); });
  const std::uint64_t seed = random.bits();
  if (drums.notes.empty())
    return Example::pack(Example::Kind::rendered, beats, played(score, seconds, 0, seed));
  const auto drive = static_cast<float>(random.below(4) == 0 ? random.uniform(2, 40) : 0);
  return Example::pack(Example::Kind::rendered, beats, played(score, seconds, drive, seed),
                       played(drums, seconds, 0, seed));
}

std::vector<float> render_excerpt(const midi::Score& score, double seconds) {
  const midi::Score sustained = midi::apply_sustain(score);
  const midi::TempoMap map(sustained);
  const double room = std::max(map.seconds(sustained.notes_end()).count - seconds, 0.0);
  Random random(score.notes.size());
  for (int attempt = 0; attempt < 3 && !score.notes.empty(); ++attempt) {
    const midi::Ticks near = map.ticks(midi::Seconds(room * random.uniform(0, 0.9)));
    const midi::TimeSignature signature = score.time_signature_at(near);
    const double bar = midi::bar_length(signature);
    if (!(bar > 0)) continue;
    const double bars = std::floor(score.beats(near - signature.time) / bar);
    const midi::Ticks from = signature.time + midi::Ticks(std::llround(bars * bar * score.ppq));
    std::vector<float> numbers = render_from(sustained, from, seconds, random);
    if (!numbers.empty()) return numbers;
  }
  return {};
}

}  // namespace neuma::beats
