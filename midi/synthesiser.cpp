// Additive synthesis. A partial of frequency f and decay d is the imaginary part of z w^n, where
//
//     w = exp((2 pi i f - d) / rate).
//
// With the powers of w tabled for one block, a sample costs two products, and z becomes z w^block
// for the next block. No partial lies above half the rate, so nothing aliases.
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/instrument.h>
#include <neuma/midi/order.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/midi/timbres.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace neuma::midi {
namespace {

constexpr int block = 64;  // Frames. Notes and controls take effect at the start of a block.
constexpr std::size_t most_voices = 128;
constexpr float inaudible = 3e-4F;
using Block = std::array<float, block>;

struct Complex {
  double real, imaginary;
  Complex operator*(Complex other) const {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }
  double squared_size() const { return real * real + imaginary * imaginary; }
};

struct Oscillator {
  Partial partial;
  Complex z, w_block;
  Block real, imaginary;  // Of w^n.

  void tune(double ratio, int rate) {
    const double turn = 2 * partial.hertz * ratio / rate;
    const double size = turn < 0.9 ? math::exp(-partial.decay / rate) : 0;
    const Complex w{size * math::cos_pi(turn), size * math::sin_pi(turn)};
    w_block = {1, 0};
    for (int n = 0; n < block; ++n, w_block = w_block * w) {
      real[n] = static_cast<float>(w_block.real);
      imaginary[n] = static_cast<float>(w_block.imaginary);
    }
  }

  void add_to(float* __restrict samples) {
    const auto a = static_cast<float>(z.real), b = static_cast<float>(z.imaginary);
    for (int n = 0; n < block; ++n) samples[n] += a * imaginary[n] + b * real[n];
    z = z * w_block;
  }
};

struct Channel {
  double ratio = 1;  // Of frequencies, from the bend and the tuning.
  float left = 0, right = 0;

  Channel(const Instruments& instruments, int address) {
    const auto& controllers = instruments.channel(address).controllers;
    ratio = math::exp(math::ln2 * instruments.detuning(address) / 12);
    const double level = controllers[Control::volume] * controllers[Control::expression] / 16129.0;
    const double side = 0.1 + 0.8 * controllers[Control::pan] / 128;
    left = static_cast<float>(level * level * std::sqrt(1 - side));
    right = static_cast<float>(level * level * std::sqrt(side));
  }
};

class Voice {
 public:
  Voice(const Note& note, const Sound& sound, const Instruments& instruments, std::int64_t blocks,
        int rate, std::uint64_t seed)
      : note_(note),
        channel_(instruments, note.address()),
        rings_(note.is_drum()),
        blocks_held_(blocks),
        rate_(rate),
        random_(seed) {
    for (const Partial& partial : sound.partials) {
      if (partial.amplitude > inaudible && partial.hertz < 0.45 * rate) {
        oscillators_.push_back({partial, {partial.amplitude, 0}});
      }
    }
    rise_ = static_cast<float>(block / (sound.attack * rate));
    fall_ = static_cast<float>(math::exp(-sound.release * block / rate));
    noise_ = static_cast<float>(sound.noise);
    noise_fall_ = static_cast<float>(math::exp(-sound.noise_decay / rate));
    smoothing_ = static_cast<float>(1 - math::exp(-2 * math::pi * sound.noise_hertz / rate));
  }

  bool is_over() const {
    return (blocks_held_ < 0 && envelope_ < 10 * inaudible) ||
           (oscillators_.empty() && noise_ < inaudible);
  }

  int address() const { return note_.address(); }
  void follow(const Instruments& instruments) { channel_ = Channel(instruments, address()); }
  /// "All sound off" leaves no time to ring, not even to a drum.
  void silence() {
    rings_ = false;
    blocks_held_ = 0;
    fall_ = 0.5F;
  }

  void add_to(Block& left, Block& right) {
    const Block samples = next_block(note_.is_drum() ? 1 : channel_.ratio);
    const bool held = blocks_held_-- > 0 || rings_;
    envelope_ = held ? std::min(envelope_ + rise_, 1.0F) : envelope_ * fall_;
    add_with_ramp(samples, left_, envelope_ * channel_.left, left.data());
    add_with_ramp(samples, right_, envelope_ * channel_.right, right.data());
  }

 private:
  Block next_block(double ratio) {
    Block samples{};
    for (Oscillator& oscillator : oscillators_) {
      if (ratio != ratio_) oscillator.tune(ratio, rate_);
      oscillator.add_to(samples.data());
    }
    ratio_ = ratio;
    // The highest partials die first.
    while (!oscillators_.empty() && oscillators_.back().z.squared_size() < inaudible * inaudible) {
      oscillators_.pop_back();
    }
    for (int n = 0; n < block && noise_ >= inaudible; ++n, noise_ *= noise_fall_) {
      const auto white = static_cast<float>(random_.uniform(-1, 1));
      rumble_ += smoothing_ * (white - rumble_);
      samples[n] += noise_ * (white - rumble_);
    }
    return samples;
  }

  /// A gain that jumped would click, so it moves to its target over the block.
  static void add_with_ramp(const Block& samples, float& gain, float target,
                            float* __restrict out) {
    const float start = gain, step = (target - gain) / block;
    for (int n = 0; n < block; ++n) out[n] += samples[n] * (start + step * static_cast<float>(n));
    gain = target;
  }

  Note note_;
  Channel channel_;
  bool rings_;
  std::int64_t blocks_held_;
  int rate_;
  Random random_;
  std::vector<Oscillator> oscillators_;
  double ratio_ = 0;
  float envelope_ = 0, rise_, fall_, left_ = 0, right_ = 0;
  float noise_, noise_fall_, smoothing_, rumble_ = 0;
};

/// Reverberation by a feedback delay network: four lines feed each other through a Hadamard matrix,
/// which keeps the energy, and a low-pass filter, which loses the high notes first.
class Room {
 public:
  explicit Room(int rate) {
    constexpr double seconds[] = {0.0313, 0.0419, 0.0533, 0.0677};
    for (int i = 0; i < 4; ++i)
      lines_[i].samples.resize(static_cast<std::size_t>(seconds[i] * rate));
  }

  void add_echoes(float& left, float& right) {
    for (Line& line : lines_) line.output += 0.4F * (line.samples[line.position] - line.output);
    const float a = lines_[0].output, b = lines_[1].output, c = lines_[2].output,
                d = lines_[3].output;
    const float mixed[] = {a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d};
    for (int i = 0; i < 4; ++i) {
      Line& line = lines_[i];
      line.samples[line.position] = 0.37F * mixed[i] + (i % 2 == 0 ? left : right);
      if (++line.position == line.samples.size()) line.position = 0;
    }
    left += 0.12F * (a - d);
    right += 0.12F * (b - c);
  }

 private:
  struct Line {
    std::vector<float> samples;
    std::size_t position = 0;
    float output = 0;
  };
  std::array<Line, 4> lines_;
};

/// A gain that brings a solo and an orchestra to about the same loudness.
float gain_for(const std::vector<Note>& notes, const TempoMap& map) {
  double energy = 0, sounding = 0, until = 0;
  for (const Note& note : notes) {
    const double start = map.seconds(note.start).count, force = note.velocity / 127.0;
    const double length = std::clamp(map.seconds(note.end).count - start, 0.1, 1.0);
    energy += force * force * force * force * length;
    sounding += std::max(start + length, until) - std::max(start, until);
    until = std::max(start + length, until);
  }
  return notes.empty() ? 0 : static_cast<float>(0.4 / std::sqrt(std::max(energy / sounding, 0.05)));
}

}  // namespace

void check_synthesis_length(Seconds length) {
  if (length <= longest_synthesis) return;
  fail("the music lasts ", fixed(std::ceil(length.count / 360) / 10, 1),
       " hours; the limit for sound is ", longest_synthesis.count / 3600);
}

void synthesise(const Score& score, int rate, FunctionRef<void(std::span<const float>)> take) {
  synthesise(score, rate, take, [](const Note& note) { return sound_of(note); });
}

void synthesise(const Score& score, int rate, FunctionRef<void(std::span<const float>)> take,
                FunctionRef<Sound(const Note&)> timbre) {
  if (rate < lowest_rate || rate > highest_rate) {
    fail("expected a rate from ", lowest_rate, " to ", highest_rate, " Hz, found ", rate);
  }
  Score played = apply_sustain(score);
  sort_by(played.notes, [](const Note& note) { return note.start.count; });
  std::vector<Ticks> changes;
  for (const Control& control : played.controls) changes.push_back(control.time);
  for (const Exclusive& message : played.exclusives) changes.push_back(message.time);
  sort_by(changes, [](Ticks time) { return time.count; });
  const TempoMap map(played);
  const Ticks end = played.notes_end();
  check_synthesis_length(map.seconds(end));
  const auto block_at = [&](Ticks time) { return (map.steps(time, rate) + block / 2) / block; };

  const FlushDenormals flush;
  const float gain = gain_for(played.notes, map);
  Instruments instruments(played);
  std::vector<Voice> voices;
  Room room(rate);
  float peak = 0;
  const float recovery = 1 - 3.0F / static_cast<float>(rate);
  auto note = played.notes.begin();
  auto change = changes.begin();
  const auto tail = static_cast<std::int64_t>(synthesis_tail.count * rate / block);
  for (std::int64_t now = 0, last = block_at(end) + tail; now < last; ++now) {
    const auto first_change = change;
    while (change != changes.end() && block_at(*change) <= now) ++change;
    if (change != first_change) {
      instruments.advance(change[-1], [&](int address, const Control& control) {
        if (!control.is(Control::all_sound_off)) return;
        for (Voice& voice : voices) {
          if (voice.address() == address) voice.silence();
        }
      });
      for (Voice& voice : voices) voice.follow(instruments);
    }
    for (; note != played.notes.end() && block_at(note->start) <= now; ++note) {
      if (voices.size() == most_voices) voices.erase(voices.begin());
      const std::int64_t held =
          std::max<std::int64_t>(block_at(note->end) - now, rate / 50 / block);
      voices.emplace_back(*note, timbre(*note), instruments, held, rate,
                          note - played.notes.begin());
    }
    Block left{}, right{};
    for (Voice& voice : voices) voice.add_to(left, right);
    std::erase_if(voices, [](const Voice& voice) { return voice.is_over(); });

    std::array<float, 2 * block> frames;
    for (int n = 0; n < block; ++n) {
      room.add_echoes(left[n], right[n]);
      // A limiter: a peak that would clip turns the gain down at once, and it recovers slowly.
      peak = std::max({peak * recovery, std::abs(left[n]), std::abs(right[n])});
      const float level = peak * gain > 0.95F ? 0.95F / peak : gain;
      frames[2 * n] = left[n] * level;
      frames[2 * n + 1] = right[n] * level;
    }
    take(frames);
  }
}

}  // namespace neuma::midi
