// A drum machine. Both styles draw their sounds from the same ranges, so that only rhythm tells
// them apart: house has a kick on every beat at about 124 a minute, jungle a broken beat at 170.
#include <neuma/audio/wav_writer.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/genre/signal_kernels.h>
#include <neuma/tasks/genre/synthetic.h>

#include <algorithm>

namespace neuma::genre {
namespace {

using Sound = std::vector<float>;

constexpr std::size_t steps = 32;  // Sixteenth notes in a pattern: two bars.

/// A voice that dies away: a sine that falls from `sweep` Hz higher onto its pitch, plus noise.
struct Voice {
  double hertz = 0, sweep = 0;
  double noise = 0;       // Its share of the sound.
  double brightness = 0;  // From 0 to 1: how much of the last noise sample is subtracted.
  double seconds = 0;     // To fall to 1/e.
};

Sound render(const Voice& voice, Random& random) {
  Sound sound(static_cast<std::size_t>(5 * voice.seconds * synthetic_rate));
  const double fade = math::exp(-1 / (voice.seconds * synthetic_rate));
  const double fall = math::exp(-1 / (0.02 * synthetic_rate));
  double level = 1, sweep = voice.sweep, phase = 0, last = 0;
  for (float& sample : sound) {
    const double white = random.uniform(-1, 1);
    const double hiss = white - voice.brightness * last;
    sample =
        static_cast<float>(level * ((1 - voice.noise) * math::sin_pi(phase) + voice.noise * hiss));
    phase += 2 * (voice.hertz + sweep) / synthetic_rate;
    level *= fade;
    sweep *= fall;
    last = white;
  }
  return sound;
}

/// A voice somewhere between two others.
Voice between(const Voice& a, const Voice& b, Random& random) {
  Voice voice;
  for (const auto field :
       {&Voice::hertz, &Voice::sweep, &Voice::noise, &Voice::brightness, &Voice::seconds}) {
    voice.*field = random.uniform(a.*field, b.*field);
  }
  return voice;
}

/// An instrument's range of sounds, and for each style the chance, in ninths, that it plays on each
/// sixteenth note of a bar.
struct Instrument {
  Voice from, to;
  double loudness;
  std::string_view house, jungle;
};

constexpr Instrument instruments[] = {
    // Kick, snare, closed and open hi-hat, bass, keys.
    {{42, 60, 0, 0, 0.04}, {65, 160, 0.08, 0, 0.12}, 1.0, "9000900090009011", "9030001102700100"},
    {{160, 0, 0.5, 0, 0.03},
     {260, 80, 0.9, 0.7, 0.08},
     0.6,
     "0000800100008001",
     "0100900505019123"},
    {{0, 0, 1, 0.8, 0.008}, {0, 0, 1, 1, 0.025}, 0.15, "4343434343434343", "8383838383838383"},
    {{0, 0, 1, 0.7, 0.03}, {0, 0, 1, 1, 0.08}, 0.15, "0080008000800080", "1010101010101010"},
    {{40, 0, 0, 0, 0.06}, {90, 20, 0, 0, 0.25}, 0.5, "2052105220521052", "7000003000400020"},
    {{220, 0, 0, 0, 0.04}, {880, 0, 0.05, 0, 0.2}, 0.2, "3013013010301021", "3000102000201010"},
};

void play(Sound& track, const Sound& sound, double time, float gain) {
  const auto start = static_cast<std::size_t>(time * synthetic_rate);
  if (start >= track.size()) return;
  kernels<SignalKernels>().blend(&track[start], gain, sound.data(), 1, &track[start], 0,
                                 std::min(sound.size(), track.size() - start));
}

}  // namespace

std::vector<float> synthesize(Style style, double seconds, std::uint64_t seed) {
  const bool house = style == Style::house;
  Random random(seed, house);
  const double step_seconds = 15 / (house ? random.uniform(114, 136) : random.uniform(152, 182));
  const double swing = random.uniform(0, 0.25);  // Delays every second step.
  const std::size_t first_step = random.below(steps);

  Sound track(static_cast<std::size_t>(seconds * synthetic_rate));
  const double hiss = random.uniform(0, 0.08);
  for (float& sample : track) sample = static_cast<float>(hiss * random.uniform(-1, 1));
  for (const Instrument& instrument : instruments) {
    const Sound sound = render(between(instrument.from, instrument.to, random), random);
    const double loudness = instrument.loudness * random.uniform(0.3, 1.2);
    const std::string_view chances = house ? instrument.house : instrument.jungle;
    bool pattern[steps];
    for (std::size_t i = 0; i < steps; ++i) {
      pattern[i] = static_cast<int>(random.below(9)) < chances[i % chances.size()] - '0';
    }
    for (std::size_t i = 0; i * step_seconds < seconds; ++i) {
      const std::size_t step = (first_step + i) % steps;
      const double gain = loudness * random.uniform(0.8, 1);
      if (pattern[step]) play(track, sound, (i + step % 2 * swing) * step_seconds, gain);
    }
  }
  const auto gain = static_cast<float>(random.uniform(0.15, 0.35));
  for (float& sample : track) sample *= gain;
  return track;
}

std::string write_synthetic_tracks(const std::string& folder, std::size_t count, double seconds) {
  const std::string folders[] = {folder + "/house", folder + "/jungle"};
  for (const std::string& path : folders) make_folder(path);
  parallel_job(2 * count, [&](std::size_t i) {
    const Sound track = synthesize(i % 2 == 0 ? Style::house : Style::jungle, seconds, i / 2);
    audio::write_wav(cat(folders[i % 2], "/synthetic_", i / 2 + 1, ".wav"), track,
                     {synthetic_rate});
  });
  return folder;
}

}  // namespace neuma::genre
