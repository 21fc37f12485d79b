#include <neuma/base/error.h>
#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/composer/events.h>

#include <algorithm>
#include <bit>

namespace neuma::composer {
namespace {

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

/// A share, which is no ratio of note values, of the gap between starts that lies a quarter of the
/// way through the piece's time when its gaps are sorted. Weighting by time discounts the many tiny
/// gaps within played chords, and a cap the few long rests.
std::int64_t relative_window(std::span<const std::int64_t> starts) {
  std::vector<std::int64_t> gaps;
  for (std::size_t i = 1; i < starts.size(); ++i) {
    if (starts[i] > starts[i - 1]) gaps.push_back(starts[i] - starts[i - 1]);
  }
  if (gaps.empty()) return 0;
  midi::sort_by(gaps, [](std::int64_t gap) { return gap; });
  const std::int64_t cap = gaps[gaps.size() * 19 / 20];
  std::int64_t total = 0, passed = 0;
  for (const std::int64_t gap : gaps) total += std::min(gap, cap);
  auto gap = gaps.begin();
  // The margin keeps an exact quarter from falling either way by rounding.
  while ((passed += *gap) < total / 4 - total / 4000) ++gap;
  return static_cast<std::int64_t>(0.2309 * static_cast<double>(*gap));
}

/// Moves the scale that holds the most notes to the white keys, and the mean pitch as near to
/// middle C as that allows.
void move_to_c(std::span<float> table) {
  const auto pitch = [&](std::size_t note) -> float& { return table[note * note_columns + 1]; };
  const auto notes = static_cast<std::int64_t>(table.size() / note_columns);
  if (notes == 0) return;
  // Classes count from the first note, so that a tie goes the same way in every key.
  const int first = static_cast<int>(pitch(0));
  std::int64_t counts[12] = {}, sum = 0;
  for (std::int64_t i = 0; i < notes; ++i) {
    ++counts[(static_cast<int>(pitch(i)) - first + 132) % 12];
    sum += static_cast<int>(pitch(i));
  }
  std::int64_t in_scale[12] = {};
  for (int root = 0; root < 12; ++root) {
    for (const int degree : {0, 2, 4, 5, 7, 9, 11}) in_scale[root] += counts[(root + degree) % 12];
  }
  const auto c = first + (std::max_element(in_scale, in_scale + 12) - in_scale);
  const std::int64_t highest = sum / notes + 6, centre = highest - (highest - c + 144) % 12;
  for (std::int64_t i = 0; i < notes; ++i)
    pitch(i) =
        std::clamp<float>(pitch(i) + static_cast<float>(60 - centre), 0, midi::pitch_count - 1);
}

}  // namespace

std::vector<float> note_table(const midi::Score& score, Reading reading) {
  const std::vector<midi::Note> notes = midi::pitched_notes(score);
  const midi::TempoMap tempo(score);
  const int per_second = reading == Reading::relative ? 1'000'000 : 1000;
  std::vector<std::int64_t> starts(notes.size());
  for (std::size_t i = 0; i < notes.size(); ++i) {
    const bool repeats = i > 0 && notes[i].start == notes[i - 1].start;
    starts[i] = repeats ? starts[i - 1] : tempo.steps(notes[i].start, per_second);
  }
  const std::int64_t together = reading == Reading::relative ? relative_window(starts) : 30;
  std::vector<std::int64_t> times;
  std::vector<std::size_t> first_notes;
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (i > 0 && starts[i] - starts[i - 1] <= together) continue;
    times.push_back(starts[i]);
    first_notes.push_back(i);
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
  if (reading == Reading::relative) move_to_c(table);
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
