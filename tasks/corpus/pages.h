// Reports on one MIDI file and on a collection.
#pragma once

#include <neuma/base/table.h>
#include <neuma/base/text.h>
#include <neuma/tasks/corpus/analysis.h>
#include <neuma/train/report/charts.h>

namespace neuma::corpus {

inline constexpr const char* pitch_class_names[] = {"C",  "C#", "D",  "Eb", "E",  "F",
                                                    "F#", "G",  "Ab", "A",  "Bb", "B"};

/// "C4" for middle C.
inline std::string pitch_name(int pitch) {
  return cat(pitch_class_names[pitch % 12], pitch / 12 - 1);
}

/// Notes as blocks of seconds and pitches, with the pitches named.
train::Figure roll_chart(const std::vector<train::Blocks>& groups);

/// The piano roll with the melody marked, the beat graph, the onsets, pitch classes and parts.
void add_piece(train::Page& page, const midi::Score& score, const melody::Finder& finder);

/// The figures for some `rows` of a catalogue, split by the column `by`. If that is empty, they are
/// split by the first joined column of text, or else by the files' folders.
void add_collection(train::Page& page, const Table& catalogue, std::span<const std::size_t> rows,
                    std::string_view by = "");

/// The melodies that `finder` chose in the files of these rows, against their other parts.
void add_melodies(train::Page& page, const Table& catalogue, std::span<const std::size_t> rows,
                  std::span<const Analysis> analyses, const melody::Finder& finder);

}  // namespace neuma::corpus
