#include <neuma/midi/order.h>
#include <neuma/midi/score.h>

#include <algorithm>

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

TimeSignature Score::time_signature_at(Ticks time) const {
  const auto after = std::partition_point(time_signatures.begin(), time_signatures.end(),
                                          [&](const TimeSignature& s) { return s.time <= time; });
  return after == time_signatures.begin() ? TimeSignature{} : after[-1];
}

std::vector<Part> parts_of(const Score& score) {
  const auto slot = [](const Note& note) { return note.track * channel_count + note.channel; };
  int last_slot = 0;
  for (const Note& note : score.notes) last_slot = std::max(last_slot, slot(note));
  std::vector<std::uint32_t> sizes(last_slot + 1), part_in(last_slot + 1);
  for (const Note& note : score.notes) ++sizes[slot(note)];

  std::vector<Part> parts;
  for (int i = 0; i <= last_slot; ++i) {
    if (sizes[i] == 0) continue;
    part_in[i] = parts.size();
    parts.push_back({.track = i / channel_count, .channel = i % channel_count});
    parts.back().notes.reserve(sizes[i]);
  }
  for (const Note& note : score.notes) parts[part_in[slot(note)]].notes.push_back(note);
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
