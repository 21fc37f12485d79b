// A drum machine. All styles draw their sounds from the same ranges, so that only what is played
// tells them apart: house has a kick on every beat at about 124 a minute, jungle a broken beat at
// 170, and a ballad slow chords with hardly any drums.
#include <neuma/audio/signal_kernels.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/genre/synthetic.h>

#include <algorithm>

namespace neuma::genre {
namespace {

using Sound = std::vector<float>;

constexpr std::size_t steps = 32;  // Sixteenth notes in a pattern: two bars.

constexpr struct {
  std::string_view name;
  double slowest, fastest;  // Beats a minute.
} styles[] = {{"house", 114, 136}, {"jungle", 152, 182}, {"ballad", 65, 110}};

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

/// An instrument's range of sounds, and for each style the chances, in ninths, that it plays on
/// successive sixteenth notes. They repeat.
struct Instrument {
  Voice from, to;
  double loudness;
  std::string_view chances[std::size(styles)];
};

constexpr Instrument instruments[] = {
    // Kick, snare, closed and open hi-hat, bass, and two notes of a chord.
    {{42, 60, 0, 0, 0.04},
     {65, 160, 0.08, 0, 0.12},
     1.0,
     {"9000900090009011", "9030001102700100", "30000000"}},
    {{160, 0, 0.5, 0, 0.03},
     {260, 80, 0.9, 0.7, 0.08},
     0.6,
     {"0000800100008001", "0100900505019123", "00002000"}},
    {{0, 0, 1, 0.8, 0.008}, {0, 0, 1, 1, 0.025}, 0.15, {"43", "83", "2000"}},
    {{0, 0, 1, 0.7, 0.03}, {0, 0, 1, 1, 0.08}, 0.15, {"0080", "10", "0"}},
    {{40, 0, 0, 0, 0.06}, {90, 20, 0, 0, 0.25}, 0.5, {"2052", "7000003000400020", "70000010"}},
    {{220, 0, 0, 0, 0.04},
     {880, 0, 0.05, 0, 0.2},
     0.2,
     {"3013013010301021", "3000102000201010", "8161"}},
    {{160, 0, 0, 0, 0.2}, {660, 0, 0, 0, 0.6}, 0.2, {"20000000", "20000000", "8050"}},
};

void play(Sound& track, const Sound& sound, double time, float gain) {
  const auto start = static_cast<std::size_t>(time * synthetic_rate);
  if (start >= track.size()) return;
  kernels<audio::SignalKernels>().blend(&track[start], gain, sound.data(), 1, &track[start], 0,
                                        std::min(sound.size(), track.size() - start));
}

}  // namespace

std::vector<float> synthesize(Style style, double seconds, std::uint64_t seed) {
  const auto number = static_cast<std::size_t>(style);
  Random random(seed, number);
  const double step_seconds = 15 / random.uniform(styles[number].slowest, styles[number].fastest);
  const double swing = random.uniform(0, 0.25);  // Delays every second step.
  const std::size_t first_step = random.below(steps);

  Sound track(static_cast<std::size_t>(seconds * synthetic_rate));
  const double hiss = random.uniform(0, 0.08);
  for (float& sample : track) sample = static_cast<float>(hiss * random.uniform(-1, 1));
  for (const Instrument& instrument : instruments) {
    const Sound sound = render(between(instrument.from, instrument.to, random), random);
    const double loudness = instrument.loudness * random.uniform(0.3, 1.2);
    const std::string_view chances = instrument.chances[number];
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

std::string write_synthetic_tracks(const std::string& folder, Style other, std::size_t count,
                                   double seconds) {
  for (const Style style : {Style::house, other}) {
    const std::string label = cat(folder, '/', styles[static_cast<int>(style)].name);
    make_folder(label);
    parallel_job(count, [&](std::size_t i) {
      const std::string path = cat(label, "/synthetic_", i + 1, ".wav");
      if (!exists(path)) audio::write_wav(path, synthesize(style, seconds, i), {synthetic_rate});
    });
  }
  return folder;
}

}  // namespace neuma::genre
