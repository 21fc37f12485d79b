#include <neuma/midi/order.h>
#include <neuma/midi/score.h>

#include <algorithm>
#include <array>
#include <map>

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
  struct Slot {
    std::size_t size;
    Note* next;
  };
  using Row = std::array<Slot, 2 * channel_count>;
  std::map<int, Row> rows;
  std::vector<Slot*> slots(score.notes.size());
  for (std::size_t i = 0; i < slots.size();) {
    const auto place = [&] { return score.notes[i].track << 8 | score.notes[i].port; };
    const int here = place();
    for (Row& row = rows[here]; i < slots.size() && place() == here; ++i) {
      slots[i] = &row.at(2 * score.notes[i].channel + score.notes[i].is_drum());
      ++slots[i]->size;
    }
  }
  std::vector<Part> parts;
  for (auto& [place, row] : rows) {
    for (int i = 0; i < 2 * channel_count; ++i) {
      if (row[i].size == 0) continue;
      parts.push_back({place >> 8, i / 2, std::vector<Note>(row[i].size), place & 255});
      row[i].next = parts.back().notes.data();
    }
  }
  for (std::size_t i = 0; i < slots.size(); ++i) *slots[i]->next++ = score.notes[i];
  for (Part& part : parts) sort_by(part.notes, [](const Note& note) { return note.start.count; });
  return parts;
}

std::vector<Note> pitched_notes(const Score& score) {
  std::vector<Note> notes = score.notes;
  std::erase_if(notes, [](const Note& note) { return note.is_drum(); });
  sort_by(notes, [](const Note& note) { return note.start.count * pitch_count + note.pitch; });
  return notes;
}

}  // namespace neuma::midi
