
#include <neuma/tasks/beats/example.h>
#include <neuma/tasks/beats/rendering.h>
#include <neuma/tasks/beats/sounds.h>
#include <neuma/tasks/beats/synthetic.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

constexpr double synthetic_seconds = 14;

/// A line is one bar. Each digit is the chance, in ninths, that the loop has a note there.
struct Style {
  double slowest, fastest;
  int beats;
  std::string_view kick, snare, cymbal, bass, chord;
};

// clang-format off
constexpr Style styles[] = {
    {112, 150, 4, "9000900090009001", "0000700100007001", "3383338333833383", "3163116321631163", "5133215232521331"},
    {158, 184, 4, "9020001101810100", "0100900302019012", "8272827282728272", "9001003010400200", "7000001000100000"},
    { 78, 104, 4, "9013002331610212", "0000900100009001", "8181818181818182", "9002002120400110", "7010102030101010"},
    { 58,  92, 4, "9001003291300011", "0000900100009001", "9282928292829282", "9000004060200020", "9252625282526252"},
    { 62,  92, 4, "4000700040007000", "0000800100008011", "8383838383838383", "7425204274251020", "0093009300930093"},
    {120, 205, 4, "9232223282623232", "0000900000009010", "9060906090609060", "9282828292828282", "9161616181616161"},
    {100, 215, 4, "300000200000",     "001102001102",     "900908900908",     "900900901901",     "502103204102"},
    { 52, 135, 4, "900002803002",     "000900000901",     "938938938938",     "905804904805",     "604405504405"},
    { 75, 200, 3, "900000",           "006060",           "508282",           "900010",           "109090"}};
// clang-format on

std::vector<Beat> even_beats(double start, double tempo, int beats_per_bar) {
  std::vector<Beat> beats;
  for (int n = 0; start + n * 60 / tempo < synthetic_seconds; ++n)
    beats.push_back({start + n * 60 / tempo, beats_per_bar > 0 ? n % beats_per_bar + 1 : 0});
  return beats;
}

std::vector<float> blank_sound() {
  return std::vector<float>(static_cast<std::size_t>(synthetic_seconds * sample_rate));
}

/// The first click of a bar may be higher or louder.
std::vector<float> metronome_example(Random& random) {
  constexpr int metres[] = {0, 0, 0, 0, 4, 4, 4, 3, 3, 2, 5};
  const double tempo = 102 * random_factor(2.2, random);
  std::vector<Beat> beats = even_beats(0.1, tempo, metres[random.below(std::size(metres))]);
  beats.resize(beats.size() - random.below(4));
  const double higher = random.below(3) == 0 ? 1 : random.uniform(1.2, 2);
  const auto louder = static_cast<float>(random.uniform(higher > 1 ? 1 : 1.5, 2.5));
  const Random sound(random.bits());
  const std::vector<float> usual = random_click(1, sound), accented = random_click(higher, sound);
  std::vector<float> samples = blank_sound();
  for (const Beat& beat : beats) {
    const std::size_t start = std::llround(beat.time * sample_rate);
    for (std::size_t n = 0; n < usual.size() && start + n < samples.size(); ++n)
      samples[start + n] += beat.position == 1 ? louder * accented[n] : usual[n];
  }
  // Of equal clicks, any is as likely a downbeat as another.
  for (Beat& beat : beats) {
    if (beat.position == 0) beat.position = 1 + static_cast<int>(random.below(4));
  }
  return Example::pack(Example::Kind::rendered, beats, spectrogram_of(samples));
}

std::vector<float> pulseless_example(Random& random) {
  constexpr std::array kinds = {add_coloured_noise, add_drone, add_babble, add_babble, add_babble};
  std::vector<float> samples = blank_sound();
  kinds[random.below(kinds.size())](samples, random);
  return Example::pack(Example::Kind::rendered, {}, spectrogram_of(samples));
}

}  // namespace

midi::Score groove(Groove style, double tempo, double seconds, Random& random) {
  const Style& chosen = styles[static_cast<int>(style)];
  midi::Score score;
  score.tempos = {{midi::Ticks(0), static_cast<std::int32_t>(std::lround(60e6 / tempo))}};
  const std::size_t steps = chosen.kick.size();
  const auto step = static_cast<std::int64_t>(chosen.beats * score.ppq / steps);
  const auto bars = static_cast<std::size_t>(std::ceil(seconds * tempo / 60 / chosen.beats));
  const std::size_t bars_in_chord = 1 + random.below(2), key = random.below(12);
  const std::uint64_t harmony = random.bits();

  // A drum has one pitch, and the others have intervals above the root of the bar's chord.
  const auto add_line = [&](std::string_view line, std::size_t channel, std::size_t program,
                            std::initializer_list<std::size_t> pitches, std::size_t longest) {
    const std::uint64_t seed = random.bits();
    const std::size_t loop = steps << random.below(2);
    const auto has_note = [&](std::size_t n) {
      return Random(seed, n % loop).below(9) < static_cast<std::size_t>(line[n % steps] - '0');
    };
    for (std::size_t n = 0; n < bars * steps; ++n) {
      if (!has_note(n)) continue;
      std::size_t end = n + 1;
      while (end < n + longest && end % steps != 0 && !has_note(end)) ++end;
      const std::size_t root =
          key + Random(harmony, n / steps / bars_in_chord % 4).below(4) * 7 % 12;
      const auto velocity = static_cast<std::uint8_t>(70 + 4 * (line[n % steps] - '0'));
      for (const std::size_t pitch : pitches) {
        score.notes.push_back(
            {midi::Ticks(step * n), midi::Ticks(step * end),
             static_cast<std::uint8_t>(pitch + (channel == midi::drum_channel ? 0 : root)),
             velocity, static_cast<std::uint8_t>(channel), static_cast<std::uint8_t>(program)});
      }
    }
  };
  const bool may_lack_drums = style == Groove::waltz || style == Groove::swing;
  if (!may_lack_drums || random.below(2) == 0) {
    constexpr std::size_t cymbals[] = {42, 42, 46, 51};
    add_line(chosen.kick, midi::drum_channel, 0, {36}, 1);
    add_line(chosen.snare, midi::drum_channel, 0, {38}, 1);
    add_line(chosen.cymbal, midi::drum_channel, 0, {cymbals[random.below(4)]}, 1);
  }
  constexpr std::size_t programs[] = {0, 0, 16, 24, 48, 56, 80, 88};
  const std::size_t program = programs[random.below(std::size(programs))];
  add_line(chosen.bass, 0, program == 0 ? 0 : 32, {28}, 1 + random.below(steps));
  const std::size_t third = 55 + random.below(2);
  add_line(chosen.chord, 1, program, {52, third, 59}, 1 + random.below(steps));
  return score;
}

std::vector<float> synthetic_example(Random& random) {
  using enum Groove;
  constexpr Groove grooves[] = {house,  drum_and_bass, drum_and_bass, hip_hop, hip_hop, ballad,
                                reggae, metal,         swing,         shuffle, waltz};
  const std::size_t kind = random.below(std::size(grooves) + 9);
  if (kind >= std::size(grooves) + 4) return pulseless_example(random);
  if (kind >= std::size(grooves)) return metronome_example(random);
  const Style& style = styles[static_cast<int>(grooves[kind])];
  const double tempo = random.uniform(style.slowest, style.fastest);
  midi::Score score = groove(grooves[kind], tempo, synthetic_seconds, random);
  const bool has_drums = std::ranges::any_of(score.notes, &midi::Note::is_drum);
  if (has_drums && random.below(5) == 0)
    std::erase_if(score.notes, [](const midi::Note& note) { return !note.is_drum(); });
  return render(std::move(score), even_beats(0, tempo, style.beats), synthetic_seconds, random);
}

}  // namespace neuma::beats
