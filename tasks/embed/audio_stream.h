// Labels audio as it is played.
#pragma once

#include <neuma/nn/model_file.h>

namespace neuma::embed {

struct AudioStreamOptions {
  int rate = 44100;  // The host's, in Hz.
  int channels = 1;
  /// Also accepts a model that allocates and computes for milliseconds at the end of each 30 s, as
  /// those of the recipe `genre` do. It must then be fed outside the audio callback.
  bool may_block = false;
};

/// Scores each 30 s of a recording for a genre model, with the same bits as `neuma predict` gives
/// for the whole file. After construction, nothing allocates, locks or calls the system.
///
/// A stream belongs to one thread at a time. Many streams can share a model, and may outlive it.
class AudioStream {
 public:
  static constexpr int most_channels = 256;

  AudioStream(const nn::ModelFile& model, const AudioStreamOptions& options);
  AudioStream(AudioStream&&) noexcept;
  AudioStream& operator=(AudioStream&&) noexcept;
  ~AudioStream();

  /// Takes any number of whole frames, channels interleaved, full scale at -1 and 1. A frame that
  /// is not finite counts as silence. True if there are new scores.
  bool push(std::span<const float> samples);
  /// Ends the recording; the next push starts another. True if what was left gave new scores: a
  /// rest under 15 s counts only if it is all there is.
  bool flush();
  /// Forgets the recording.
  void reset();

  int channels() const;
  const std::vector<std::string>& labels() const;
  /// The blocks of 30 s that have been scored. Until there is one, all scores are zero.
  std::size_t blocks() const;
  /// A score for each label: of the recording so far, and of its last block alone.
  std::span<const float> scores() const;
  std::span<const float> latest() const;
  /// The number of the label with the highest of `scores()`.
  std::size_t label() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace neuma::embed
