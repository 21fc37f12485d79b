#include <neuma/base/error.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/composer/events.h>

#include <algorithm>
#include <bit>

namespace neuma::composer {
namespace {

/// Times are compared in whole milliseconds.
constexpr int per_second = 1000, together = 30;

class PitchSet {
 public:
  void add(int pitch) { words_[pitch / 64] |= std::uint64_t{1} << pitch % 64; }

  /// Calls `keep(pitch)` from the lowest pitch up, and removes those for which it is false.
  template <class Keep>
  void filter(const Keep& keep) {
    for (int word = 0; word < 2; ++word) {
      for (std::uint64_t left = words_[word]; left != 0; left &= left - 1) {
        const int bit = std::countr_zero(left);
        words_[word] ^= std::uint64_t{!keep(64 * word + bit)} << bit;
      }
    }
  }

 private:
  std::uint64_t words_[2] = {};
};

/// The last event, from `first` on, whose time is before `end`; at least `first`.
std::size_t last_before(std::span<const std::int64_t> times, std::size_t first, std::int64_t end) {
  // Most notes last a few events, so the search starts close by.
  std::size_t reach = 2;
  while (first + reach < times.size() && times[first + reach] < end) reach *= 2;
  const auto stop = times.begin() + std::min(first + reach, times.size());
  return std::lower_bound(times.begin() + first + 1, stop, end) - times.begin() - 1;
}

}  // namespace

std::vector<float> note_table(const midi::Score& score) {
  const std::vector<midi::Note> notes = midi::pitched_notes(score);
  const midi::TempoMap tempo(score);
  std::vector<std::int64_t> times;
  std::vector<std::size_t> first_notes;
  std::int64_t previous = 0;
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (i > 0 && notes[i].start == notes[i - 1].start) continue;
    const std::int64_t start = tempo.steps(notes[i].start, per_second);
    if (i == 0 || start - previous > together) {
      times.push_back(start);
      first_notes.push_back(i);
    }
    previous = start;
  }
  first_notes.push_back(notes.size());

  std::vector<float> table;
  table.reserve(notes.size() * note_columns);
  midi::Ticks ends[midi::pitch_count];
  for (std::size_t event = 0; event < times.size(); ++event) {
    PitchSet struck;
    for (std::size_t i = first_notes[event]; i < first_notes[event + 1]; ++i) {
      struck.add(notes[i].pitch);
      ends[notes[i].pitch] = std::max(ends[notes[i].pitch], notes[i].end);
    }
    struck.filter([&](int pitch) {
      const std::int64_t end = tempo.steps(ends[pitch], per_second) - together;
      table.push_back(static_cast<float>(event));
      table.push_back(static_cast<float>(pitch));
      table.push_back(static_cast<float>(last_before(times, event, end)));
      return false;
    });
  }
  return table;
}

std::vector<Event> events_of(std::span<const float> table) {
  std::vector<Event> events;
  PitchSet sounding;
  float last[midi::pitch_count] = {};
  while (table.size() >= note_columns) {
    const float now = table[0];
    std::size_t size = 0;
    do {
      const float pitch = table[size + 1];
      if (!(pitch >= 0 && pitch < midi::pitch_count))
        fail("expected a pitch from 0 to 127, found ", pitch);
      sounding.add(static_cast<int>(pitch));
      last[static_cast<int>(pitch)] = table[size + 2];
      size += note_columns;
    } while (size + note_columns <= table.size() && table[size] == now);

    Event& event = events.emplace_back(Event{table.first(size)});
    sounding.filter([&](int pitch) {
      if (event.sounding++ == 0) event.lowest = pitch;
      event.highest = pitch;
      event.classes |= 1U << pitch % 12;
      return last[pitch] > now;
    });
    table = table.subspan(size);
  }
  return events;
}

}  // namespace neuma::composer
