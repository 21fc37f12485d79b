// Most features are shares, or rates by the clock's seconds, so that pieces of any length compare.
#include <neuma/base/ratio.h>
#include <neuma/tasks/melody/line.h>
#include <neuma/tasks/melody/tally.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace neuma::melody {
namespace {

struct Moments {
  double count = 0, sum = 0, squares = 0;

  void add(double value) {
    count += 1;
    sum += value;
    squares += value * value;
  }
  double mean() const { return ratio(sum, count); }
  double deviation() const {
    return std::sqrt(std::max(ratio(squares, count) - mean() * mean(), 0.0));
  }
};

void add_pitches(const Line& line, Features& features) {
  std::array<std::uint32_t, midi::pitch_count> counts{};
  Moments pitch;
  for (const Onset& onset : line) {
    ++counts[onset.top];
    pitch.add(onset.top);
  }
  double concentration = 0, below = 0, lowest = 0, highest = 0, used = 0;
  for (int i = 0; i < midi::pitch_count; ++i) {
    const double share = counts[i] / pitch.count;
    concentration += share * share;
    used += share > 0;
    if (below <= 0.05) lowest = i;
    if (below <= 0.95) highest = i;
    below += share;
  }
  features.add("top_pitch", pitch.mean());
  features.add("pitch_deviation", pitch.deviation());
  features.add("pitch_range", highest - lowest);
  features.add("low_pitch", lowest);
  features.add("pitches", used);
  features.add("pitch_variety", 1 / concentration);
}

void add_intervals(const Line& line, Features& features) {
  std::array<double, 14> sizes{};
  double turns = 0, returns = 0, runs = 0, total = 0;
  int before = 0;
  for (std::size_t i = 1; i < line.size(); ++i) {
    const int move = line[i].top - line[i - 1].top, size = std::min(std::abs(move), 13);
    sizes[size] += 1;
    total += size;
    turns += move * before < 0;
    returns += move != 0 && move == -before;
    runs += move * before > 0 && move * before <= 4;
    before = move;
  }
  const double moves = line.size();
  features.add("repeats", sizes[0] / moves);
  features.add("semitones", sizes[1] / moves);
  features.add("tones", sizes[2] / moves);
  features.add("thirds", (sizes[3] + sizes[4]) / moves);
  features.add("fifths", (sizes[5] + sizes[6] + sizes[7]) / moves);
  features.add("leaps",
               (sizes[8] + sizes[9] + sizes[10] + sizes[11] + sizes[12] + sizes[13]) / moves);
  features.add("stepwise", ratio(sizes[1] + sizes[2], moves - sizes[0]));
  features.add("mean_move", ratio(total, moves - sizes[0]));
  features.add("turns", turns / moves);
  features.add("returns", returns / moves);
  features.add("runs", runs / moves);
}

/// Times are in seconds here. Singers keep to a few syllables a second, hold the ends of their
/// phrases, and breathe.
void add_phrasing(const Line& line, const Clock& clock, Features& features) {
  std::array<double, 5> paces{};
  Moments pace, length, phrase;
  double overlaps = 0, even = 0, held = 0, breaths = 0, pauses = 0, sung = 0, playing = 0;
  double before = 0, phrase_start = line[0].start, singable = 0;
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    const double step = (line[i + 1].start - line[i].start) * clock.seconds_per_beat;
    const double sounds = (line[i].end - line[i].start) * clock.seconds_per_beat;
    paces[(step > 0.14) + (step > 0.3) + (step > 0.6) + (step > 1.2)] += 1;
    pace.add(std::sqrt(std::min(step, 2.0)));
    length.add(std::sqrt(std::min(sounds, 2.0)));
    overlaps += sounds > step + 0.1;
    even += std::abs(step - before) < 0.15 * step;
    held += std::min(sounds / step, 1.0);
    playing += std::min(step, 3.0);
    breaths += step - sounds > 0.25 && step - sounds < 3 && step > 1.5 * before;
    pauses += step - sounds >= 6;
    singable += step > 0.14 && step < 1.2 && std::abs(line[i + 1].top - line[i].top) <= 5;
    if (step > 0.7 && step > 1.9 * before) {
      const double seconds = (line[i].start - phrase_start) * clock.seconds_per_beat;
      phrase.add(std::min(seconds, 20.0));
      sung += seconds > 1 && seconds < 8;
      phrase_start = line[i + 1].start;
    }
    before = step;
  }
  const double count = line.size(), seconds = clock.length * clock.seconds_per_beat;
  features.add("very_quick", paces[0] / count);
  features.add("quick", paces[1] / count);
  features.add("moderate", paces[2] / count);
  features.add("slow", paces[3] / count);
  features.add("very_slow", paces[4] / count);
  features.add("pace", pace.mean());
  features.add("pace_deviation", pace.deviation());
  features.add("length", length.mean());
  features.add("length_deviation", length.deviation());
  features.add("overlaps", overlaps / count);
  features.add("even", even / count);
  features.add("legato", held / count);
  features.add("breaths", breaths / count);
  features.add("breath_rate", breaths / seconds);
  features.add("pause_rate", pauses / seconds);
  features.add("phrase_length", phrase.mean());
  features.add("phrase_rate", sung / seconds);
  features.add("singable_rate", singable / seconds);
  features.add("onset_rate", count / seconds);
  features.add("playing", playing / seconds);
}

/// An accompaniment repeats itself bar after bar; a tune only when its verse comes round again.
void add_novelty(const Line& line, Features& features) {
  Tally tunes(line.size()), rhythms(line.size());
  std::uint32_t pitches = 0;
  std::uint64_t steps = 0;
  double twice = 0, on_beat = 0, on_bar = 0, off_eighth = 0, echoes = 0;
  for (std::size_t i = 0, bar_ago = 0; i < line.size(); ++i) {
    const std::uint32_t cell = line[i].cell;
    pitches = pitches << 8 | line[i].top;
    steps = steps << 10 | std::min(i > 0 ? cell - line[i - 1].cell : 0, 16U);
    twice += tunes.add(pitches) == 1;
    rhythms.add(steps << 4);
    on_beat += cell % 4 == 0;
    on_bar += cell % 8 == 0;
    off_eighth += cell % 2;
    while (line[bar_ago].start < line[i].start - 4.1) ++bar_ago;
    echoes += line[bar_ago].cell + 16 == cell;
  }
  const double count = line.size();
  features.add("motifs", std::sqrt(tunes.distinct()));
  features.add("motif_share", tunes.distinct() / count);
  features.add("repeated_motifs", std::sqrt(twice));
  features.add("rhythms", std::sqrt(rhythms.distinct()));
  features.add("rhythm_share", rhythms.distinct() / count);
  features.add("on_beat", on_beat / count);
  features.add("on_strong_beat", on_bar / count);
  features.add("on_sixteenth", off_eighth / count);
  features.add("as_bar_before", echoes / count);
}

void add_form(const Line& line, const Clock& clock, Features& features) {
  std::array<bool, 20> sections{};
  double early = 0;
  for (const Onset& onset : line) {
    sections[static_cast<int>(onset.start / clock.length * 20)] = true;
    early += onset.start < 0.4 * clock.length;
  }
  features.add("entry", line[0].start / clock.length);
  features.add("entry_seconds", std::min(line[0].start * clock.seconds_per_beat, 90.0));
  features.add("exit", line.back().start / clock.length);
  features.add("sections", std::count(sections.begin(), sections.end(), true));
  features.add("early", early / line.size());
}

void add_touch(const Line& line, Features& features) {
  Moments velocity;
  for (const Onset& onset : line) velocity.add(onset.velocity);
  features.add("velocity", velocity.mean());
  features.add("velocity_deviation", velocity.deviation());
}

}  // namespace

void Features::add(const char* name, double value) {
  names.push_back(name);
  values.push_back(static_cast<float>(value));
}

Clock::Clock(midi::Ticks first, midi::Ticks last, int ppq, double bpm)
    : seconds_per_beat(60 / bpm),
      per_tick_(1.0 / ppq),
      origin_(first.count - first.count % (4 * std::int64_t{ppq})) {
  length = beats(last) + 1;
}

Line line_of(const midi::Part& part, const Clock& clock) {
  Line line;
  line.reserve(part.notes.size());
  for (const midi::Note& note : part.notes) {
    const double start = clock.beats(note.start), end = clock.beats(note.end);
    if (line.empty() || start - line.back().start > 0.09) {
      line.push_back({start, end, Clock::cell(start), note.pitch, note.velocity});
    }
    Onset& onset = line.back();
    onset.end = std::max(onset.end, end);
    onset.top = std::max(onset.top, note.pitch);
    onset.velocity = std::max(onset.velocity, note.velocity);
  }
  return line;
}

void add_line_features(const Line& line, const Clock& clock, Features& features) {
  add_pitches(line, features);
  add_intervals(line, features);
  add_phrasing(line, clock, features);
  add_novelty(line, features);
  add_form(line, clock, features);
  add_touch(line, features);
}

}  // namespace neuma::melody
