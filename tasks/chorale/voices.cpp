#include <neuma/base/error.h>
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

double mean_pitch(const Voice& voice) {
  double sum = 0;
  for (const midi::Note& note : voice) sum += note.pitch;
  return sum / static_cast<double>(voice.size());
}

struct Bar {
  bool compound;
  int steps;

  Bar(const midi::TimeSignature& metre, Beat beat)
      : compound(beat == Beat::felt && metre.denominator == 8 && metre.numerator % 3 == 0),
        steps(std::max(1, compound ? metre.numerator / 3 * steps_per_beat
                                   : 16 * metre.numerator / metre.denominator)) {}

  /// From the start of the bar to one of its steps.
  int sixteenths_to(int step) const {
    constexpr int into_beat[] = {0, 2, 4, 5};
    return compound ? step / steps_per_beat * 6 + into_beat[step % steps_per_beat] : step;
  }
};

}  // namespace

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

void mark_fermatas(Timeline& timeline, const midi::Score& score) {
  for (const midi::Text& text : score.texts) {
    if (text.kind == midi::Text::Kind::marker && lower(trim(text.bytes)) == "fermata")
      mark_fermata(timeline.metadata, timeline.step_at(text.time));
  }
}

void check_length(double steps) {
  if (steps > most_steps)
    fail("it is longer than the limit of ", most_steps / steps_per_beat, " beats");
}

Timeline timeline_of(const midi::Score& score, midi::Ticks end, Beat beat, int position) {
  const std::vector<midi::TimeSignature>& metres = score.time_signatures;
  const std::vector<midi::KeySignature>& keys = score.key_signatures;
  const double sixteenth = score.ppq / 4.0;
  std::size_t next_metre = 0;
  std::size_t next_key = 0;
  while (next_metre < metres.size() && metres[next_metre].time.count == 0) ++next_metre;
  Bar bar(score.time_signature_at(midi::Ticks(0)), beat);
  if (next_metre < metres.size()) {
    // A first bar that is shorter than the second is the end of such a bar.
    const Bar second(metres[next_metre], beat);
    const double length = static_cast<double>(metres[next_metre].time.count) / sixteenth;
    for (int step = 1; step < second.steps; ++step) {
      if (second.sixteenths_to(second.steps) - second.sixteenths_to(step) != length) continue;
      bar = second;
      position = step;
    }
  }

  Timeline timeline{{0}, {}};
  int sharps = Metadata::no_key;
  do {
    check_length(timeline.steps() + 1);
    const double now = timeline.ticks.back();
    const auto is_due = [&](midi::Ticks time) {
      return static_cast<double>(time.count) < now + sixteenth / 2;
    };
    for (; next_metre < metres.size() && is_due(metres[next_metre].time); position = 0)
      bar = Bar(metres[next_metre++], beat);
    while (next_key < keys.size() && is_due(keys[next_key].time)) sharps = keys[next_key++].sharps;
    timeline.metadata.push_back({position, bar.steps, false, sharps});
    timeline.ticks.push_back(
        now + sixteenth * (bar.sixteenths_to(position + 1) - bar.sixteenths_to(position)));
    position = (position + 1) % bar.steps;
  } while (timeline.ticks.back() < static_cast<double>(end.count));
  mark_fermatas(timeline, score);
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
  const Timeline timeline = timeline_of(score, end, Beat::quarter);
  Grid grid{std::vector<Chord>(timeline.steps()), timeline.metadata};
  for (int voice = 0; voice < voice_count; ++voice)
    write_voice(grid, voice, voices[voice], timeline, losses);
  return grid;
}

}  // namespace neuma::chorale
