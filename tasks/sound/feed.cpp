#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/sound/clips.h>
#include <neuma/tasks/sound/feed.h>

#include <algorithm>
#include <cmath>

namespace neuma::sound {
namespace {

constexpr std::size_t most_bands = 256;

float power_ratio(double decibels) { return static_cast<float>(math::pow(10, decibels / 10)); }

/// A factor from 1 / (1 + most) to 1 + most.
double random_factor(double most, Random& random) {
  return math::pow(1 + most, random.uniform(-1, 1));
}

}  // namespace

WindowFeed::WindowFeed(const train::Dataset& blocks, FrontEnd front_end, const Objective& objective,
                       const Augmentation& augmentation, std::size_t batch, std::uint64_t seed)
    : blocks_(blocks),
      objective_(objective),
      front_end_(std::move(front_end)),
      tables_(front_end_.tables()),
      most_(augmentation),
      seed_(seed),
      centres_(front_end_.mel.corners()),
      drawn_(batch),
      plain_(batch * tables_.window_size()),
      x_(plain_.size()),
      targets_(batch * objective.outputs) {
  if (tables_.bands() > most_bands) fail("expected at most ", most_bands, " bands");
  centres_ = {centres_.begin() + 1, centres_.end() - 1};
  list_places();
  make_noise();
  samples = batch;
  time = tables_.frames;
  batches = nn::divide_up(places_.size(), batch);
  has_classes = !blocks.labels.empty();
}

/// A file is drawn by the root of its length, so that a long one drowns no short ones; and its
/// windows as they count in its score.
void WindowFeed::list_places() {
  std::vector<double> weights(blocks_.sources.size()), counts(weights.size());
  for (std::size_t n = 0; n < blocks_.size(); ++n) {
    const train::Sample& block = blocks_.samples[n];
    for (const Window& window : windows_in(tables_, block.x)) {
      places_.push_back(
          {n, static_cast<std::size_t>(window.number) * tables_.stride(), window.weight});
      weights[block.source] += window.weight;
      ++counts[block.source];
    }
  }
  double sum = 0;
  for (Place& place : places_) {
    const std::size_t file = blocks_.samples[place.block].source;
    constexpr double few = 16;  // Up to so many windows, all files count alike.
    place.chance = sum += place.chance / weights[file] * std::sqrt(std::max(counts[file], few));
  }
}

void WindowFeed::make_noise() {
  Random random(seed_, hash("noise"));
  std::vector<float> white(tables_.spectrum.frame_size + (4 * tables_.frames - 1) * tables_.hop);
  for (float& sample : white) sample = static_cast<float>(std::sqrt(3.0) * random.uniform(-1, 1));
  const nn::Model mel({white.size(), 1}, {front_end_.mel});
  const nn::Tensor powers = mel.predict({{1, white.size(), 1}, white});
  noise_.assign(powers.begin(), powers.end());
}

/// Shift, speed and gain.
void WindowFeed::cut(const Place& place, Random& random, float* x) const {
  const std::size_t bands = tables_.bands();
  const double pitch = random_factor(most_.speed * 0.5, random);
  double ripples[3];
  for (double& ripple : ripples) ripple = most_.gain * random.uniform(-0.5, 0.5);

  // Band b is a blend of the bands `lower[b]` and `lower[b] + 1`.
  std::size_t lower[most_bands];
  float lower_gain[most_bands], upper_gain[most_bands];
  for (std::size_t b = 0, from = 0; b < bands; ++b) {
    const double hertz = centres_[b] * pitch, along = (b + 0.5) / bands;
    while (from + 2 < bands && centres_[from + 1] < hertz) ++from;
    const double share = (hertz - centres_[from]) / (centres_[from + 1] - centres_[from]);
    double decibels = 0;
    for (int k = 0; k < 3; ++k) decibels += ripples[k] * math::cos_pi((k + 1) * along);
    const float gain = power_ratio(decibels);
    lower[b] = from;
    upper_gain[b] = gain * static_cast<float>(std::clamp(share, 0.0, 1.0));
    lower_gain[b] = gain - upper_gain[b];
  }

  // Frames are repeated or dropped. A blend of two would be smoother than any real one.
  const std::span<const float> block = blocks_.samples[place.block].x;
  const double half = tables_.frames / 2.0;
  const double middle = place.frame + half + 2 * half * most_.shift * random.uniform(-1, 1);
  const double tempo = random_factor(most_.speed, random);
  for (std::size_t t = 0; t < tables_.frames; ++t, x += bands) {
    const double frame = std::floor(middle + (t + 0.5 - half) * tempo);
    if (frame < 0 || frame * bands >= block.size()) {
      nn::clear(x, bands);
      continue;
    }
    const float* const row = &block[static_cast<std::size_t>(frame) * bands];
    for (std::size_t b = 0; b < bands; ++b)
      x[b] = lower_gain[b] * row[lower[b]] + upper_gain[b] * row[lower[b] + 1];
  }
}

/// From white to brown, and 20 to 60 dB under the window's peak.
void WindowFeed::add_noise(Random& random, float* x) const {
  const std::size_t bands = tables_.bands();
  const float level = peak_of({x, tables_.window_size()}) * power_ratio(-random.uniform(20, 60));
  const double slope = std::max(random.uniform(-1, 2), 0.0);
  float gains[most_bands];
  for (std::size_t b = 0; b < bands; ++b)
    gains[b] = level * static_cast<float>(math::pow(1 + centres_[b] / 200, -slope));
  const float* noise = &noise_[random.below(3 * tables_.frames) * bands];
  for (std::size_t t = 0; t < tables_.frames; ++t) {
    for (std::size_t b = 0; b < bands; ++b) *x++ += gains[b] * *noise++;
  }
}

/// One mask of bands in four reaches the top, as a lower rate or a codec does.
void WindowFeed::mask(Random& random, float* x) const {
  const std::size_t bands = tables_.bands(), frames = tables_.frames;
  const auto width_of = [&](std::size_t all) {
    return static_cast<std::size_t>(most_.masks * random.uniform() * all);
  };
  const std::size_t length = width_of(frames);
  nn::clear(x + random.below(frames - length + 1) * bands, length * bands);
  const bool is_top = random.below(4) == 0;
  const std::size_t height = std::min((is_top ? 2 : 1) * width_of(bands), bands);
  const std::size_t lowest = is_top ? bands - height : random.below(bands - height + 1);
  for (std::size_t t = 0; t < frames; ++t) nn::clear(x + t * bands + lowest, height);
}

std::size_t WindowFeed::draw(Random random, float* x) const {
  const double chance = random.uniform() * places_.back().chance;
  const Place& place = *std::ranges::lower_bound(places_, chance, {}, &Place::chance);
  cut(place, random, x);
  if (random.uniform() < most_.noise) add_noise(random, x);
  const std::size_t size = tables_.window_size();
  log_level(x, x, size, peak_of({x, size}), tables_.range);
  mask(random, x);
  return place.block;
}

train::Batch WindowFeed::batch(std::size_t epoch, std::size_t step) {
  const std::size_t size = tables_.window_size(), outputs = objective_.outputs;
  const std::uint64_t key = hash("windows", epoch * batches + step);
  parallel_for(samples, [&](std::size_t b) {
    drawn_[b] = draw(Random(seed_, key + b + 1), &plain_[b * size]);
  });
  // Zhang and others, "mixup: Beyond Empirical Risk Minimization". Small shares are the likeliest.
  Random random(seed_, key);
  for (std::size_t b = 0; b < samples; ++b) {
    const std::size_t other = (b + 1) % samples;
    const double u = random.uniform();
    const auto share = static_cast<float>(most_.mixup * u * u);
    const auto blend = [&](float* y, const float* own, const float* others, std::size_t count) {
      nn::add(y, others, own, count, -1);
      nn::add(y, own, y, count, share);
    };
    blend(&x_[b * size], &plain_[b * size], &plain_[other * size], size);
    blend(&targets_[b * outputs], &objective_.targets[drawn_[b] * outputs],
          &objective_.targets[drawn_[other] * outputs], outputs);
  }
  input_ = nn::Input(x_.data(), samples, time, tables_.bands());
  return {{&input_, 1}, {targets_}};
}

}  // namespace neuma::sound
