// Resamplers and windows give their results late and in bursts. A queue that starts with `latency`
// frames of silence evens that out, so that each call can give as many frames as it takes.
#include <neuma/audio/resampler.h>
#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/embed/audio_effect.h>
#include <neuma/tasks/embed/sound_network.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::embed {
namespace {

/// A network, and the way there and back for each of its channels.
class Voice {
 public:
  Voice(const nn::Model& model, int host_rate, int model_rate) : network_(SoundNetwork::of(model)) {
    constexpr double audible = 20'000;
    for (std::size_t c = 0; c < inputs(); ++c) there_.emplace_back(host_rate, model_rate, audible);
    for (std::size_t c = 0; c < outputs(); ++c) back_.push_back({{model_rate, host_rate, audible}});
    const auto at_host = [&](std::uint64_t frames) {
      return static_cast<std::size_t>((frames * host_rate + model_rate - 1) / model_rate);
    };
    latency_ = there_[0].tables().taps / 2 +
               at_host(network_->backlog + back_[0].resampler.tables().taps / 2);
    piece_ = std::clamp<std::size_t>(block * host_rate / model_rate, 1, block);
    for (Return& back : back_) {
      back.queue.resize(std::bit_ceil(latency_ + 2 * block));
      back.written = latency_;
    }
    x_.resize((block + nn::divide_up(model_rate, host_rate)) * inputs());
  }

  std::size_t inputs() const { return network_->inputs; }
  std::size_t outputs() const { return network_->outputs; }
  std::size_t latency() const { return latency_; }

  /// The frames of `in` and of `out` lie `in_step` and `out_step` apart.
  void process(const float* in, std::size_t in_step, float* out, std::size_t out_step,
               std::size_t frames) {
    for (std::size_t done = 0; done < frames; done += piece_) {
      const std::size_t count = std::min(piece_, frames - done);
      std::span<const float> x = take(in + done * in_step, in_step, count);
      while (!x.empty()) {
        const std::size_t size = std::min(x.size(), block * inputs());
        network_->push(x.first(size), [&](std::span<const float> y) { enqueue(y); });
        x = x.subspan(size);
      }
      for (std::size_t c = 0; c < outputs(); ++c) {
        const std::vector<float>& queue = back_[c].queue;
        for (std::size_t t = 0; t < count; ++t)
          out[(done + t) * out_step + c] = queue[(read_ + t) & (queue.size() - 1)];
      }
      read_ += count;
    }
  }

 private:
  static constexpr std::size_t block = SoundNetwork::block;

  struct Return {
    audio::Resampler resampler;
    std::vector<float> queue;  // A ring.
    std::size_t written = 0;
  };

  /// The frames at the model's rate.
  std::span<const float> take(const float* in, std::size_t step, std::size_t count) {
    const std::size_t channels = inputs();
    std::size_t made = 0;
    for (std::size_t c = 0; c < channels; ++c) {
      float line[block];
      for (std::size_t t = 0; t < count; ++t)
        line[t] = std::isfinite(in[t * step + c]) ? std::clamp(in[t * step + c], -1e6F, 1e6F) : 0;
      made = 0;
      there_[c].push({line, count}, [&](std::span<const float> samples) {
        for (const float sample : samples) x_[channels * made++ + c] = sample;
      });
    }
    return {x_.data(), made * channels};
  }

  void enqueue(std::span<const float> y) {
    const std::size_t channels = outputs(), frames = y.size() / channels;
    for (std::size_t c = 0; c < channels; ++c) {
      Return& back = back_[c];
      for (std::size_t first = 0; first < frames; first += block) {
        float line[block];
        const std::size_t count = std::min(block, frames - first);
        for (std::size_t t = 0; t < count; ++t) line[t] = y[(first + t) * channels + c];
        back.resampler.push({line, count}, [&](std::span<const float> samples) {
          for (const float sample : samples)
            back.queue[back.written++ & (back.queue.size() - 1)] = sample;
        });
      }
    }
  }

  std::unique_ptr<SoundNetwork> network_;
  std::vector<audio::Resampler> there_;
  std::vector<Return> back_;
  std::vector<float> x_;
  std::size_t latency_ = 0, read_ = 0;
  std::size_t piece_ = 0;  // The host's frames that make about a block of the model's.
};

}  // namespace

struct AudioEffect::State {
  nn::Model model;
  std::size_t channels;
  std::vector<Voice> voices;
};

AudioEffect::AudioEffect(nn::Model model, const AudioEffectOptions& options)
    : state_(new State{std::move(model), static_cast<std::size_t>(options.channels)}) {
  if (options.channels < 1 || options.channels > 256)
    fail("expected 1 to 256 channels, found ", options.channels);
  const Json* own_rate = state_->model.info.find("sample_rate");
  const int rate =
      own_rate != nullptr ? static_cast<int>(own_rate->count(INT32_MAX)) : options.rate;
  std::vector<Voice>& voices = state_->voices;
  voices.emplace_back(state_->model, options.rate, rate);
  const std::size_t inputs = voices[0].inputs();
  if (inputs != state_->channels && (inputs > 1 || voices[0].outputs() > 1))
    fail("the model takes ", counted(inputs, "channel"), ", and the sound has ", options.channels);
  while (voices.size() * inputs < state_->channels)
    voices.emplace_back(state_->model, options.rate, rate);
}

AudioEffect::AudioEffect(AudioEffect&&) noexcept = default;
AudioEffect& AudioEffect::operator=(AudioEffect&&) noexcept = default;
AudioEffect::~AudioEffect() = default;

void AudioEffect::process(std::span<const float> in, std::span<float> out) {
  const std::size_t channels = state_->channels, frames = in.size() / channels;
  const std::size_t outputs = output_channels();
  if (in.size() % channels != 0)
    fail(in.size(), " samples are not whole frames of ", counted(channels, "channel"));
  if (out.size() != frames * outputs)
    fail("the output needs ", counted(frames * outputs, "sample"), ", not ", out.size());
  if (frames == 0) return;
  parallel_for(state_->voices.size(), [&](std::size_t n) {
    state_->voices[n].process(&in[n], channels, &out[n], outputs, frames);
  });
}

std::size_t AudioEffect::latency() const { return state_->voices[0].latency(); }

int AudioEffect::output_channels() const {
  return static_cast<int>(state_->voices.size() * state_->voices[0].outputs());
}

}  // namespace neuma::embed
