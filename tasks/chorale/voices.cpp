#include <neuma/base/error.h>
#include <neuma/base/ranking.h>
#include <neuma/tasks/chorale/voices.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

/// The notes with each value of `key`, in the order of those values.
std::vector<Voice> split_by(const Voice& notes, int (*key)(const midi::Note&)) {
  std::vector<int> keys;
  std::vector<Voice> voices;
  for (const midi::Note& note : notes) {
    const auto place = std::lower_bound(keys.begin(), keys.end(), key(note)) - keys.begin();
    if (place == std::ssize(keys) || keys[place] != key(note)) {
      keys.insert(keys.begin() + place, key(note));
      voices.emplace(voices.begin() + place);
    }
    voices[place].push_back(note);
  }
  return voices;
}

void check_length(double steps) {
  if (steps > most_steps)
    fail("it is longer than the limit of ", most_steps / steps_per_beat, " beats");
}

/// A bar of `units` equal parts, of which `group` make a beat. The last beat takes any left over.
struct Bar {
  double unit = 1;  // In sixteenths.
  int units, group = steps_per_beat, steps;

  Bar(const midi::TimeSignature& metre, std::optional<Pace> pace)
      : units(std::max(1, 16 * metre.numerator / metre.denominator)), steps(units) {
    if (!pace) return;
    constexpr double quickest = 0.4, slowest = 1.45;  // A beat's seconds.
    unit = 16.0 / metre.denominator;
    units = std::max(1, metre.numerator);
    group = 1;
    if (units % 3 == 0 && (units > 3 || metre.denominator >= 8)) {
      if (3 * unit * pace->seconds <= slowest || pace->usual >= 3 * unit) group = 3;
    } else {
      for (; unit * pace->seconds > slowest && unit > std::max(1.0, pace->usual); unit /= 2)
        units *= 2;
      for (; units % 2 == 0 && (unit * pace->seconds < quickest || pace->usual >= 2 * unit);
           unit *= 2)
        units /= 2;
      if (unit * pace->seconds < quickest && units > 1) group = 2;
    }
    steps = units / group * steps_per_beat;
  }

  /// From the start of the bar to one of its steps, or to its end.
  double sixteenths_to(int step) const {
    if (step == steps) return units * unit;
    const int before = step / steps_per_beat * group, part = step % steps_per_beat;
    const int size = steps - step <= steps_per_beat && group == 2 ? units - before : group;
    return unit * (before + size * (size == 3 ? in_thirds[part] : part / 4.0));
  }
};

}  // namespace

midi::Ticks end_of(const Voice& notes) {
  midi::Ticks end;
  for (const midi::Note& note : notes) end = std::max({end, note.end, note.start + midi::Ticks(1)});
  return end;
}

double mean_pitch(const Voice& notes) {
  double sum = 0;
  for (const midi::Note& note : notes) sum += note.pitch;
  return sum / static_cast<double>(notes.size());
}

double usual_length(const Voice& notes) {
  std::vector<double> lengths = {static_cast<double>(notes.back().duration().count)};
  for (std::size_t n = 1; n < notes.size(); ++n)
    lengths.push_back(start_of(notes[n]) - start_of(notes[n - 1]));
  return std::max(1.0, sorted(lengths)[(lengths.size() - 1) / 2]);
}

std::vector<Voice> voices_of(const midi::Score& score) {
  const Voice notes = midi::pitched_notes(score);
  std::vector<Voice> voices = split_by(notes, [](const midi::Note& n) -> int { return n.track; });
  if (voices.size() != voice_count)
    voices = split_by(notes, [](const midi::Note& n) -> int { return n.address(); });
  if (voices.size() != voice_count) {
    voices = split_by(notes, [](const midi::Note& n) { return n.track << 12 | n.address(); });
  }
  if (voices.size() != voice_count || mean_pitch(voices[soprano]) >= mean_pitch(voices[bass]))
    return voices;
  for (int upper = 0; upper < voice_count; ++upper) {
    for (int lower = upper + 1; lower < voice_count; ++lower) {
      if (mean_pitch(voices[lower]) > mean_pitch(voices[upper])) voices[upper].swap(voices[lower]);
    }
  }
  return voices;
}

int Timeline::step_at(midi::Ticks time) const {
  const auto tick = static_cast<double>(time.count);
  const auto after = std::lower_bound(ticks.begin() + 1, ticks.end() - 1, tick);
  return static_cast<int>(after - ticks.begin()) - (tick - after[-1] < *after - tick ? 1 : 0);
}

void mark_fermata(std::span<Metadata> metadata, int step) {
  for (int n = step; n < step + steps_per_beat && n < std::ssize(metadata); ++n)
    metadata[n].fermata = true;
}

Timeline timeline_of(const midi::Score& score, midi::Ticks end, std::optional<Pace> pace) {
  const std::vector<midi::TimeSignature>& metres = score.time_signatures;
  const std::vector<midi::KeySignature>& keys = score.key_signatures;
  const double sixteenth = score.ppq / 4.0;
  check_length(static_cast<double>(end.count) / sixteenth);
  std::size_t next_metre = 0;
  std::size_t next_key = 0;
  while (next_metre < metres.size() && metres[next_metre].time.count == 0) ++next_metre;
  Bar bar(score.time_signature_at(midi::Ticks(0)), pace);
  int position = 0;
  double bar_line = 0;
  if (next_metre < metres.size()) {
    // A first bar that is shorter than the second is the end of such a bar.
    const Bar second(metres[next_metre], pace);
    const double missing = second.sixteenths_to(second.steps) -
                           static_cast<double>(metres[next_metre].time.count) / sixteenth;
    if (missing > 0 && (pace || missing == std::floor(missing))) {
      bar = second;
      bar_line = -missing * sixteenth;
      if (!pace) position = static_cast<int>(missing);
    }
  }

  Timeline timeline{{pace ? bar_line : 0}, {}};
  int sharps = Metadata::no_key;
  do {
    check_length(timeline.steps() + 1);
    double& now = timeline.ticks.back();
    const auto is_due = [&](midi::Ticks time) {
      return static_cast<double>(time.count) < now + sixteenth / 2;
    };
    for (; next_metre < metres.size() && is_due(metres[next_metre].time); position = 0) {
      if (pace) now = static_cast<double>(metres[next_metre].time.count);
      bar = Bar(metres[next_metre++], pace);
    }
    while (next_key < keys.size() && is_due(keys[next_key].time)) sharps = keys[next_key++].sharps;
    timeline.metadata.push_back({position, bar.steps, false, sharps});
    if (position == 0) bar_line = now;
    timeline.ticks.push_back(bar_line + sixteenth * bar.sixteenths_to(position + 1));
    position = (position + 1) % bar.steps;
  } while (timeline.ticks.back() < static_cast<double>(end.count));

  for (const midi::Text& text : score.texts) {
    if (text.kind == midi::Text::Kind::marker && lower(trim(text.bytes)) == "fermata")
      mark_fermata(timeline.metadata, timeline.step_at(text.time));
  }
  return timeline;
}

void Losses::operator+=(const Losses& other) {
  notes += other.notes;
  moved += other.moved;
  double_stops += other.double_stops;
  crowded += other.crowded;
}

std::string Losses::text() const {
  return cat("of ", counted(notes, "note"), ", ", moved,
             " moved to the nearest sixteenth; dropped ", double_stops, " in double stops and ",
             crowded, " too quick for the grid");
}

void write_voice(Grid& grid, int voice, const Voice& notes, const Timeline& timeline,
                 Losses& losses) {
  const auto error_of = [&](const midi::Note& note, int step) {
    return std::abs(static_cast<double>(note.start.count) - timeline.ticks[step]);
  };
  std::vector<const midi::Note*> starting(grid.steps());
  for (const midi::Note& note : notes) {
    const int step = std::min(timeline.step_at(note.start), grid.steps() - 1);
    const midi::Note*& kept = starting[step];
    if (kept == nullptr) {
      kept = &note;
    } else if (kept->start == note.start) {
      ++losses.double_stops;
      if (voice == bass ? note.pitch < kept->pitch : note.pitch > kept->pitch) kept = &note;
    } else {
      ++losses.crowded;
      if (error_of(note, step) < error_of(*kept, step)) kept = &note;
    }
  }
  losses.notes += notes.size();
  for (int step = 0, end = 0; step < grid.steps(); ++step) {
    const midi::Note* note = starting[step];
    grid[{step, voice}] = note != nullptr ? note->pitch : step < end ? hold : rest;
    if (note == nullptr) continue;
    end = timeline.step_at(note->end);
    losses.moved += error_of(*note, step) >= 1 ? 1 : 0;
  }
}

Grid grid_of(const midi::Score& score, Losses& losses) {
  const std::vector<Voice> voices = voices_of(score);
  if (voices.size() != voice_count)
    fail("expected 4 voices, each in a track or channel of its own, found ", voices.size());
  midi::Ticks end;
  for (const Voice& voice : voices) {
    for (const midi::Note& note : voice) end = std::max(end, note.end);
  }
  const Timeline timeline = timeline_of(score, end);
  Grid grid{std::vector<Chord>(timeline.steps()), timeline.metadata};
  for (int voice = 0; voice < voice_count; ++voice)
    write_voice(grid, voice, voices[voice], timeline, losses);
  return grid;
}

}  // namespace neuma::chorale
