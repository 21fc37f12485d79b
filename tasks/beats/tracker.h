// Finds the beats, bars and tempo of a recording.
//
//     const beats::Grid grid = beats::track(load_shipped("beats"), Content("song.ogg"));
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace neuma {
struct Content;
namespace nn {
class ModelFile;
}
}  // namespace neuma

namespace neuma::beats {

/// A stretch of one tempo, from its first beat to its last.
struct Section {
  double start = 0, end = 0, tempo = 0;
};

/// Times are in seconds. Where a recording has no pulse, all is empty or zero.
struct Grid {
  double tempo = 0;  // The prevailing one, in beats a minute.
  int beats_per_bar = 0;
  std::vector<double> beats, downbeats;
  std::vector<int> positions;  // Of each beat in its bar; 1 is a downbeat.
  std::vector<Section> sections;

  bool has_pulse() const { return !beats.empty(); }
};

/// Its memory does not grow with the recording, but for the beats themselves.
class Tracker {
 public:
  /// Samples at this rate need no resampling.
  static constexpr int native_rate = 22050;

  /// The model is one of the recipe `beats`. It must outlive the tracker, and can serve many.
  Tracker(const nn::ModelFile& model, int rate);
  ~Tracker();

  /// Mono samples, in blocks of any size.
  void push(std::span<const float> samples);
  /// Ends the recording. Nothing may be pushed after it.
  Grid finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Of a file, or of samples in memory.
Grid track(const nn::ModelFile& model, const Content& input);

}  // namespace neuma::beats
