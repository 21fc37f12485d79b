// Labels audio as it is played.
#pragma once

#include <neuma/nn/model_file.h>

namespace neuma::embed {

/// Where a block is scored. Models of the recipe `genre` allocate and compute for milliseconds
/// then.
enum class Timing {
  real_time,  // In the `push` that ends it. Such a model is refused.
  deferred,   // In `score`, on another thread, so that `push` is real time with every model.
  may_block   // In the `push` that ends it, with every model: for files and pipes.
};

struct AudioStreamOptions {
  int rate = 44100;  // The host's, in Hz.
  int channels = 1;
  Timing timing = Timing::real_time;
};

/// Scores a recording block by block, with the same bits as `neuma predict` gives for the whole
/// file. For a genre model a block is 30 s of sound; for a model of sounds it is a window, which
/// slides by a quarter of its length. After construction, nothing allocates, locks or calls the
/// system, except for the scoring itself with a model that `Timing::real_time` refuses.
///
/// A stream belongs to one thread at a time. A deferred one has two sides: one thread may call
/// `push`, `flush` and `reset` while another calls the rest. Many streams can share a model, and
/// may outlive it.
class AudioStream {
 public:
  static constexpr int most_channels = 256;

  AudioStream(const nn::ModelFile& model, const AudioStreamOptions& options);
  AudioStream(AudioStream&&) noexcept;
  AudioStream& operator=(AudioStream&&) noexcept;
  ~AudioStream();

  /// Takes any number of whole frames, channels interleaved, full scale at -1 and 1. A sample that
  /// is not finite counts as silence. True if a block ended.
  bool push(std::span<const float> samples);
  /// Ends the recording; the next push starts another. True if what was left made a block: for a
  /// genre model, a rest under 15 s counts only if it is all there is.
  bool flush();
  /// Forgets the recording.
  void reset();

  /// Scores the blocks that wait in a deferred stream, and says whether there were any.
  /// A recording's scores stand until the first block of the next is scored, or that one has been
  /// flushed without a block.
  bool score();
  /// The blocks that a deferred stream has dropped, because one block or 64 windows still waited.
  std::size_t missed() const;

  int channels() const;
  const std::vector<std::string>& labels() const;
  /// The blocks that have been scored. Until there is one, all scores are zero.
  std::size_t blocks() const;
  /// A score for each label: of the recording so far, and of its last block alone.
  std::span<const float> scores() const;
  std::span<const float> latest() const;
  /// The number of the label with the highest of `scores()`.
  std::size_t label() const;
  /// Silence gives no block, and so no label; for a genre model, nor does hiss, a single tone or a
  /// fraction of a second. `label()` then means nothing.
  bool has_label() const { return blocks() > 0; }
  /// Whether there is no label, or most blocks are unlike the model's training data.
  bool unfamiliar() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace neuma::embed
