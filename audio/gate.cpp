#include <neuma/audio/gate.h>
#include <neuma/base/denormals.h>

#include <algorithm>

namespace neuma::audio {
namespace {

using beat::frame_size;

// Powers, where full scale is 1.
constexpr float nothing = 1e-10F;        // -100 dB: under the step of 16-bit samples.
constexpr float loudest_hiss = 1.6e-4F;  // -38 dB

// Powers, as shares of the music's.
constexpr float faint = 3e-5F;       // -45 dB: silence, whatever it sounds like.
constexpr float faint_hum = 1e-3F;   // -30 dB: silence if it is steady,
constexpr float faint_hiss = 3e-2F;  // -15 dB: if it is steady hiss, or steady for long,
constexpr float long_hiss = 0.5F;    // -3 dB: and if it is quiet hiss that is steady for long.
constexpr float faint_lead = 3e-4F;  // -35 dB: silence if nothing louder came before.

constexpr std::uint32_t least_hiss_frames = 15, least_music_frames = 30, long_frames = 150;
constexpr int least_swings = 3;  // A note that swells and fades has two.

/// The change from sample to sample is twice the power in white noise, about half of it in pink,
/// and far less in most music.
bool is_hiss(const Spread& sound) { return sound.change > 0.25F * sound.power; }
bool is_quiet_hiss(const Spread& sound) { return is_hiss(sound) && sound.power < loudest_hiss; }

/// Whether a sample lies six deviations out of a silence.
bool stands_out(float sample, const Spread& silence) {
  return (sample - silence.mean) * (sample - silence.mean) > 36 * silence.power + nothing / 100;
}

}  // namespace

void Gate::Average::add(const Spread& frame, std::uint32_t longest_memory) {
  frames += frames < longest_memory ? 1 : 0;
  const float share = 1 / static_cast<float>(frames);
  mean += share * (frame.mean - mean);
  power += share * (frame.power - power);
  change += share * (frame.change - change);
}

/// A swing is a rise or fall of 1.5 dB, over about four frames. Chance gives noise less.
void Gate::Swings::add(float level) {
  constexpr float swing = 1.4F;
  if (smooth < 0) smooth = high = low = level;
  smooth += (level - smooth) / 4;
  high = std::max(high, smooth);
  low = std::min(low, smooth);
  const bool falls = direction >= 0 && swing * smooth < high;
  const bool rises = direction <= 0 && smooth > swing * low;
  if (!falls && !rises) return;
  if (falls) {
    if (first_peak == 0) first_peak = last_peak = high;
    has_grown = has_grown || high > last_peak;
    last_peak = high;
  }
  direction = falls ? -1 : 1;
  high = low = smooth;
  ++count;
}

/// The strings of one note beat against each other, but each peak is lower than the last.
bool Gate::Swings::keeps_changing() const {
  const bool dies_away = !has_grown && 100 * smooth < first_peak;
  return count >= least_swings && !dies_away;
}

void Gate::push(std::span<const float> samples, const Receiver& receiver) {
  const FlushDenormals flush;
  while (!samples.empty()) {
    const std::size_t count = std::min(frame_size - filled_, samples.size());
    std::copy_n(samples.data(), count, current() + filled_);
    samples = samples.subspan(count);
    filled_ += count;
    taken_ += count;
    while (filled_ >= frame_size) judge(receiver);
  }
}

void Gate::finish(const Receiver& receiver) {
  const FlushDenormals flush;
  const float* rest = current();
  const bool is_tail = lull_.is_faint && lull_.sound.frames >= options_.least_tail;
  if (is_pause() || (is_tail && !options_.keeps_all)) {
    filled_ = take_back(receiver);
    rest = edge();
  }
  copy_out(rest, filled_);
  hand_over(filled_, receiver);
  end_block(filled_, receiver);
  const Block last = block_;
  *this = {options_, memory_};
  block_ = last;
}

/// Either moves on by a frame, or cuts a silence out and leaves what follows to be judged again.
void Gate::judge(const Receiver& receiver) {
  const Spread frame = kernels<SampleKernels>().spread(current(), frame_size);
  if (continues_lull(frame)) {
    if (frame.power < lull_.quietest.power) lull_.quietest = frame;
    lull_.sound.add(frame);
    lull_.is_quiet = lull_.is_quiet || is_long_background();
  } else if (is_pause()) {
    return lull_.frames_before == 0 ? restart(lull_.sound, receiver)
                                    : resume(lull_.sound, receiver);
  } else if (follows_background(frame)) {
    return restart(lull_.sound, receiver);
  } else {
    start_lull(frame);
  }
  if (follows_lead(frame)) return restart(heard_.loudest, receiver);

  if (heard_.latest.power >= heard_.loudest.power) heard_.loudest = heard_.latest;
  heard_.latest = frame;
  heard_.level.add(frame, beat::frames);
  if (!is_pause()) keep(frame, receiver);
  std::copy(current(), current() + filled_, previous());
  filled_ -= frame_size;
}

bool Gate::is_faint(const Spread& frame) const {
  return frame.power < std::max(nothing, faint * heard_.level.power);
}

bool Gate::continues_lull(const Spread& frame) const {
  const Average& lull = lull_.sound;
  if (lull.frames == 0) return false;
  if (is_faint(frame) && (lull_.is_faint || is_pause())) return true;
  // Hiss may have as much treble as the music that it follows.
  if (!lull_.is_quiet && is_quiet_hiss(frame) && !is_hiss(lull) && 8 * frame.power < lull.power)
    return false;
  // The power of deep noise varies much from frame to frame, but its change does not.
  const float most_power = (lull.frames < least_hiss_frames ? 4 : 10) * lull.power;
  return frame.change < 1.5F * lull.change && lull.change < 1.5F * frame.change &&
         frame.power < most_power;
}

/// No music stays so steady for so long, so this need not lie as far below it as a short silence.
bool Gate::is_long_background() const {
  const Average& lull = lull_.sound;
  return lull.frames >= long_frames &&
         lull.power < (is_quiet_hiss(lull) ? long_hiss : faint_hiss) * lull_.music;
}

/// Whether the lull is known to be a silence.
bool Gate::is_pause() const {
  const std::uint32_t least = lull_.frames_before == 0 ? options_.least_lead : options_.least_pause;
  return !options_.keeps_all && lull_.is_quiet && lull_.sound.frames >= least;
}

/// Music may start little louder than the hiss, hum or rumble before it, which is then known by
/// being quiet and steady. A click or a fade may come first.
bool Gate::follows_background(const Spread& frame) const {
  const Average& lull = lull_.sound;
  const bool is_rise = frame.change > lull.change || frame.power > 4 * lull.power;
  return !options_.keeps_all && lull_.frames_before <= 8 && lull.power < loudest_hiss &&
         lull.frames >= std::max(options_.least_lead, least_hiss_frames) &&
         (is_rise || is_hiss(lull));
}

/// Whether the frame is so loud that all before it was silence. The previous frame may hold the
/// first samples of the same sound, so it does not count.
bool Gate::follows_lead(const Spread& frame) const {
  return !options_.keeps_all && heard_.level.frames > options_.least_lead &&
         heard_.loudest.power < faint_lead * frame.power && frame.power > nothing;
}

void Gate::start_lull(const Spread& frame) {
  const float limit = (is_hiss(frame) ? faint_hiss : faint_hum) * heard_.level.power;
  lull_ = {.sound = {frame, 1},
           .quietest = frame,
           .frames_before = heard_.level.frames,
           .music = heard_.level.power,
           .is_faint = is_faint(frame),
           .is_quiet = is_faint(frame) || frame.power < limit,
           .has_edge = has_previous_,
           .before = has_previous_ ? kept_before_ : kept_};
  if (lull_.has_edge) std::copy_n(previous(), frame_size, edge());
}

/// Takes the lull out of the block, and its edge too. Returns how many samples of that are sound.
std::size_t Gate::take_back(const Receiver& receiver) {
  kept_ = lull_.before;
  handed_ = std::min<std::size_t>(handed_, kept_.sound.frames);
  hand_over(0, receiver);
  Spread silence = lull_.quietest;
  silence.power = std::min(lull_.sound.power, 2 * silence.power);
  std::size_t samples = lull_.has_edge ? frame_size : 0;
  while (samples > 0 && !stands_out(edge()[samples - 1], silence)) --samples;
  lull_ = {};
  has_previous_ = false;
  return samples;
}

/// Joins the edge to the first sound after a silence, which lies in the last two frames.
void Gate::resume(Spread silence, const Receiver& receiver) {
  const std::size_t edge_samples = take_back(receiver);
  float* const end = current() + filled_;
  float* const latest = current() + frame_size;
  float* first = std::find_if(previous() + 1, latest,
                              [&](float sample) { return stands_out(sample, silence); });
  if (first == latest) first = current();
  filled_ = edge_samples + (end - first);
  float* const place = current() + edge_samples;
  first < place ? std::copy_backward(first, end, current() + filled_)
                : std::copy(first, end, place);
  std::copy_n(edge(), edge_samples, current());
}

/// The same, where all that came before was silence.
void Gate::restart(Spread silence, const Receiver& receiver) {
  heard_ = {};
  lull_ = {};
  resume(silence, receiver);
}

/// The frames of music have means of their own, which cancel in time. An offset is removed only if
/// it stands out from them, so that a recording without one passes unchanged.
void Gate::follow_offset(const Spread& frame) {
  Average& offset = heard_.offset;
  offset.add(frame, beat::frames);
  const auto count = static_cast<float>(offset.frames);
  heard_.offset_squares += (frame.mean * frame.mean - heard_.offset_squares) / count;
  const float square = offset.mean * offset.mean;
  const bool is_certain = count >= 4 && count * square > 9 * (heard_.offset_squares - square);
  const float least = (is_certain ? options_.least_offset : 1) * offset.power;
  heard_.removed = square > least ? offset.mean : 0;
}

/// Puts samples after the batch's frames.
void Gate::copy_out(const float* samples, std::size_t count) {
  const std::size_t waiting = kept_.sound.frames - handed_;
  if (waiting == 0) batch_start_ = taken_ - filled_;
  if (kept_.sound.frames == 0) block_start_ = batch_start_;
  float* const out = batch() + waiting * frame_size;
  std::copy_n(samples, count, out);
  for (std::size_t i = 0; heard_.removed != 0 && i < count; ++i) out[i] -= heard_.removed;
}

void Gate::keep(const Spread& frame, const Receiver& receiver) {
  follow_offset(frame);
  copy_out(current(), frame_size);
  kept_before_ = kept_;
  kept_.sound.add(frame);
  kept_.treble.add(frame.change);
  kept_.middle.add(frame.slow_change);
  has_previous_ = true;
  const bool is_whole = kept_.sound.frames == beat::frames;
  if (is_whole || kept_.sound.frames - handed_ == frames_at_once) hand_over(0, receiver);
  if (is_whole) end_block(0, receiver);
}

void Gate::hand_over(std::size_t more_samples, const Receiver& receiver) {
  const std::size_t count = (kept_.sound.frames - handed_) * frame_size + more_samples;
  if (count > 0) receiver.write(handed_, {batch(), count});
  handed_ = kept_.sound.frames;
}

void Gate::end_block(std::size_t more_samples, const Receiver& receiver) {
  const Average& sound = kept_.sound;
  const bool changes = kept_.treble.keeps_changing() || kept_.middle.keeps_changing();
  const bool is_music = changes && sound.frames >= least_music_frames;
  const bool is_silence = sound.power < nothing ||
                          (!changes && sound.frames >= least_hiss_frames && is_quiet_hiss(sound));
  const bool is_rest = has_block_ && sound.frames < beat::frames / 2;
  const bool counts = !is_silence && !is_rest && (is_music || !options_.needs_music);
  if (sound.frames > 0 && (counts || options_.keeps_all)) {
    block_ = {block_start_, sound.frames * frame_size + more_samples, is_music};
    has_block_ = true;
    receiver.end(block_);
  }
  kept_ = lull_.before = {};
  handed_ = 0;
  has_previous_ = lull_.has_edge = false;
}

}  // namespace neuma::audio
