#include <neuma/midi/order.h>
#include <neuma/tasks/melody/strands.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

namespace neuma::melody {
namespace {

using midi::Note;

bool precedes(const Note& a, const Note& b) {
  return std::tie(a.start, a.pitch, a.end, a.velocity, a.program) <
         std::tie(b.start, b.pitch, b.end, b.velocity, b.program);
}

bool start_together(const Note& first, const Note& second, int ppq) {
  return first.start == second.start ||
         (16 * (second.start - first.start).count <= ppq &&
          2 * (first.end - second.start).count > first.duration().count);
}

/// Whether `second` takes over from `first`, with at most the overlap of a legato.
bool follows(const Note& first, const Note& second) {
  return first.start < second.start && 2 * (first.end - second.start).count <=
                                           std::min(first.duration(), second.duration()).count;
}

/// The notes that are in a chord with the one before, or are played wholly or far off while an
/// earlier one is held.
std::size_t clashes_in(const Notes& notes, int ppq) {
  std::size_t clashes = 0;
  for (std::size_t i = 1, held = 0; i < notes.size(); ++i) {
    const Note &note = notes[i], &longest = notes[held];
    const std::int64_t overlap = (longest.end - note.start).count;
    const bool far = std::abs(note.pitch - longest.pitch) > 9;
    clashes += start_together(notes[i - 1], note, ppq) ||
               (overlap > 0 && (far ? 2 : 1) * overlap >= note.duration().count);
    if (note.end >= longest.end) held = i;
  }
  return clashes;
}

/// A quick test that spares a band's notes from being sorted.
bool is_sparse(std::span<const midi::Part> parts) {
  std::int64_t sounding = 0, end = 0;
  for (const midi::Part& part : parts) {
    for (const Note& note : part.notes) {
      sounding += note.duration().count;
      end = std::max(end, note.end.count);
    }
  }
  return sounding <= 2 * end;
}

bool has_few_chords(const midi::Part& part) {
  std::size_t chords = 0;
  for (std::size_t i = 1; i < part.notes.size(); ++i)
    chords += !follows(part.notes[i - 1], part.notes[i]);
  return 4 * chords < part.notes.size();
}

/// Those of the parts `alike` that seldom go on from their own last note: since that one, another
/// of them has played a nearby pitch and handed the line over.
Strand scattered_among(std::span<const midi::Part> parts, const Strand& alike, int ppq) {
  std::vector<std::pair<const Note*, std::size_t>> notes;
  for (std::size_t k = 0; k < alike.size(); ++k) {
    for (const Note& note : parts[alike[k]].notes) notes.emplace_back(&note, k);
  }
  midi::sort_by(notes, [](const auto& entry) { return entry.first->start.count; });

  constexpr int near = 7;
  std::array<const Note*, midi::pitch_count + 2 * near> last_at{};
  std::vector<const Note*> last_of(alike.size());
  std::vector<std::size_t> handed(alike.size());
  for (std::size_t first = 0, end = 0; first < notes.size(); first = end) {
    for (; end < notes.size() && notes[end].first->start == notes[first].first->start; ++end) {
      const Note &note = *notes[end].first, *own = last_of[notes[end].second];
      if (own != nullptr && own->end >= note.start) continue;
      const auto hands_over = [&](const Note* other) {
        return other != nullptr && (note.start - other->end).count <= ppq &&
               follows(*other, note) && (own == nullptr || follows(*own, *other));
      };
      handed[notes[end].second] +=
          std::ranges::any_of(std::span(last_at).subspan(note.pitch, 2 * near + 1), hands_over);
    }
    for (const auto& [note, k] : std::span(notes).subspan(first, end - first)) {
      const Note*& last = last_at[note->pitch + near];
      if (last == nullptr || precedes(*last, *note)) last = note;
      last_of[k] = note;
    }
  }
  Strand scattered;
  for (std::size_t k = 0; k < alike.size(); ++k) {
    if (3 * handed[k] >= parts[alike[k]].notes.size()) scattered.push_back(alike[k]);
  }
  return scattered;
}

/// The parts among `alike`, which have one program, that are played as one instrument.
Strand instrument_among(std::span<const midi::Part> parts, const Strand& alike, int ppq) {
  constexpr std::size_t most_joined = 16;
  Strand strand = scattered_among(parts, alike, ppq);
  if (strand.empty()) return {};
  // Two parts that take turns may be a bass and its after-beats, or two singers.
  if (strand.size() < 3) strand.resize(1);
  // A string on which the tune dwells is not scattered, but it fits between the others' notes.
  std::size_t clashes = clashes_in(notes_of(parts, strand), ppq);
  for (const std::size_t i : std::span(alike).first(std::min(alike.size(), most_joined))) {
    if (std::ranges::count(strand, i) > 0) continue;
    strand.push_back(i);
    const std::size_t more = clashes_in(notes_of(parts, strand), ppq);
    const std::size_t fewest = std::min(parts[i].notes.size(), parts[strand[0]].notes.size());
    if (more > clashes + fewest / 50)
      strand.pop_back();
    else
      clashes = more;
  }
  return strand;
}

}  // namespace

void sort_notes(Notes& notes) {
  midi::sort_by(notes, [](const Note& note) { return note.start.count; });
  for (auto first = notes.begin(), end = first; first != notes.end(); first = end) {
    while (end != notes.end() && end->start == first->start) ++end;
    if (end - first > 1) std::sort(first, end, precedes);
  }
}

Notes without_unisons(const Notes& notes) {
  Notes kept;
  for (const Note& note : notes) {
    if (!kept.empty() && kept.back().start == note.start && kept.back().pitch == note.pitch)
      kept.pop_back();
    kept.push_back(note);
  }
  return kept;
}

Notes top_line(const Notes& notes, int ppq) {
  Notes line;
  for (const Note& note : notes) {
    if (line.empty()) {
      line.push_back(note);
      continue;
    }
    Note& last = line.back();
    const bool together = start_together(last, note, ppq);
    const bool covered = note.pitch < last.pitch && last.end > note.start && last.end >= note.end;
    if (together && note.pitch > last.pitch) last = note;
    if (!together && !covered) line.push_back(note);
  }
  return line;
}

bool is_one_line(const Notes& notes, int ppq) {
  return 30 * clashes_in(notes, ppq) <= notes.size();
}

Notes notes_of(std::span<const midi::Part> parts, const Strand& strand) {
  Notes notes;
  for (const std::size_t i : strand)
    notes.insert(notes.end(), parts[i].notes.begin(), parts[i].notes.end());
  sort_notes(notes);
  return notes;
}

std::vector<Strand> strands_of(std::span<const midi::Part> parts, int ppq) {
  const auto by_size = [&](std::size_t i, std::size_t j) {
    const Notes &a = parts[i].notes, &b = parts[j].notes;
    return a.size() != b.size() ? a.size() > b.size()
                                : std::ranges::lexicographical_compare(a, b, precedes);
  };
  Strand all(parts.size());
  std::iota(all.begin(), all.end(), 0);
  std::ranges::stable_sort(all, by_size);
  if (all.size() > 1 && is_sparse(parts) && is_one_line(notes_of(parts, all), ppq)) return {all};

  std::array<Strand, 128> by_program;
  for (const std::size_t i : all) {
    if (has_few_chords(parts[i])) by_program.at(parts[i].notes[0].program).push_back(i);
  }
  std::vector<Strand> strands;
  std::vector<bool> joined(parts.size());
  for (const Strand& alike : by_program) {
    Strand strand = alike.size() > 1 ? instrument_among(parts, alike, ppq) : Strand();
    if (strand.size() < 2) continue;
    std::ranges::stable_sort(strand, by_size);
    for (const std::size_t i : strand) joined[i] = true;
    strands.push_back(std::move(strand));
  }
  for (const std::size_t i : all) {
    if (!joined[i]) strands.push_back({i});
  }
  return strands;
}

}  // namespace neuma::melody
