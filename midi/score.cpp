#include <neuma/midi/order.h>
#include <neuma/midi/score.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace neuma::midi {

Ticks Score::notes_end() const {
  std::int64_t last = 0;
  for (const Note& note : notes) last = std::max(last, note.end.count);
  return Ticks(last);
}

Ticks Score::end() const {
  Ticks last = notes_end();
  for (const Track& track : tracks) last = std::max(last, track.end);
  return last;
}

int Score::address_count() const {
  std::uint8_t last = 0;
  for (const Note& note : notes) last = std::max(last, note.port);
  for (const Control& control : controls) last = std::max(last, control.port);
  for (const Exclusive& exclusive : exclusives) last = std::max(last, exclusive.port);
  return (last + 1) * channel_count;
}

TimeSignature Score::time_signature_at(Ticks time) const {
  const auto after = std::partition_point(time_signatures.begin(), time_signatures.end(),
                                          [&](const TimeSignature& s) { return s.time <= time; });
  return after == time_signatures.begin() ? TimeSignature{} : after[-1];
}

std::vector<Part> parts_of(const Score& score) {
  // There are far more slots than parts, so only a track's port that has notes gets its row of
  // them.
  using Row = std::array<std::uint32_t, 2 * channel_count>;
  std::map<std::pair<int, int>, Row> rows;
  auto row = rows.end();
  const auto slot = [&](const Note& note) -> std::uint32_t& {
    const std::pair<int, int> place(note.track, note.port);
    if (row == rows.end() || row->first != place) row = rows.try_emplace(place).first;
    return row->second.at(2 * note.channel + note.is_drum());
  };
  for (const Note& note : score.notes) ++slot(note);

  // Each slot's size gives way to the number of its part.
  std::vector<Part> parts;
  for (auto& [place, slots] : rows) {
    for (int i = 0; i < 2 * channel_count; ++i) {
      if (slots[i] == 0) continue;
      parts.push_back({.track = place.first, .channel = i / 2, .port = place.second});
      parts.back().notes.reserve(std::exchange(slots[i], parts.size() - 1));
    }
  }
  for (const Note& note : score.notes) parts[slot(note)].notes.push_back(note);
  for (Part& part : parts) sort_by(part.notes, [](const Note& note) { return note.start.count; });
  return parts;
}

std::vector<Note> pitched_notes(const Score& score) {
  std::vector<Note> notes;
  notes.reserve(score.notes.size());
  for (const Note& note : score.notes) {
    if (!note.is_drum()) notes.push_back(note);
  }
  sort_by(notes, [](const Note& note) { return note.start.count * pitch_count + note.pitch; });
  return notes;
}

}  // namespace neuma::midi
