#include <neuma/audio/resampler.h>
#include <neuma/tasks/beats/attacks.h>
#include <neuma/tasks/beats/follower.h>
#include <neuma/tasks/beats/grid.h>
#include <neuma/tasks/listening.h>

namespace neuma::beats {

struct Tracker::State {
  Follower follower;
  audio::Resampler resampler;
  Spectrogram spectrogram;
  std::vector<Frame> frames;
  Attacks attacks;

  void hear(std::span<const float> samples) {
    attacks.push(samples);
    constexpr std::size_t most = 1 << 16;  // So that one long block costs no more memory.
    for (std::size_t n = 0; n < samples.size(); n += most) {
      spectrogram.push(samples.subspan(n, std::min(most, samples.size() - n)), frames);
      follower.push(frames);
      frames.clear();
    }
  }
};

Tracker::Tracker(const nn::ModelFile& model, int rate)
    : state_(new State{Follower(network_of(model)), {rate, sample_rate, highest_hertz}}) {}

Tracker::~Tracker() = default;

void Tracker::push(std::span<const float> samples) {
  state_->resampler.push(samples, [&](std::span<const float> block) { state_->hear(block); });
}

Grid Tracker::finish() {
  State& state = *state_;
  state.resampler.finish([&](std::span<const float> block) { state.hear(block); });
  state.spectrogram.finish(state.frames);
  state.follower.push(state.frames);
  return grid_of(state.follower.finish(), state.attacks.times());
}

Grid track(const nn::ModelFile& model, const Content& input) {
  audio::Reader reader = reader_of(input);
  Tracker tracker(model, sample_rate);
  audio::stream_mono(reader, sample_rate, highest_hertz,
                     [&](std::span<const float> block) { tracker.push(block); });
  return tracker.finish();
}

}  // namespace neuma::beats
