// With N notes, the last of which ends at T seconds, and n(t) of them sounding at time t:
//
//     note density = N / T                     rhythmic density = distinct starts / T
//     S = time with n(t) >= 1                  chord density = time with n(t) >= 3, over S
//     D = integral of n(t) = sum of lengths    polyphony = D / S,  mean duration = D / N
//
// An instrument is a (track, port, channel, program). Its steps are the intervals between its
// notes, in order of start and pitch.
#include <neuma/base/error.h>
#include <neuma/base/ratio.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/composer/features.h>

#include <algorithm>

namespace neuma::composer {
namespace {

using midi::Note;

struct Moments {
  std::int64_t count = 0, sum = 0, squares = 0, largest = 0;

  void add(std::int64_t value) {
    ++count;
    sum += value;
    squares += value * value;
    largest = std::max(largest, value);
  }
  double mean() const { return ratio(sum, count); }
  double variance() const { return ratio(count * squares - sum * sum, count * count); }
};

struct Texture {
  double end = 0, sounding = 0, in_chords = 0, lengths = 0;  // T, S, the time with n >= 3, and D.
  double mean_bpm = 0;
  std::size_t starts = 0;
};

/// Walks through the starts and ends together; n(t) is constant from one to the next.
Texture texture_of(const std::vector<Note>& notes, const midi::TempoMap& tempo) {
  std::vector<midi::Ticks> ends(notes.size());
  for (std::size_t i = 0; i < notes.size(); ++i) ends[i] = notes[i].end;
  midi::sort_by(ends, [](midi::Ticks end) { return end.count; });

  Texture texture;
  midi::Ticks now;
  for (std::size_t started = 0, ended = 0; ended < ends.size();) {
    now = started < notes.size() ? std::min(notes[started].start, ends[ended]) : ends[ended];
    const double seconds = tempo.seconds(now).count;
    const double passed = seconds - texture.end;
    const std::size_t sounding = started - ended;
    texture.end = seconds;
    texture.lengths += passed * sounding;
    texture.sounding += sounding >= 1 ? passed : 0;
    texture.in_chords += sounding >= 3 ? passed : 0;

    if (started < notes.size() && notes[started].start == now) ++texture.starts;
    while (started < notes.size() && notes[started].start == now) ++started;
    while (ended < ends.size() && ends[ended] == now) ++ended;
  }
  texture.mean_bpm = tempo.mean_bpm(now);
  return texture;
}

struct Steps {
  std::size_t instruments = 0, count = 0, moving = 0, semitones = 0;
};

Steps steps_of(const std::vector<Note>& notes) {
  std::vector<std::int64_t> instruments(notes.size());
  for (std::size_t i = 0; i < notes.size(); ++i)
    instruments[i] =
        std::int64_t{notes[i].track} << 19 | notes[i].address() << 7 | notes[i].program;
  const std::vector<std::uint32_t> order = midi::rising_order(instruments);

  Steps steps;
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k == 0 || instruments[order[k]] != instruments[order[k - 1]]) {
      ++steps.instruments;
      continue;
    }
    const int step = std::abs(notes[order[k]].pitch - notes[order[k - 1]].pitch);
    ++steps.count;
    steps.moving += step != 0 ? 1 : 0;
    steps.semitones += step;
  }
  return steps;
}

/// The tonic's pitch class, plus 12 if it is minor; -1 if the score gives no key.
int first_key(const midi::Score& score) {
  if (score.key_signatures.empty()) return -1;
  return score.key_signatures[0].tonic() + (score.key_signatures[0].minor ? 12 : 0);
}

class Kind : public FeatureKind {
 public:
  std::string_view name() const override { return "composer"; }
  std::string_view summary() const override {
    return "26 statistics of a MIDI file: tempo, densities, velocities, pitch classes";
  }
  std::span<const std::string_view> endings() const override { return midi::file_endings; }
  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    return feature_names();
  }
  void extract(const Content& input, const Settings& /*settings*/, Sink sink) const override {
    const midi::Score score = notes_of(input);
    require_pitched_notes(score);
    sink(features_of(score));
  }
};

}  // namespace

std::vector<std::string> feature_names() {
  std::vector<std::string> names;
  for (const char* name :
       {"tempo", "num_instruments", "key_signature", "note_density", "pitch_variance",
        "velocity_mean", "velocity_max", "velocity_variance", "polyphony", "rhythmic_density",
        "average_pitch_interval", "chord_density", "pitch_transitions", "average_note_duration"})
    names.emplace_back(name);
  for (int pitch_class = 0; pitch_class < 12; ++pitch_class)
    names.push_back(cat("pc", pitch_class));
  return names;
}

Features features_of(const midi::Score& score) {
  const std::vector<Note> notes = midi::pitched_notes(score);
  const Texture texture = texture_of(notes, midi::TempoMap(score));
  const Steps steps = steps_of(notes);
  Moments pitch, velocity;
  std::size_t pitch_classes[12] = {};
  for (const Note& note : notes) {
    pitch.add(note.pitch);
    velocity.add(note.velocity);
    ++pitch_classes[note.pitch % 12];
  }

  const double statistics[] = {texture.mean_bpm,
                               static_cast<double>(steps.instruments),
                               static_cast<double>(first_key(score)),
                               ratio(notes.size(), texture.end),
                               pitch.variance(),
                               velocity.mean(),
                               static_cast<double>(velocity.largest),
                               velocity.variance(),
                               ratio(texture.lengths, texture.sounding),
                               ratio(texture.starts, texture.end),
                               ratio(steps.semitones, steps.count),
                               ratio(texture.in_chords, texture.sounding),
                               ratio(steps.moving, steps.count),
                               ratio(texture.lengths, notes.size())};
  Features features;
  float* next = std::copy(std::begin(statistics), std::end(statistics), features.data());
  for (const std::size_t count : pitch_classes)
    *next++ = static_cast<float>(ratio(count, notes.size()));
  return features;
}

std::vector<float> features_over_time(const midi::Score& score, std::size_t spans) {
  // Each slice would otherwise walk through the controls, which no feature reads.
  midi::Score bare{.ppq = score.ppq,
                   .notes = midi::pitched_notes(score),
                   .tempos = score.tempos,
                   .key_signatures = score.key_signatures};
  const midi::TempoMap tempo(bare);
  const double length = tempo.seconds(bare.notes_end()).count;
  const auto edge = [&](std::size_t n) { return tempo.ticks(midi::Seconds(length * n / spans)); };
  std::vector<float> rows;
  for (std::size_t n = 0; n < spans; ++n) {
    const Features row = features_of(midi::slice(bare, edge(n), edge(n + 1)));
    rows.insert(rows.end(), row.begin(), row.end());
  }
  return rows;
}

void require_pitched_notes(const midi::Score& score) {
  for (const Note& note : score.notes) {
    if (!note.is_drum()) return;
  }
  fail("expected pitched notes, found ", score.notes.empty() ? "no notes" : "only drums");
}

const FeatureKind& feature_kind() {
  static const Kind kind;
  return kind;
}

}  // namespace neuma::composer
