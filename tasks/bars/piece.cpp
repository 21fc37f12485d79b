#include <neuma/tasks/bars/piece.h>

#include <algorithm>

namespace neuma::bars {
namespace {

/// Adds a key to the rising `keys` if it is free, and two hands can still hold them all.
bool take_key(std::vector<int>& keys, int key) {
  constexpr int fingers = 5, reach = 16;
  auto place = std::lower_bound(keys.begin(), keys.end(), key);
  if (place != keys.end() && *place == key) return false;
  place = keys.insert(place, key);
  std::size_t held = 0;
  for (int hand = 0; hand < 2; ++hand) {
    const std::size_t first = held;
    while (held < keys.size() && held - first < fingers && keys[held] - keys[first] <= reach)
      ++held;
  }
  if (held == keys.size()) return true;
  keys.erase(place);
  return false;
}

}  // namespace

std::vector<int> to_events(std::span<const Note> notes) {
  std::vector<int> events;
  int now = 0;
  for (const Note& note : notes) {
    for (; now < note.start; now += value_of(events.back()))
      events.push_back(wait_event(std::min(note.start - now, longest_span)));
    events.push_back(note.pitch);
    events.push_back(first_length + std::min(note.length, longest_span) - 1);
  }
  return events;
}

std::vector<float> numbers_of(const Piece& piece) {
  const auto& [bar, beat, pace, minor] = piece.heading;
  std::vector<int> numbers = to_events(piece.notes);
  numbers.insert(numbers.begin(), {bar, beat, pace, minor ? 1 : 0});
  return {numbers.begin(), numbers.end()};
}

Heading heading_of(std::span<const float> numbers) {
  const auto at = [&](std::size_t n) { return static_cast<int>(numbers[n]); };
  return {at(0), at(1), at(2), at(3) != 0};
}

std::vector<Note> for_two_hands(std::span<const Note> notes) {
  std::vector<Note> played;
  std::vector<std::size_t> held, still_held;  // The latest first.
  std::vector<int> keys;
  for (std::size_t first = 0, end = 0; first < notes.size(); first = end) {
    const int now = notes[first].start;
    while (end < notes.size() && notes[end].start == now) ++end;
    keys.clear();
    still_held.clear();
    take_key(keys, notes[end - 1].pitch);
    for (std::size_t n = first; n < end; ++n) {
      const bool is_double = n > first && notes[n].pitch == notes[n - 1].pitch;
      const bool is_bass = notes[n].pitch == notes[end - 1].pitch;
      if (is_double || !(is_bass || take_key(keys, notes[n].pitch))) continue;
      still_held.push_back(played.size());
      played.push_back(notes[n]);
    }
    for (const std::size_t n : held) {
      if (played[n].end() <= now) continue;
      if (take_key(keys, played[n].pitch)) {
        still_held.push_back(n);
      } else {
        played[n].length = now - played[n].start;
      }
    }
    held.swap(still_held);
  }
  return played;
}

}  // namespace neuma::bars
