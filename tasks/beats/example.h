// A spectrogram with its beats, to train or to test on.
#pragma once

#include <neuma/tasks/beats/annotation.h>
#include <neuma/tasks/beats/features.h>

namespace neuma::beats {

/// It borrows the numbers that `pack` made, which is how a data set holds it.
struct Example {
  enum class Kind {
    rendered,   // From MIDI. Only these may have `drums`.
    annotated,  // A recording. If it has no beats, it has no pulse.
    unlabelled
  };

  explicit Example(std::span<const float> numbers);
  static std::vector<float> pack(Kind kind, std::span<const Beat> beats,
                                 std::span<const Frame> sound, std::span<const Frame> drums = {});

  /// Both parts together.
  std::vector<Frame> mix() const;

  Kind kind;
  std::vector<Beat> beats;
  std::span<const Frame> sound, drums;  // The drums are apart from the rest, or empty.
};

/// Of mono samples at `sample_rate`.
std::vector<Frame> spectrogram_of(std::span<const float> samples);
/// Packed, with the beats of the .beats file beside it, if there is one.
std::vector<float> read_recording(const std::string& path);

}  // namespace neuma::beats
