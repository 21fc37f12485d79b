#include <neuma/base/math.h>
#include <neuma/base/ratio.h>
#include <neuma/midi/key_cues.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

namespace neuma::midi {
namespace {

constexpr int major_third = 4, minor_third = 3;

constexpr PitchClasses moved_up(PitchClasses set, int semitones) {
  return (set << semitones | set >> (12 - semitones)) & 0xFFF;
}

int size_of(PitchClasses set) {
  static constexpr auto sizes = [] {
    std::array<std::uint8_t, 1 << 12> table{};
    for (PitchClasses each = 0; each < table.size(); ++each) table[each] = std::popcount(each);
    return table;
  }();
  return sizes[set];
}

/// 0 at `from`, 1 at `to`, and straight in between.
double ramp(double value, double from, double to) {
  return std::clamp((value - from) / (to - from), 0.0, 1.0);
}

struct Beat {
  PitchClasses sounding = 0;
  PitchClasses chord = 0;  // With the next beat's, since a chord is often spread out.
  int bass = pitch_count;
  KeyCue length{};             // In beats, of the notes that start here.
  const Note* last = nullptr;  // Of those.
};

/// The beats in which something sounds. Silence is left out, so memory follows the notes.
std::vector<Beat> beats_of(const std::vector<Note>& notes, int ppq) {
  const double ticks = ppq;
  std::vector<Beat> beats;
  std::int64_t skipped = 0;
  for (const Note& note : notes) {
    // A note may come an eighth of a beat early, and counts for a quarter of a beat to four.
    const double start = (note.start - notes[0].start).count / ticks + 0.125;
    const double length = std::clamp(note.duration().count / ticks, 0.25, 4.0);
    const auto first = static_cast<std::int64_t>(start);
    const auto last = std::max(first, static_cast<std::int64_t>(start + length - 0.375));
    skipped = std::max(skipped, first - std::ssize(beats));
    while (std::ssize(beats) <= last - skipped) beats.emplace_back();
    beats[first - skipped].length[note.pitch % 12] += length;
    beats[first - skipped].last = &note;
    for (std::int64_t i = first - skipped; i <= last - skipped; ++i) {
      beats[i].sounding |= 1U << note.pitch % 12;
      beats[i].bass = std::min<int>(beats[i].bass, note.pitch);
    }
  }
  for (std::size_t t = 0; t < beats.size(); ++t)
    beats[t].chord = beats[t].sounding | beats[std::min(t + 1, beats.size() - 1)].sounding;
  return beats;
}

/// The scale that costs least. Ties go to the first from `origin`, so that they follow a
/// transposition.
int cheapest(const std::array<int, 12>& cost, int origin) {
  int best = origin;
  for (int scale = origin + 1; scale < 12; ++scale) best = cost[scale] < cost[best] ? scale : best;
  for (int scale = 0; scale < origin; ++scale) best = cost[scale] < cost[best] ? scale : best;
  return best;
}

int outside(const Beat& beat, int scale) {
  return size_of(beat.sounding & ~moved_up(major_scale, scale));
}

/// The scale of each beat, as the tonic of its major key. The Viterbi algorithm finds the cheapest
/// sequence, where a pitch class outside the scale costs 1 a beat and a change costs `change_cost`.
std::vector<std::uint8_t> scales_of(const std::vector<Beat>& beats) {
  constexpr int change_cost = 16;
  const int origin = beats[0].bass % 12;
  std::array<int, 12> cost{};
  std::vector<std::array<std::uint8_t, 12>> came_from(beats.size());
  for (std::size_t t = 0; t < beats.size(); ++t) {
    const int best = cheapest(cost, origin), after_change = cost[best] + change_cost;
    for (int scale = 0; scale < 12; ++scale) {
      came_from[t][scale] = after_change < cost[scale] ? best : scale;
      cost[scale] = std::min(cost[scale], after_change) + outside(beats[t], scale);
    }
  }
  std::vector<std::uint8_t> scales(beats.size());
  int scale = cheapest(cost, origin);
  for (std::size_t t = beats.size(); t-- > 0; scale = came_from[t][scale]) scales[t] = scale;
  return scales;
}

/// Drops the passages that are far from the commonest scale, such as a last chorus a tone higher.
std::vector<Beat> beats_at_home(const std::vector<Beat>& beats,
                                const std::vector<std::uint8_t>& scales) {
  // A piece may spend longer in the keys a fifth away than at home, so these count half.
  std::array<int, 12> cost{};
  for (const int scale : scales) {
    cost[scale] -= 2;
    --cost[(scale + 5) % 12];
    --cost[(scale + 7) % 12];
  }
  const PitchClasses near = moved_up(1U << 0 | 1U << 5 | 1U << 7, cheapest(cost, scales[0]));
  std::vector<Beat> home;
  home.reserve(beats.size());
  for (std::size_t t = 0; t < beats.size(); ++t) {
    if (near >> scales[t] & 1) home.push_back(beats[t]);
  }
  return home;
}

/// The beats that a cue looks at: all alike, or from one end, each weighing less than the last.
struct Passage {
  std::span<const Beat> beats;
  double fading = 1;
  bool from_end = false;

  /// Empty, for a cue that this `share` would scale to nothing.
  Passage if_any(double share) const { return share != 0 ? *this : Passage{}; }

  /// Calls `add(cue, beat, weight)` for each beat, and divides by the sum of the weights.
  template <class Add>
  KeyCue mean(const Add& add) const {
    KeyCue cue{};
    double weight = 1, total = 0;
    for (std::size_t t = 0; t < beats.size() && weight > 1e-4; ++t, weight *= fading) {
      add(cue, beats[from_end ? beats.size() - 1 - t : t], weight);
      total += weight;
    }
    for (double& value : cue) value = ratio(value, total);
    return cue;
  }
};

KeyCue operator*(double factor, KeyCue cue) {
  for (double& value : cue) value *= factor;
  return cue;
}

KeyCue shares(const KeyCue& cue) {
  const double total = std::accumulate(cue.begin(), cue.end(), 0.0);
  return (total > 0 ? 1 / total : 0) * cue;
}

KeyCue square_roots(KeyCue cue) {
  for (double& value : cue) value = std::sqrt(value);
  return cue;
}

KeyCue lengths(const Passage& passage) {
  return passage.mean([](KeyCue& cue, const Beat& beat, double weight) {
    for (int i = 0; i < 12; ++i) cue[i] += weight * beat.length[i];
  });
}

/// The same, with rare pitch classes counting for more.
KeyCue presence(const KeyCue& lengths) { return 6 * shares(square_roots(lengths)); }

/// A bass note that is lower by a minor sixth has twice the weight.
KeyCue bass_notes(const Passage& passage) {
  return 2 * shares(passage.mean([&](KeyCue& cue, const Beat& beat, double weight) {
           const int depth = passage.beats[0].bass - beat.bass;
           cue[beat.bass % 12] += weight * math::exp(math::ln2 * depth / 8);
         }));
}

PitchClasses roots_in(PitchClasses chord, int third) {
  return chord & moved_up(chord, 12 - third) & moved_up(chord, 12 - 7);
}

/// How often a triad sounds on each root, in any position. Other notes with it lessen its weight.
KeyCue triads(const Passage& passage, int third) {
  return square_roots(passage.mean([&](KeyCue& cue, const Beat& beat, double weight) {
    const int size = size_of(beat.chord);
    for (PitchClasses roots = roots_in(beat.chord, third); roots != 0; roots &= roots - 1)
      cue[std::countr_zero(roots)] += weight * 13.5 / (size * size);
  }));
}

/// How often one stands on the lower bass note of this beat and the last.
KeyCue triads_on_bass(const Passage& passage, int third) {
  int before = pitch_count;
  return 4 * passage.mean([&](KeyCue& cue, const Beat& beat, double weight) {
    const int root = std::min(beat.bass, before) % 12;
    if (roots_in(beat.chord, third) >> root & 1) cue[root] += weight;
    before = beat.bass;
  });
}

/// A pick-up is short, so each note counts until the next.
KeyCue first_notes(const std::vector<Note>& notes, int ppq) {
  KeyCue cue{};
  double weight = 1;
  for (std::size_t i = 0; i < 6 && i + 1 < notes.size(); ++i) {
    const auto ticks = std::min<std::int64_t>((notes[i + 1].start - notes[i].start).count, 4 * ppq);
    cue[notes[i].pitch % 12] += weight * ticks;
    if (ticks > 0) weight *= 0.6;
  }
  return shares(cue);
}

/// From 0 to 1: how much the last note, by being held, sounds like an end and not like a cut.
double finality(const std::vector<Note>& notes, const Note& last) {
  std::vector<std::int64_t> ticks;
  for (const Note& note : std::span(notes).last(std::min<std::size_t>(notes.size(), 256)))
    ticks.push_back(note.duration().count);
  const auto median = ticks.begin() + std::ssize(ticks) / 2;
  std::nth_element(ticks.begin(), median, ticks.end());
  if (*median == 0 || last.duration().count == 0) return 0;
  return ramp(math::log(1.0 * last.duration().count / *median), 0, 1);
}

/// The share of the notes that another pitch class joins in their first half.
double polyphony(const std::vector<Note>& notes) {
  double joined = 0;
  for (std::size_t i = 1; i < notes.size(); ++i) {
    const Note &before = notes[i - 1], &note = notes[i];
    joined += before.pitch % 12 != note.pitch % 12 &&
              2 * (note.start - before.start).count <= before.duration().count;
  }
  return joined / notes.size();
}

}  // namespace

KeyEvidence key_evidence(const Score& score) {
  const std::vector<Note> notes = pitched_notes(score);
  if (notes.size() < 5) return {};
  const std::vector<Beat> beats = beats_of(notes, score.ppq);
  const std::vector<std::uint8_t> scales = scales_of(beats);
  int changes = 0;
  PitchClasses used = 0;
  double strays = 0, sounds = 0;
  for (std::size_t t = 0; t < beats.size(); ++t) {
    changes += t > 0 && scales[t] != scales[t - 1];
    used |= beats[t].sounding;
    strays += outside(beats[t], scales[t]);
    sounds += size_of(beats[t].sounding);
  }
  if (size_of(used) < 3) return {};

  // Random pitches leave over a third of their notes outside the best scale.
  const double chromatic = strays / sounds;
  // One chord lies in several keys, however often it is struck.
  const double variety = ramp(size_of(used), 1.5, 5);
  const double evidence =
      variety * notes.size() / (notes.size() + 8.0) * ramp(chromatic, 0.36, 0.24);
  // The textures share the evidence. A hymn or a sonata is framed by its key; a song dwells on it.
  const double line = evidence * ramp(polyphony(notes), 0.25, 0.08), chords = evidence - line;
  const double brief = chords * ramp(notes.size(), 600, 300);
  const double framed = std::max(brief, chords * ramp(chromatic, 0.04, 0.11));
  const double song = chords - framed, bluesy = song * ramp(chromatic, 0.015, 0.05);

  const std::vector<Beat> at_home = beats_at_home(beats, scales);
  const Passage home{at_home}, opening = Passage{beats, 0.88}.if_any(framed);
  const Passage close = Passage{beats, 0.78, true}.if_any(framed);
  const Passage last_phrases = Passage{beats, 0.935, true}.if_any(framed);
  const KeyCue length = lengths(home), chroma = 4 * shares(length), present = presence(length);
  const KeyCue majors = triads(home.if_any(chords), major_third);
  const KeyCue minors = triads(home.if_any(chords), minor_third), last_bass = bass_notes(close);
  const auto last = std::find_if(at_home.rbegin(), at_home.rend(),
                                 [](const Beat& beat) { return beat.last != nullptr; });
  const Note& last_note = last != at_home.rend() ? *last->last : notes.back();
  KeyCue ending{};
  ending[last_note.pitch % 12] = 1;

  // The factors give the cues like ranges, so that one weight decay suits them all.
  return {{(song - bluesy) * chroma,
           song * majors,
           song * minors,
           song * triads_on_bass(home.if_any(song), major_third),
           song * triads_on_bass(home.if_any(song), minor_third),
           bluesy * chroma,
           (bluesy + framed) * bass_notes(home.if_any(bluesy + framed)),
           (line + framed + bluesy) * present,
           line * chroma,
           line * first_notes(notes, score.ppq),
           line * ending,
           line * finality(notes, last_note) * ending,
           framed * present,
           framed * majors,
           framed * minors,
           brief * chroma,
           framed * presence(lengths(opening)),
           framed * bass_notes(opening),
           framed * triads(opening, minor_third),
           framed * presence(lengths(last_phrases)),
           framed * last_bass,
           framed * triads(close, minor_third),
           brief * finality(notes, notes.back()) * last_bass},
          changes};
}

}  // namespace neuma::midi
