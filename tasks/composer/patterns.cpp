// A family turns the events into a string of symbols, and counts each run of 1 to n of them.
#include <neuma/base/bytes.h>
#include <neuma/tasks/composer/patterns.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace neuma::composer {
namespace {

using Events = std::span<const Event>;
using Symbols = std::vector<std::uint64_t>;

/// One symbol for several numbers, each between -2048 and 4095.
constexpr std::uint64_t symbol(std::int64_t a, std::int64_t b = 0, std::int64_t c = 0) {
  return a + b * 8192 + c * 8192 * 8192;
}

/// Leaps beyond two octaves count as two octaves.
int interval(int from, int to) { return std::clamp(to - from, -24, 24); }

/// A set of pitch classes, transposed so that `root` is C.
constexpr unsigned above(unsigned classes, int root) {
  return (classes | classes << 12) >> root % 12 & 0xFFF;
}

unsigned chord_of(const Event& event) { return above(event.classes, event.lowest); }

/// One name for all transpositions of a set of pitch classes: the lowest.
unsigned set_class(unsigned classes) {
  static const std::array<std::uint16_t, 4096> names = [] {
    std::array<std::uint16_t, 4096> lowest;
    for (unsigned set = 0; set < lowest.size(); ++set) {
      lowest[set] = set;
      for (int root = 1; root < 12; ++root)
        lowest[set] = std::min<unsigned>(lowest[set], above(set, root));
    }
    return lowest;
  }();
  return names[classes];
}

// Lines.

void line(Events events, int Event::*pitch, Symbols& symbols) {
  for (std::size_t t = 1; t < events.size(); ++t) {
    const int step = interval(events[t - 1].*pitch, events[t].*pitch);
    if (step != 0) symbols.push_back(symbol(step));
  }
}

void melody(Events events, Symbols& symbols) { line(events, &Event::highest, symbols); }

void bass(Events events, Symbols& symbols) { line(events, &Event::lowest, symbols); }

/// From the highest struck note to the next, in whichever voice.
void tops(Events events, Symbols& symbols) {
  for (std::size_t t = 1; t < events.size(); ++t)
    symbols.push_back(symbol(interval(events[t - 1].top(), events[t].top())));
}

/// From each note to the next: up through a chord, and then down to the next one.
void all_notes(Events events, Symbols& symbols) {
  int previous = -1;
  for (const Event& event : events) {
    for (std::size_t note = 0; note < event.struck(); ++note) {
      if (previous >= 0)
        symbols.push_back(symbol(std::clamp(event.pitch(note) - previous, -36, 36)));
      previous = event.pitch(note);
    }
  }
}

// Counterpoint.

/// The interval between the outer voices, and the step by which the upper one came to it.
void outer_voices(Events events, Symbols& symbols) {
  for (std::size_t t = 1; t < events.size(); ++t) {
    const Event& now = events[t];
    symbols.push_back(
        symbol((now.highest - now.lowest) % 12, interval(events[t - 1].highest, now.highest)));
  }
}

/// How the highest and the lowest struck note move together.
void motion(Events events, Symbols& symbols) {
  for (std::size_t t = 1; t < events.size(); ++t) {
    const Event &before = events[t - 1], &now = events[t];
    symbols.push_back(
        symbol(interval(before.top(), now.top()), interval(before.bottom(), now.bottom())));
  }
}

// Harmony.

void chords(Events events, Symbols& symbols) {
  for (const Event& event : events) symbols.push_back(chord_of(event));
}

/// Two chords, and the step of the bass between them.
void progressions(Events events, Symbols& symbols) {
  for (std::size_t t = 1; t < events.size(); ++t) {
    const Event &before = events[t - 1], &now = events[t];
    symbols.push_back(
        symbol(chord_of(before), chord_of(now), (now.lowest - before.lowest + 132) % 12));
  }
}

/// The pitch classes of four events together: broken chords, scales and chromatic runs.
void collections(Events events, Symbols& symbols) {
  for (std::size_t t = 3; t < events.size(); ++t) {
    symbols.push_back(set_class(events[t - 3].classes | events[t - 2].classes |
                                events[t - 1].classes | events[t].classes));
  }
}

// Texture.

void pitches(Events events, Symbols& symbols) {
  for (const Event& event : events) {
    for (std::size_t note = 0; note < event.struck(); ++note) symbols.push_back(event.pitch(note));
  }
}

/// How wide and how full the sound is.
void spans(Events events, Symbols& symbols) {
  for (const Event& event : events)
    symbols.push_back(symbol(event.highest - event.lowest, std::min(event.sounding, 15)));
}

/// The exact spacing of the notes that are struck together.
void voicings(Events events, Symbols& symbols) {
  for (const Event& event : events) {
    std::uint64_t voicing = 0;
    for (std::size_t note = 1; note < event.struck(); ++note)
      voicing = mix(voicing + event.pitch(note) - event.bottom());
    symbols.push_back(voicing);
  }
}

/// How many notes are struck together: the figure of an accompaniment.
void densities(Events events, Symbols& symbols) {
  for (const Event& event : events) symbols.push_back(std::min<std::size_t>(event.struck(), 6));
}

struct Family {
  void (*spell)(Events, Symbols&);
  std::size_t longest_run;
  const char* name;
};

constexpr Family families[] = {{melody, 4, "melodic intervals"},
                               {bass, 3, "bass line"},
                               {tops, 3, "highest struck notes"},
                               {all_notes, 3, "note-to-note intervals"},
                               {outer_voices, 2, "outer voices"},
                               {motion, 2, "motion of the voices"},
                               {chords, 1, "chords"},
                               {progressions, 1, "chord progressions"},
                               {collections, 1, "scales and broken chords"},
                               {pitches, 1, "pitches"},
                               {spans, 1, "width and fullness"},
                               {voicings, 1, "voicings"},
                               {densities, 5, "notes struck together"}};
static_assert(std::size(families) == family_count);

/// The counts of one block. A bit for each column finds those in use without a pass over all.
class Counts {
 public:
  void add_runs(const Symbols& symbols, std::size_t longest) {
    // A run's hash is a polynomial in its symbols, of which the highest bits are the best mixed.
    constexpr std::uint64_t factor = 0x9E3779B97F4A7C15;
    for (std::size_t first = 0; first < symbols.size(); ++first) {
      const std::size_t end = std::min(first + longest, symbols.size());
      std::uint64_t hash = factor;
      for (std::size_t i = first; i < end; ++i) {
        hash = (hash + symbols[i]) * factor;
        const std::size_t column = hash >> (64 - std::countr_zero(family_columns));
        ++counts_[column];
        used_[column / 64] |= std::uint64_t{1} << column % 64;
      }
      total_ += end - first;
    }
  }

  /// Appends the block to a row, and starts again from zero.
  void move_to(nn::SparseRow& row, std::size_t first_column) {
    const float share = 1 / static_cast<float>(std::max<std::size_t>(total_, 1) * family_count);
    for (std::size_t word = 0; word < std::size(used_); ++word) {
      for (; used_[word] != 0; used_[word] &= used_[word] - 1) {
        const std::size_t column = 64 * word + std::countr_zero(used_[word]);
        row.push_back({static_cast<std::uint32_t>(first_column + column),
                       std::sqrt(static_cast<float>(counts_[column]) * share)});
        counts_[column] = 0;
      }
    }
    total_ = 0;
  }

 private:
  std::vector<std::uint32_t> counts_ = std::vector<std::uint32_t>(family_columns);
  std::uint64_t used_[family_columns / 64] = {};
  std::size_t total_ = 0;
};

}  // namespace

const char* family_name(std::size_t family) { return families[family].name; }

nn::SparseRow patterns_of(Events events) {
  nn::SparseRow row;
  Counts counts;
  Symbols symbols;
  for (std::size_t f = 0; f < family_count; ++f) {
    symbols.clear();
    families[f].spell(events, symbols);
    counts.add_runs(symbols, families[f].longest_run);
    counts.move_to(row, f * family_columns);
  }
  row.shrink_to_fit();
  return row;
}

}  // namespace neuma::composer
