#include <neuma/base/math.h>
#include <neuma/base/text.h>
#include <neuma/midi/key.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::midi {
namespace {

/// A set of pitch classes, with C in the lowest bit.
using Classes = unsigned;
constexpr Classes major_scale = 0b1010'1011'0101, major_triad = 0b1001'0001,
                  minor_triad = 0b1000'1001;

constexpr Classes moved_up(Classes set, int semitones) {
  return (set << semitones | set >> (12 - semitones)) & 0xFFF;
}

struct Beat {
  Classes sounding = 0;
  int bass = pitch_count;
  std::array<float, 12> length{};  // In beats, of the notes that start here.
};

/// The beats in which something sounds. Silence is left out, so memory follows the notes.
std::vector<Beat> beats_of(const Score& score) {
  const std::vector<Note> notes = pitched_notes(score);
  const double per_tick = 1.0 / score.ppq;
  std::vector<Beat> beats;
  std::int64_t skipped = 0;
  for (const Note& note : notes) {
    // A note may come an eighth of a beat early, and counts for a quarter of a beat to four.
    const double start = (note.start - notes[0].start).count * per_tick + 0.125;
    const double length = std::clamp(note.duration().count * per_tick, 0.25, 4.0);
    const auto first = static_cast<std::int64_t>(start);
    const auto last = std::max(first, static_cast<std::int64_t>(start + length - 0.375));
    skipped = std::max(skipped, first - std::ssize(beats));
    while (std::ssize(beats) <= last - skipped) beats.emplace_back();
    beats[first - skipped].length[note.pitch % 12] += static_cast<float>(length);
    for (std::int64_t i = first - skipped; i <= last - skipped; ++i) {
      beats[i].sounding |= 1U << note.pitch % 12;
      beats[i].bass = std::min<int>(beats[i].bass, note.pitch);
    }
  }
  return beats;
}

/// The scale of each beat, as the tonic of its major key. The Viterbi algorithm finds the cheapest
/// sequence, where a pitch class outside the scale costs 1 a beat and a change costs `change_cost`.
std::vector<std::uint8_t> scales_of(const std::vector<Beat>& beats) {
  constexpr int change_cost = 16;
  static constexpr auto sizes = [] {
    std::array<std::uint8_t, 1 << 12> table{};
    for (Classes set = 0; set < table.size(); ++set) table[set] = std::popcount(set);
    return table;
  }();

  std::array<int, 12> cost{};
  const auto cheapest = [&] { return std::min_element(cost.begin(), cost.end()) - cost.begin(); };
  std::vector<std::array<std::uint8_t, 12>> came_from(beats.size());
  for (std::size_t t = 0; t < beats.size(); ++t) {
    const auto best = cheapest();
    const int after_change = cost[best] + change_cost;
    for (int scale = 0; scale < 12; ++scale) {
      came_from[t][scale] = after_change < cost[scale] ? best : scale;
      cost[scale] = std::min(cost[scale], after_change) +
                    sizes[beats[t].sounding & ~moved_up(major_scale, scale)];
    }
  }
  std::vector<std::uint8_t> scales(beats.size());
  for (std::size_t t = beats.size(), scale = cheapest(); t-- > 0; scale = came_from[t][scale]) {
    scales[t] = scale;
  }
  return scales;
}

/// Drops the passages that are far from the commonest scale, such as a last chorus a tone higher.
std::vector<Beat> beats_at_home(std::vector<Beat> beats, const std::vector<std::uint8_t>& scales) {
  // A piece may spend longer in the keys a fifth away than at home, so these count half.
  std::array<std::size_t, 12> time{};
  for (const int scale : scales) {
    time[scale] += 2;
    ++time[(scale + 5) % 12];
    ++time[(scale + 7) % 12];
  }
  const auto home = std::max_element(time.begin(), time.end()) - time.begin();
  const Classes near = moved_up(1U << 0 | 1U << 5 | 1U << 7, static_cast<int>(home));
  std::size_t kept = 0;
  for (std::size_t t = 0; t < beats.size(); ++t) {
    if (near >> scales[t] & 1) beats[kept++] = beats[t];
  }
  beats.resize(kept);
  return beats;
}

using Cue = std::array<double, 12>;

Cue with_sum(Cue cue, double sum) {
  double total = 0;
  for (const double value : cue) total += value;
  for (double& value : cue) value *= total > 0 ? sum / total : 0;
  return cue;
}

Cue square_roots(Cue cue) {
  for (double& value : cue) value = std::sqrt(value);
  return cue;
}

/// The pitch classes of beat `t` and the next, since a chord is often spread out.
Classes chord_at(const std::vector<Beat>& beats, std::size_t t) {
  return beats[t].sounding | beats[std::min(t + 1, beats.size() - 1)].sounding;
}

/// How often this triad stands on each bass note.
Cue triads_on_bass(const std::vector<Beat>& beats, Classes triad) {
  Cue cue{};
  for (std::size_t t = 0; t < beats.size(); ++t) {
    const int root = std::min(beats[t].bass, beats[t > 0 ? t - 1 : 0].bass) % 12;
    if ((moved_up(triad, root) & ~chord_at(beats, t)) == 0) cue[root] += 4.0 / beats.size();
  }
  return cue;
}

/// How often this triad sounds on each root, in any position. Other notes with it lessen its
/// weight.
Cue triads_anywhere(const std::vector<Beat>& beats, int third) {
  Cue cue{};
  for (std::size_t t = 0; t < beats.size(); ++t) {
    const Classes chord = chord_at(beats, t);
    const int size = std::popcount(chord);
    Classes roots = chord & moved_up(chord, 12 - third) & moved_up(chord, 12 - 7);
    for (; roots != 0; roots &= roots - 1) {
      cue[std::countr_zero(roots)] += 13.5 / (size * size) / beats.size();
    }
  }
  return square_roots(cue);
}

/// The bass at one end of the piece. Each beat further in has `fading` times the weight, and a note
/// that is lower by a major third has twice the weight.
template <class Beats>
Cue bass_at_end(Beats beat, Beats end, double fading) {
  Cue cue{};
  for (double weight = 1; beat != end && weight > 1e-4; ++beat, weight *= fading) {
    cue[beat->bass % 12] += weight * math::exp(-math::ln2 * beat->bass / 4);
  }
  return cue;
}

/// From 0 for music that keeps to one scale, to 1 where a tenth of it or more lies outside.
double restlessness(const Cue& shares) {
  double inside = 0;
  for (int scale = 0; scale < 12; ++scale) {
    double sum = 0;
    for (int i = 0; i < 12; ++i) sum += Key{scale}.has(i) ? shares[i] : 0;
    inside = std::max(inside, sum);
  }
  return std::clamp(10 * (1 - inside), 0.0, 1.0);
}

/// The factors give the cues like ranges, so that one penalty on the weights suits them all.
KeyCues cues_of(const std::vector<Beat>& beats) {
  Cue lengths{};
  for (const Beat& beat : beats) {
    for (int i = 0; i < 12; ++i) lengths[i] += beat.length[i];
  }
  // The more a piece wanders, the less its averages say, and the more its first and last bars do.
  const double frame = restlessness(with_sum(lengths, 1));
  return {with_sum(square_roots(lengths), 6),
          triads_on_bass(beats, major_triad),
          triads_on_bass(beats, minor_triad),
          triads_anywhere(beats, 4),
          triads_anywhere(beats, 3),
          with_sum(bass_at_end(beats.begin(), beats.end(), 0.88), frame),
          with_sum(bass_at_end(beats.rbegin(), beats.rend(), 0.6), frame)};
}

}  // namespace

std::string Key::name() const {
  // Of two spellings, the one with the shorter key signature.
  constexpr const char* majors[] = {"C",  "Db", "D",  "Eb", "E",  "F",
                                    "F#", "G",  "Ab", "A",  "Bb", "B"};
  constexpr const char* minors[] = {"C",  "C#", "D",  "Eb", "E",  "F",
                                    "F#", "G",  "G#", "A",  "Bb", "B"};
  return minor ? cat(minors[tonic], ":min") : cat(majors[tonic], ":maj");
}

bool Key::has(int pitch) const {
  return moved_up(major_scale, (tonic + (minor ? 3 : 0)) % 12) >> pitch % 12 & 1;
}

int Key::pitch_of(int degree) const {
  int pitch = tonic + degree / 7 * 12;
  for (int steps = degree % 7; steps > 0; steps -= has(pitch) ? 1 : 0) ++pitch;
  return pitch;
}

std::optional<Key> parse_key(std::string_view text) {
  text = trim(text);
  const std::string spelling = lower(text);
  std::string_view rest = spelling;
  const auto take = [&](std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(std::min(rest.find_first_not_of(" :-", word.size()), rest.size()));
    return true;
  };
  if (rest.empty() || rest[0] < 'a' || rest[0] > 'g') return std::nullopt;
  int tonic = static_cast<int>(std::string_view("c d ef g a b").find(rest[0]));
  take(rest.substr(0, 1));
  if (take("#") || take("sharp") || take("♯")) {
    tonic += 1;
  } else if (take("b") || take("flat") || take("♭")) {
    tonic += 11;
  }
  // In chord symbols, "AM" is major and "Am" is minor.
  const bool minor = rest == "min" || rest == "minor" || (rest == "m" && text.ends_with('m'));
  if (!minor && !rest.empty() && rest != "maj" && rest != "major" && rest != "m")
    return std::nullopt;
  return Key{tonic % 12, minor};
}

KeyCues key_cues(const Score& score) {
  const std::vector<Beat> beats = beats_of(score);
  return cues_of(beats_at_home(beats, scales_of(beats)));
}

std::array<double, 24> key_probabilities(const KeyCues& cues, const KeyProfiles& profiles) {
  std::array<double, 24> scores{};
  for (int key = 0; key < 24; ++key) {
    for (int c = 0; c < key_cue_count; ++c) {
      for (int i = 0; i < 12; ++i)
        scores[key] += profiles[key / 12][c][i] * cues[c][(key + i) % 12];
    }
  }
  const double highest = *std::max_element(scores.begin(), scores.end());
  double total = 0;
  for (double& score : scores) total += score = math::exp(score - highest);
  for (double& score : scores) score /= total;
  return scores;
}

std::optional<KeyEstimate> find_key(const Score& score) {
  const std::vector<Beat> beats = beats_of(score);
  if (beats.empty()) return std::nullopt;
  const std::vector<std::uint8_t> scales = scales_of(beats);
  const auto chances = key_probabilities(cues_of(beats_at_home(beats, scales)), key_profiles);
  const auto best =
      static_cast<int>(std::max_element(chances.begin(), chances.end()) - chances.begin());
  KeyEstimate estimate{.key = {best % 12, best >= 12}, .confidence = chances[best]};
  for (std::size_t t = 1; t < scales.size(); ++t) estimate.changes += scales[t] != scales[t - 1];
  return estimate;
}

}  // namespace neuma::midi
