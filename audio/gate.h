// Cuts the music of a recording into blocks of 30 s, and leaves its silences out. Files, streams
// and firmware all listen through it. Like stream.h it needs no heap, and any cutting of the input
// into pushes gives the same bits.
//
// No fixed level tells silence from music: a quiet recording lies below a loud one's hiss. So a
// silence is a stretch that lies far below the music around it; docs/audio.md has the figures. That
// is known only afterwards, and a delay would cost memory. The gate therefore passes each frame on
// at once, and takes frames back by writing them again. It cuts at the sample, so that the frames
// of the music are the same whatever the length of the silence.
#pragma once

#include <neuma/audio/kernels.h>
#include <neuma/base/function_ref.h>

#include <span>

namespace neuma::audio {

namespace beat {

inline constexpr int rate = 22050;
inline constexpr std::size_t frame_size = 735;  // 1/30 s
inline constexpr std::size_t frames = 900;      // A block,
inline constexpr double seconds = 30;           // and its length.

}  // namespace beat

struct GateOptions {
  /// The shortest silences to leave out, in frames: before the music, within it and after it.
  std::uint32_t least_lead = 1, least_pause = 15, least_tail = 1;
  /// The least DC offset to remove, as a share of the power.
  float least_offset = 1e-3F;
  /// Whether to pass over the blocks that are not music.
  bool needs_music = false;
  /// Whether to leave nothing out, not even a short last block.
  bool keeps_all = false;
};

struct Block {
  std::uint64_t start = 0;  // The samples of the recording before it.
  std::size_t samples = 0;
  /// It lasts a second and keeps changing, as a click, a single tone or noise does not.
  bool is_music = false;

  std::size_t frames() const { return samples / beat::frame_size; }
  /// Its share of a whole block.
  float weight() const { return static_cast<float>(frames()) / beat::frames; }
  double start_seconds() const { return static_cast<double>(start) / beat::rate; }
};

class Gate {
 public:
  struct Receiver {
    /// Samples of the block from `frame` on, which replace all that was written from there. They
    /// are at most `frames_at_once` frames, and whole ones except at the end of the recording.
    FunctionRef<void(std::size_t frame, std::span<const float> samples)> write;
    FunctionRef<void(const Block&)> end;
  };

  /// The floats that it needs, on a CPU that takes so many frames at once.
  static constexpr std::size_t memory_size(std::size_t lanes = frames_at_once) {
    return (window_frames + 1 + lanes) * beat::frame_size;
  }
  Gate() = default;
  Gate(const GateOptions& options, float* memory) : options_(options), memory_(memory) {}

  /// Takes mono samples at `beat::rate`.
  void push(std::span<const float> samples, const Receiver& receiver);
  /// Ends the recording, and starts a new one.
  void finish(const Receiver& receiver);
  /// The block that ended last.
  const Block& block() const { return block_; }
  /// Within `write`: the samples of the recording before those that it is given.
  std::uint64_t position() const { return batch_start_; }

 private:
  static constexpr std::size_t window_frames = 4;

  /// The mean of some frames' measures.
  struct Average : Spread {
    std::uint32_t frames = 0;
    void add(const Spread& frame, std::uint32_t longest_memory = UINT32_MAX);
  };
  /// Counts the rises and falls of a level.
  struct Swings {
    float smooth = -1, high = 0, low = 0, first_peak = 0, last_peak = 0;
    std::int16_t count = 0;
    std::int8_t direction = 0;
    bool has_grown = false;  // Some peak was higher than the one before it.
    void add(float level);
    bool keeps_changing() const;
  };
  /// What the block holds so far. To take frames back is to return to an earlier one of these.
  struct Kept {
    Average sound;
    Swings treble, middle;  // Hiss may hide the first, and a held note the second.
  };
  /// The latest frames, as far as they are steady or faint: what may turn out to be a silence.
  struct Lull {
    Average sound;
    Spread quietest = {};
    std::uint32_t frames_before = 0;          // In `Heard::level`.
    float music = 0;                          // The power of that, when the lull began.
    bool is_faint = false, is_quiet = false;  // Beside the music so far.
    /// The frame before it is saved in `edge()`, to be cut at its last sound.
    bool has_edge = false;
    Kept before;  // The block without that frame.
  };

  // The window holds the previous frame, the current one, and after a cut up to two more.
  float* previous() const { return memory_; }
  float* current() const { return memory_ + beat::frame_size; }
  float* edge() const { return memory_ + window_frames * beat::frame_size; }
  float* batch() const { return edge() + beat::frame_size; }

  void judge(const Receiver& receiver);
  bool is_faint(const Spread& frame) const;
  bool continues_lull(const Spread& frame) const;
  bool is_long_background() const;
  bool is_pause() const;
  bool follows_background(const Spread& frame) const;
  bool follows_lead(const Spread& frame) const;
  void start_lull(const Spread& frame);
  std::size_t take_back(const Receiver& receiver);
  void resume(Spread silence, const Receiver& receiver);
  void restart(Spread silence, const Receiver& receiver);
  void follow_offset(const Spread& frame);
  void copy_out(const float* samples, std::size_t count);
  void keep(const Spread& frame, const Receiver& receiver);
  void hand_over(std::size_t more_samples, const Receiver& receiver);
  void end_block(std::size_t more_samples, const Receiver& receiver);

  GateOptions options_;
  float* memory_ = nullptr;
  std::size_t filled_ = 0;   // Samples from `current()` on.
  std::uint64_t taken_ = 0;  // Samples of the recording, up to the last of those.
  std::size_t handed_ = 0;   // The block's frames that the receiver has; the rest are in the batch.
  std::uint64_t batch_start_ = 0, block_start_ = 0;
  Block block_;
  Kept kept_, kept_before_;  // With and without the previous frame.
  Lull lull_;
  bool has_previous_ = false;  // The previous frame is the block's last.
  bool has_block_ = false;

  /// Since the recording, or its music, began.
  struct Heard {
    Average level;             // Of the last 30 s or so.
    Spread loudest = {};       // Before the previous frame.
    Spread latest = {};        // The previous frame.
    Average offset;            // Of the frames that were kept.
    float offset_squares = 0;  // The mean square of their means.
    float removed = 0;         // The offset that is taken from the samples.
  } heard_;
};

}  // namespace neuma::audio
