#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/tasks/effect/feed.h>
#include <neuma/tasks/effect/pair.h>

#include <algorithm>
#include <cmath>

namespace neuma::effect {

nn::MeanLoss EmphasizedError::compute(const nn::LossPass& pass) const {
  constexpr float zero = 0.85F;
  const nn::Values& y = pass.y;
  const float share = 1 / static_cast<float>(y.size());
  double total = 0, weight = 0;
  for (std::size_t b = 0; b < y.batch; ++b) {
    const float* const target = &pass.targets.values[b * y.time];
    float* const dy = pass.dy.at(b, 0);
    float last = 0;
    for (std::size_t t = 0; t < y.time; ++t) {
      const float e = *y.at(b, t) - target[t], w = pass.weight(b, t);
      const float high = t > 0 ? e - zero * last : 0;
      total += w * (e * e + emphasis_ * high * high);
      weight += w;
      dy[t] = 2 * share * w * (e + emphasis_ * high);
      if (t > 0) dy[t - 1] -= 2 * share * w * emphasis_ * zero * high;
      last = e;
    }
  }
  return {total * share, weight};
}

ChunkFeed::ChunkFeed(const train::Dataset& data, const Options& options) : options_(options) {
  batches = options.steps;
  samples = options.batch;
  time = options.chunk;
  carries_state = true;

  const float* end = nullptr;
  for (const train::Sample& sample : data.samples) {
    const std::size_t lead = sample.y.data() == end ? 0 : sample.x.size() - sample.y.size();
    const std::span<const float> x = sample.x.last(lead + sample.y.size());
    loop_.x.insert(loop_.x.end(), x.begin(), x.end());
    loop_.y.resize(loop_.y.size() + lead);
    loop_.weights.resize(loop_.y.size());
    loop_.y.insert(loop_.y.end(), sample.y.begin(), sample.y.end());
    loop_.weights.resize(loop_.y.size(), 1);
    end = sample.y.data() + sample.y.size();
  }
  const auto normalize = [&](std::vector<float>& sound, double level) {
    const double power = energy_of(sound) / energy_of(loop_.weights);
    if (!(power > 1e-12)) fail("the part to train on is silent");
    const auto gain = static_cast<float>(level / std::sqrt(power));
    for (float& value : sound) value *= gain;
    return gain;
  };
  input_gain = normalize(loop_.x, options.input_level);
  target_gain = normalize(loop_.y, 1);
  for (auto* part : {&chunks_.x, &chunks_.y, &chunks_.weights}) part->resize(samples * time);
  input_ = {chunks_.x.data(), samples, time, 1};
}

train::Batch ChunkFeed::batch(std::size_t epoch, std::size_t step) {
  constexpr std::size_t warm_up = 4096;  // All that the WaveNet can remember.
  const std::size_t chunks_a_run = nn::divide_up(12 * warm_up, time);
  const std::uint64_t number = std::uint64_t{epoch} * batches + step;
  for (std::size_t b = 0; b < samples; ++b) {
    const std::uint64_t own = number + b * chunks_a_run / samples;  // They jump in turn.
    const std::size_t played = std::min(number, own % chunks_a_run) * time;
    const std::size_t start =
        Random(options_.seed, own / chunks_a_run * samples + b).below(loop_.x.size());
    for (std::size_t t = 0, at = (start + played) % loop_.x.size(); t < time; ++t) {
      chunks_.x[b * time + t] = loop_.x[at];
      chunks_.y[b * time + t] = loop_.y[at];
      chunks_.weights[b * time + t] = played + t < warm_up ? 0 : loop_.weights[at];
      if (++at == loop_.x.size()) at = 0;
    }
  }
  return {{&input_, 1}, {chunks_.y, chunks_.weights}, number * time};
}

}  // namespace neuma::effect
