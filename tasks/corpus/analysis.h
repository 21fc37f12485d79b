// What one MIDI file or recording holds, and the same for a whole collection.
#pragma once

#include <neuma/midi/fingerprint.h>
#include <neuma/midi/key.h>
#include <neuma/midi/quantization.h>
#include <neuma/tasks/corpus/recording.h>
#include <neuma/tasks/melody/finder.h>
#include <neuma/train/folder.h>

namespace neuma::corpus {

struct Analysis {
  std::string file;

  int format = 0, ppq = 0;
  std::size_t tracks = 0, notes = 0;
  int channels = 0;           // That have notes, drums included.
  std::vector<int> programs;  // Of the pitched notes, rising.
  bool drums = false;
  double beats = 0, seconds = 0;  // Until the last track ends.
  double tempo = 120;             // The one that lasts the most beats.
  std::size_t tempo_changes = 0, tempo_events = 0;
  midi::TimeSignature time_signature;  // The one that lasts the most beats.
  midi::Quantization quantization;
  std::vector<midi::Repair> repairs;

  // These go by the pitched notes.
  std::optional<midi::KeyEstimate> key;
  std::array<double, 12> pitch_classes{};
  double non_diatonic = 0;  // The share outside the scale of `key`.
  double velocity = 0;      // The mean.
  melody::Ranking parts;

  midi::Fingerprint fingerprint;  // Only if asked for.

  /// Of an audio file. Of the rest it has only `file`, `seconds`, `key` and `tempo`, which is zero
  /// if there is no pulse.
  std::optional<Recording> recording;
};

struct AnalysisOptions {
  bool strict = false;  // A file that needs a repair is an error.
  bool fingerprints = false;
};

Analysis analyse(const midi::Score& score, const melody::Finder& finder);

/// In order, on all threads, with one score a thread in memory. The monitor hears of the files that
/// cannot be read.
std::vector<Analysis> analyse_files(std::span<const train::LabelledFile> files,
                                    const melody::Finder& finder, train::Monitor& monitor,
                                    AnalysisOptions options = {});

}  // namespace neuma::corpus
