#include <neuma/tasks/chorale/grid.h>

#include <algorithm>
#include <cstring>

namespace neuma::chorale {

Symbol Grid::sounding(Place place) const {
  for (const int first = std::max(0, place.step - Excerpt::reach); place.step >= first;
       --place.step) {
    if ((*this)[place] != hold) return (*this)[place];
  }
  return unknown;
}

std::vector<float> Grid::values() const {
  std::vector<float> result;
  result.reserve(chords.size() * columns);
  for (int step = 0; step < steps(); ++step) {
    const Metadata& about = metadata[step];
    for (const Symbol symbol : chords[step]) result.push_back(symbol);
    for (const int fact : {about.position, about.bar, about.fermata ? 1 : 0, about.sharps})
      result.push_back(static_cast<float>(fact));
  }
  return result;
}

Grid Grid::from(std::span<const float> values) {
  Grid grid;
  for (std::size_t row = 0; row + columns <= values.size(); row += columns) {
    const auto at = [&](int column) { return static_cast<int>(values[row + column]); };
    Chord& chord = grid.chords.emplace_back();
    for (int voice = 0; voice < voice_count; ++voice) chord[voice] = static_cast<Symbol>(at(voice));
    grid.metadata.push_back({at(4), at(5), at(6) != 0, at(7)});
  }
  return grid;
}

Ranges ranges_of(std::span<const Grid> pieces) {
  Ranges ranges;
  for (const Grid& piece : pieces) {
    for (const Chord& chord : piece.chords) {
      for (int voice = 0; voice < voice_count; ++voice) {
        if (!is_pitch(chord[voice])) continue;
        ranges[voice].low = std::min<int>(ranges[voice].low, chord[voice]);
        ranges[voice].high = std::max<int>(ranges[voice].high, chord[voice]);
      }
    }
  }
  return ranges;
}

Range transpositions(const Grid& piece, const Ranges& ranges) {
  const Ranges used = ranges_of({&piece, 1});
  Range shifts{-127, 127};
  for (int voice = 0; voice < voice_count; ++voice) {
    shifts.low = std::max(shifts.low, ranges[voice].low - used[voice].low);
    shifts.high = std::min(shifts.high, ranges[voice].high - used[voice].high);
  }
  return shifts;
}

Excerpt::Excerpt(const Grid& grid, Place place, int semitones)
    : metadata_(&grid.metadata[place.step]),
      voice_(place.voice),
      first_(std::max(-place.step, -reach)),
      last_(std::min(grid.steps() - 1 - place.step, reach)),
      semitones_(semitones) {
  std::memset(chords_.data(), outside, sizeof chords_);
  std::copy_n(&grid.chords[place.step + first_], last_ - first_ + 1, &chords_[reach + first_]);
  hide(voice_, 0, 1);
  if (semitones == 0) return;
  for (Chord& chord : std::span(&chords_[reach + first_], last_ - first_ + 1)) {
    for (Symbol& symbol : chord) symbol += is_pitch(symbol) ? semitones : 0;
  }
}

void Excerpt::hide(int voice, int begin, int end) {
  for (int step = begin; step < end && step <= last_; ++step)
    chords_[reach + step][voice] = unknown;
}

void Excerpt::bend_last_note(int voice, int semitones) {
  int step = -1;
  while (step > first_ && !is_pitch((*this)[step][voice])) --step;
  Symbol& symbol = chords_[reach + step][voice];
  if (is_pitch(symbol)) symbol = static_cast<Symbol>(std::clamp(symbol + semitones, 0, 127));
}

}  // namespace neuma::chorale
