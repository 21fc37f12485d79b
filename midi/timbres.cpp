#include <neuma/base/math.h>
#include <neuma/midi/timbres.h>

#include <cmath>

namespace neuma::midi {
namespace {

/// Partial k has the amplitude darkness^(k-1) / k, and the decay `decay` + (k-1) `dulling`.
struct Timbre {
  double darkness;
  double even;  // A factor for the even partials, which a stopped pipe lacks.
  double decay, dulling;
  double attack, release;
  double level;
};

// clang-format off
constexpr Timbre families[16] = {
    // darkness even decay dulling attack release level
    {0.90, 1.0, 0.9, 0.45, 0.002, 14, 1.25},  // Piano
    {0.70, 0.3, 2.0, 2.50, 0.001,  6, 1.30},  // Chromatic percussion
    {0.85, 1.3, 0.0, 0.00, 0.012, 25, 0.55},  // Organ
    {0.92, 1.0, 1.4, 0.70, 0.002, 18, 1.05},  // Guitar
    {0.75, 1.2, 0.9, 1.00, 0.004, 25, 1.40},  // Bass
    {0.88, 1.0, 0.0, 0.00, 0.040, 12, 0.65},  // Strings
    {0.80, 1.0, 0.0, 0.00, 0.080,  7, 0.55},  // Ensemble
    {0.90, 1.2, 0.1, 0.05, 0.025, 18, 0.70},  // Brass
    {0.88, 0.4, 0.0, 0.02, 0.020, 20, 0.80},  // Reed
    {0.45, 0.8, 0.0, 0.00, 0.030, 18, 0.85},  // Pipe
    {0.90, 0.3, 0.1, 0.05, 0.006, 22, 0.70},  // Synth lead
    {0.65, 1.0, 0.0, 0.00, 0.150,  5, 0.55},  // Synth pad
    {0.70, 0.7, 0.5, 0.30, 0.030,  5, 0.70},  // Synth effects
    {0.93, 0.8, 2.0, 1.00, 0.002, 12, 1.00},  // Ethnic
    {0.60, 0.6, 6.0, 4.00, 0.001,  8, 1.20},  // Percussive
    {0.40, 1.0, 4.0, 2.00, 0.030, 10, 0.15},  // Sound effects
};
// clang-format on

Sound pitched_sound(const Note& note, double force) {
  const Timbre& timbre = families[note.program / 8 % 16];
  const double octaves = (note.pitch - 69) / 12.0;
  const double hertz = 440 * math::exp(math::ln2 * octaves);
  // High notes are purer and die sooner, and a harder stroke is brighter.
  const double height = std::sqrt(hertz / 262);
  const double darkness = math::pow(timbre.darkness, height * (1.8 - force));
  Sound sound{.attack = timbre.attack, .release = timbre.release};
  double strength = timbre.level * force * force;
  for (int k = 1; k <= most_partials; ++k, strength *= darkness) {
    sound.partials.push_back({k * hertz, strength / k * (k % 2 == 0 ? timbre.even : 1),
                              (timbre.decay + (k - 1) * timbre.dulling) * height});
  }
  return sound;
}

Sound drum_sound(int key) {
  const auto skin = [](double hertz, double decay) -> std::vector<Partial> {
    return {{hertz, 1.5, decay}, {1.59 * hertz, 0.7, 2 * decay}, {2.3 * hertz, 0.4, 4 * decay}};
  };
  const auto hiss = [](double level, double decay, double hertz) {
    return Sound{.noise = level, .noise_decay = decay, .noise_hertz = hertz};
  };
  Sound sound = hiss(0.3, 90, 1500);
  switch (key) {
    case 35:
    case 36:  // Bass drums
      sound.partials = {{55, 2.6, 14}, {88, 1.4, 30}, {150, 0.8, 70}};
      return sound;
    case 38:
    case 39:
    case 40:  // Snares and the clap
      sound = hiss(1.3, 22, 900);
      sound.partials = skin(185, 32);
      return sound;
    case 41:
    case 43:
    case 45:
    case 47:
    case 48:
    case 50:  // Toms
      sound.partials = skin(80 + 11 * (key - 41), 11);
      return sound;
    case 60:
    case 61:
    case 62:
    case 63:
    case 64:
    case 65:
    case 66:  // Hand drums
      sound.partials = skin(400 - 32 * (key - 60), 28);
      return sound;
    case 42:
    case 44:
    case 54:
    case 69:
    case 70:
    case 82:  // Closed hi-hats and shakers
      return hiss(0.8, 45, 6000);
    case 46:
    case 51:
    case 53:
    case 59:  // The open hi-hat and ride cymbals
      return hiss(0.5, 7, 6500);
    case 49:
    case 52:
    case 55:
    case 57:  // Crash cymbals
      return hiss(0.7, 3, 4000);
    default:  // Sticks, blocks and bells
      sound.partials = {{400.0 + 8 * key, 0.6, 45}, {1000.0 + 15 * key, 0.3, 60}};
      return sound;
  }
}

}  // namespace

Sound sound_of(const Note& note) {
  const double force = note.velocity / 127.0;
  if (!note.is_drum()) return pitched_sound(note, force);
  Sound sound = drum_sound(note.pitch);
  sound.attack = 0.0005;
  sound.noise *= force * force;
  for (Partial& partial : sound.partials) partial.amplitude *= force * force;
  return sound;
}

}  // namespace neuma::midi
