// Fits the key finder for audio on music that it renders itself, scores it on a fifth that is held
// out, and prints the table that audio/key_weights.cpp holds.
//
//     examples/audio_key songs pop909 tunes chorales
//
// A folder's keys.tsv gives the keys of its MIDI files. Without one, they are model-labelled.
// Scales and cadences are always added, and with no folder they are all there is.
#include <neuma/audio/key.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/table.h>
#include <neuma/base/threads.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/key.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <numeric>

using namespace neuma;

namespace {

constexpr int rate = 11025;
constexpr double excerpt_seconds = 24;
using Sound = std::vector<float>;

/// A piece without a label gets one from its notes, if it stays in one key and two of three
/// witnesses agree on the tonic. The key finder alone would force a blues onto a major scale.
std::optional<midi::Key> key_by_vote(const midi::Score& score) {
  const std::optional<midi::KeyEstimate> found = midi::find_key(score);
  if (!found || found->changes > 0) return std::nullopt;
  std::vector<int> bass(score.notes_end().count / score.ppq + 1, midi::pitch_count);  // By beat.
  std::array<double, 12> beats{}, in_bass{};
  for (const midi::Note& note : midi::pitched_notes(score)) {
    beats[note.pitch % 12] += score.beats(note.duration());
    for (auto beat = (note.start.count + score.ppq / 4) / score.ppq;
         beat * score.ppq + score.ppq / 8 < note.end.count; ++beat)
      bass[beat] = std::min<int>(bass[beat], note.pitch);
  }
  std::erase(bass, midi::pitch_count);
  if (bass.size() < 16) return std::nullopt;
  for (const int pitch : bass) ++in_bass[pitch % 12];
  const auto commonest = static_cast<int>(std::ranges::max_element(in_bass) - in_bass.begin());
  const int last = bass.back() % 12, tonic = last == commonest ? last : found->key.tonic;
  if (tonic != last && tonic != commonest) return std::nullopt;
  const auto at = [&](int step) { return beats[(tonic + step) % 12]; };
  return midi::Key{tonic, at(3) + at(8) / 2 > at(4) + at(9) / 4};
}

double rms_of(const Sound& x) {
  return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 1e-12) / (x.size() + 1));
}

/// Soft clipping, which keeps the level. It adds the sums and differences of all partials.
void distort(Sound& x, double drive) {
  const double level = rms_of(x);
  for (float& v : x)
    v = static_cast<float>(v / std::sqrt(1 + drive * drive * v * v / level / level));
  const double gain = level / rms_of(x);
  for (float& v : x) v = static_cast<float>(v * gain);
}

/// Multiplies what lies under `hertz` by `gain`.
void shelve(Sound& x, double hertz, double gain) {
  const double step = 1 - math::exp(-2 * math::pi * hertz / rate);
  double low = 0;
  for (float& v : x) {
    low += step * (v - low);
    v = static_cast<float>(v + (gain - 1) * low);
  }
}

/// A buzz whose pitch wanders, as a voice's does between its notes.
void add_voice(Sound& x, double level, Random& random) {
  double phase = 0, hertz = 200, aim = 200, gain = 0, low = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (i % (rate / 4) == 0) {
      aim = random.uniform(130, 380);
      gain = level * std::max(random.uniform(-0.5, 1), 0.0);
    }
    hertz += (aim - hertz) * 12 / rate;
    phase += hertz / rate - std::floor(phase);
    low += (4 * phase - 2 - low) / 2;
    x[i] += static_cast<float>(gain * low);
  }
}

/// The piece as heavy rock: a distorted guitar plays power chords on the bass line, and drowns the
/// rest. Distortion gives each of them a major third, which says nothing about the key.
void add_power_chords(midi::Score& score, Random& random) {
  const std::vector<midi::Part> parts = midi::parts_of(score);
  const midi::Part* bass = nullptr;
  double lowest = midi::pitch_count;
  for (const midi::Part& part : parts) {
    double mean = 0;
    for (const midi::Note& note : part.notes) mean += 1.0 * note.pitch / part.notes.size();
    if (part.is_drum() || part.notes.size() < 12 || mean >= lowest) continue;
    lowest = mean;
    bass = &part;
  }
  if (bass == nullptr) return;
  const double rest = random.uniform(0.35, 0.9);
  for (midi::Note& note : score.notes) {
    if (!note.is_drum() && !bass->has(note))
      note.velocity = static_cast<std::uint8_t>(1 + rest * note.velocity);
  }
  const bool has_fifth = random.below(4) > 0;
  for (midi::Note note : bass->notes) {
    const int root = 38 + (note.pitch + 10) % 12;
    note.program = 30;
    note.track = static_cast<std::uint16_t>(score.tracks.size());
    for (const int step : {0, has_fifth ? 7 : 12}) {
      note.pitch = static_cast<std::uint8_t>(root + step);
      score.notes.push_back(note);
    }
  }
  score.tracks.emplace_back();
}

/// The score as a band might have recorded it: out of tune, mixed anyhow, distorted and noisy.
Sound record(midi::Score score, bool is_heavy, Random& random) {
  if (is_heavy) add_power_chords(score, random);
  const auto spread = [&](double octaves) {
    return math::pow(2, random.uniform(-octaves, octaves));
  };
  const auto detuned = static_cast<int>(rate * spread(0.4 / 12));
  std::vector<std::vector<midi::Note>> stems(2);  // Drums, the band, and each distorted guitar.
  for (midi::Part& part : midi::parts_of(score)) {
    const double gain = spread(0.4);
    for (midi::Note& note : part.notes)
      note.velocity = static_cast<std::uint8_t>(std::clamp(0.8 * gain * note.velocity, 1.0, 127.0));
    const int program = part.notes[0].program;
    auto& stem = part.is_drum()                   ? stems[0]
                 : program == 29 || program == 30 ? stems.emplace_back()
                                                  : stems[1];
    stem.insert(stem.end(), part.notes.begin(), part.notes.end());
  }
  Sound mix;
  for (std::size_t n = 0; n < stems.size(); ++n) {
    if (stems[n].empty()) continue;
    score.notes = stems[n];
    Sound stem;
    midi::synthesise(score, detuned, [&](std::span<const float> stereo) {
      for (std::size_t i = 0; i < stereo.size(); i += 2) stem.push_back(stereo[i] + stereo[i + 1]);
    });
    if (n >= 2) distort(stem, 6 * spread(1.5));
    const auto gain = static_cast<float>(n == 0 ? 2 * spread(1.5) : 1);
    mix.resize(std::max(mix.size(), stem.size()));
    for (std::size_t i = 0; i < stem.size(); ++i) mix[i] += gain * stem[i];
  }
  if (!is_heavy && random.below(4) == 0) return mix;
  if (random.below(3) == 0) distort(mix, spread(1.5));
  const double level = rms_of(mix) * (is_heavy ? 0.8 : 0.3) * spread(is_heavy ? 1 : 1.5);
  if (!is_heavy) add_voice(mix, 2 * level, random);
  Sound noise(mix.size());
  for (float& v : noise) v = static_cast<float>(random.uniform(-level, level));
  shelve(noise, 300, 4 * spread(1));
  for (std::size_t i = 0; i < mix.size(); ++i) mix[i] += noise[i];
  shelve(mix, 150, spread(2.5));
  shelve(mix, 1000, spread(1.5));
  return mix;
}

/// A stretch from the piece's start, its end or anywhere between. Only an end dies away.
Sound excerpt_of(const midi::Score& score, bool is_heavy, Random& random) {
  const midi::TempoMap map(score);
  const double spare = map.seconds(score.notes_end()).count - excerpt_seconds;
  const double from = std::max(spare, 0.0) * std::clamp(random.uniform(-0.2, 1.3), 0.0, 1.0);
  Sound sound = record(midi::slice(score, map.ticks(midi::Seconds(from)),
                                   map.ticks(midi::Seconds(from + excerpt_seconds))),
                       is_heavy, random);
  if (from < spare)
    sound.resize(std::min<std::size_t>(sound.size(), 0.97 * excerpt_seconds * rate));
  return sound;
}

struct Example {
  std::string source;
  std::optional<audio::KeyCues> cues;
  midi::Key key;
  double weight;
  bool is_held_out;
};
using Examples = std::vector<Example>;

std::optional<audio::KeyCues> cues_of(const Sound& sound) {
  audio::KeyFinder finder(rate);
  finder.push(sound);
  finder.finish();
  return finder.cues();
}

/// A scale, up or up and down, or the chords I IV V I, in any key and on any instrument.
Example exercise(std::size_t number) {
  Random random(number, 1);
  const midi::Key key{static_cast<int>(random.below(12)), number % 2 == 1};
  const std::vector<int> lines[] = {
      {0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3, 4, 5, 6, 7, 6, 5, 4, 3, 2, 1, 0}, {0, 3, 4, 0}};
  const std::size_t form = random.below(3), octave = 4 + random.below(2);
  const bool has_leading_note = key.minor && random.below(3) > 0;
  const auto program = static_cast<std::uint8_t>(random.below(88));
  const midi::Ticks length(form == 2 ? 960 : 480);
  midi::Score score;
  midi::Ticks time(0);
  for (const int root : lines[form]) {
    for (int degree = root; degree <= root + (form == 2 ? 4 : 0); degree += 2) {
      const auto pitch = static_cast<std::uint8_t>(12 * octave + key.pitch_of(degree) +
                                                   (has_leading_note && degree == 6 ? 1 : 0));
      score.notes.push_back({time, time + length, pitch, 90, 0, program});
    }
    time = time + length;
  }
  score.tracks.resize(1);
  return {"synthetic scales and cadences", cues_of(record(score, false, random)), key, 0.5,
          number % 5 == 0};
}

/// Most heavy rock is in a minor key, so more of the minor songs get a heavy version.
Examples examples_of(const std::string& source, const std::string& path,
                     std::optional<midi::Key> label, std::size_t number) try {
  const midi::Score score = midi::read(path);
  const std::optional<midi::Key> key = label ? label : key_by_vote(score);
  if (!key) return {};
  Random random(number);
  const bool is_band = std::ranges::any_of(score.notes, &midi::Note::is_drum);
  const bool is_held_out = number / 10 % 5 == 0;  // Versions of a song lie side by side.
  Examples examples = {
      {source, cues_of(excerpt_of(score, false, random)), *key, is_band ? 1 : 0.4, is_held_out}};
  if (is_band && random.uniform() < (key->minor ? 0.6 : 0.07)) {
    examples.push_back({source + ", as heavy rock", cues_of(excerpt_of(score, true, random)), *key,
                        1, is_held_out});
  }
  return examples;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", printable(error.what()).c_str());
  return {};
}

void load(const std::string& folder, Examples& examples) {
  std::vector<std::string> paths;
  std::vector<std::optional<midi::Key>> keys;
  if (const std::string path = join_path(folder, "keys.tsv"); exists(path)) {
    const Table table = Table::read(path);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      paths.push_back(join_path(folder, table.text(row, table.column("file"))));
      keys.push_back(midi::parse_key(table.text(row, table.column("key"))));
    }
  } else {
    paths = find_files(folder, midi::file_endings).paths;
    keys.resize(paths.size());
  }
  std::vector<Examples> found(paths.size());
  parallel_job(paths.size(),
               [&](std::size_t i) { found[i] = examples_of(folder, paths[i], keys[i], i); });
  const std::size_t before = examples.size();
  for (const Examples& some : found) examples.insert(examples.end(), some.begin(), some.end());
  if (examples.size() == before) fail(folder, ": no piece has a key");
}

/// Softmax regression, by stochastic gradient descent with weight decay.
audio::KeyWeights fit(const Examples& examples, bool on_all) {
  constexpr int epochs = 30;
  constexpr double weight_decay = 2e-4, first_rate = 0.3;
  audio::KeyWeights weights{};
  Random random(1);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    for (const std::size_t index : random.permutation(examples.size())) {
      const Example& example = examples[index];
      if (!example.cues || (example.is_held_out && !on_all)) continue;
      const double step = example.weight * first_rate * (epochs - epoch) / epochs;
      std::array<double, 24> error = audio::key_probabilities(*example.cues, weights);
      error[example.key.index()] -= 1;
      for (int key = 0; key < 24; ++key) {
        const audio::KeyCues x = audio::from_tonic(*example.cues, key % 12);
        audio::KeyCues& w = weights[key / 12];
        for (std::size_t i = 0; i < x.size(); ++i)
          w[i] -= step * (error[key] * x[i] + weight_decay / 12 * w[i]);
      }
    }
  }
  return weights;
}

void score_held_out(const Examples& examples) {
  struct Tally {
    double all, right, confidence;
  };
  std::map<std::string, Tally> tallies;
  const audio::KeyWeights weights = fit(examples, false);
  for (const Example& example : examples) {
    if (!example.is_held_out) continue;
    Tally& tally = tallies[example.source];
    ++tally.all;
    if (!example.cues) continue;
    const auto chances = audio::key_probabilities(*example.cues, weights);
    const double* best = std::max_element(chances.data(), chances.data() + chances.size());
    tally.right += best - chances.data() == example.key.index();
    tally.confidence += *best;
  }
  for (const auto& [source, tally] : tallies) {
    std::printf("%s: %.0f of %.0f right (%.3f), confidence %.3f\n", printable(source).c_str(),
                tally.right, tally.all, tally.right / tally.all, tally.confidence / tally.all);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Examples examples;
  for (std::size_t number = 0; number < 200; ++number) examples.push_back(exercise(number));
  for (int n = 1; n < argc; ++n) load(argv[n], examples);
  std::printf("%zu rendered excerpts\n", examples.size());
  score_held_out(examples);
  for (const audio::KeyCues& mode : fit(examples, true)) {
    for (std::size_t i = 0; i < mode.size(); ++i)
      std::printf("%s%6.2f,", i % 12 == 0 ? "\n " : "", mode[i]);
    std::puts("");
  }
} catch (const Error& error) {
  std::fprintf(stderr, "audio_key: %s\n", printable(error.what()).c_str());
  return 1;
}
